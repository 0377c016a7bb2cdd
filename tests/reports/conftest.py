from datetime import UTC, datetime

import pytest

from deskhand import acting_as
from deskhand.records import database as records
from tests.support.postgres import use_database

NOW = datetime(2025, 4, 10, 12, tzinfo=UTC)


@pytest.fixture
def call():
    with acting_as("sam", ["analyst"], now=NOW) as context:
        yield context


@pytest.fixture
def sqlite(tmp_path, monkeypatch):
    """An empty shop, for what does not depend on the kind of database."""
    use_database(monkeypatch, f"sqlite:///{tmp_path}/own.sqlite")
    records.migrate()
    return records.engine()
