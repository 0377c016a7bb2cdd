"""A team's own database, and a metrics file for it."""

import re
from datetime import UTC, datetime

from sqlalchemy import NullPool, create_engine

from deskhand.metrics import Metrics
from deskhand.records import drivers
from deskhand.settings import settings

NOW = datetime(2025, 4, 10, 12, tzinfo=UTC)


def configure(monkeypatch, **values):
    for name, value in values.items():
        monkeypatch.setenv(f"DESKHAND_{name.upper()}", value)
    settings.cache_clear()


def writing(url):
    """A transaction. MariaDB is told to read double quotes as the others do."""
    options = {"sql_mode": "ANSI_QUOTES"} if url.startswith("mysql") else {}
    return create_engine(drivers.parse(url, or_mysql=True), poolclass=NullPool, connect_args=options).begin()


def run(url, script):
    if url.startswith("mysql"):
        # There, a timestamp has a zone. Write TIMESTAMP for one.
        script = script.replace(" timestamp", " datetime")
    with writing(url) as connection:
        for statement in script.split(";"):
            connection.exec_driver_sql(statement)


def asking(path, limit=None):
    """A function that gives the rows as tuples, and keeps what was said beside them in its `about`."""
    metrics = Metrics(path)

    def ask(names="", by="", roles=None, **where):
        with metrics.query(
            names.split(), by.split(), None, where, now=NOW, roles=roles, limit=limit
        ) as answer:
            ask.about, ask.notes = answer.about, " ".join(answer.about.get("notes", ()))
            return [tuple(row.values()) for row in answer.rows]

    return ask


def switch_on_personal(text):
    return re.sub(r"(?m)^  # (?=\w+: \{)", "  ", text)
