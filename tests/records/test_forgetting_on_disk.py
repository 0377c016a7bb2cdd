"""After `forget`, SQLite's files hold none of the person's bytes."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import event

from deskhand import acting_as
from deskhand.errors import Busy
from deskhand.records import database, drivers, refunds, sample, tickets
from deskhand.records.forgetting import forget
from tests.support.postgres import use_database

WORDS = ["Quokka Lane 7", "Zebrawood", "魑魅"]


@pytest.fixture
def path(tmp_path, monkeypatch):
    path = tmp_path / "own.sqlite"
    use_database(monkeypatch, f"sqlite:///{path}")
    monkeypatch.setattr(drivers, "BUSY_SECONDS", 0.1)
    # SQLite's own default, which some builds change.
    event.listen(database.engine(), "checkout", lambda raw, *_: raw.execute("PRAGMA secure_delete = OFF"))
    with database.writing("seed") as connection:
        sample.seed(connection)
    with acting_as("ada"):
        refunds.create("ORD-1001", "Zebrawood", None)
        tickets.create("Send it to Quokka Lane 7, 魑魅", "ORD-1001", "normal")
    return path


def on_disk(path):
    """Read by another process, since closing a file here would drop this one's locks on it."""
    code = "import sys; sys.stdout.buffer.writelines(open(each, 'rb').read() for each in sys.argv[1:])"
    stored = subprocess.check_output([sys.executable, "-c", code, *path.parent.glob(f"{path.name}*")])
    return [each for each in WORDS if each.encode() in stored]


@pytest.mark.parametrize("checkpoint", ["SELECT 1", "PRAGMA wal_checkpoint"])
def test_nothing_is_left_while_another_connection_is_open(path, checkpoint):
    with closing(sqlite3.connect(path)) as api:
        orders = api.execute("SELECT count(*) FROM deskhand_orders").fetchall()
        api.execute(checkpoint).fetchall()
        assert on_disk(path) == WORDS
        forget("ada")
        assert on_disk(path) == []
        assert api.execute("SELECT count(*) FROM deskhand_orders").fetchall() == orders
        api.execute(
            "INSERT INTO deskhand_ticket_fts (deskhand_ticket_fts, rank) VALUES ('integrity-check', 1)"
        )


def test_a_read_that_does_not_end_is_reported_and_forgetting_again_finishes(path):
    with closing(sqlite3.connect(path)) as api:
        api.execute("BEGIN")
        api.execute("SELECT * FROM deskhand_tickets").fetchall()
        with pytest.raises(Busy, match="write-ahead log"):
            forget("ada")
        api.rollback()
        forget("ada")
        assert on_disk(path) == []
