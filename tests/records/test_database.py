import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, inspect, select, text
from sqlalchemy.exc import IntegrityError, StatementError

from deskhand import ConfigError, Unavailable, acting_as
from deskhand.records import database as records
from deskhand.records import sample
from deskhand.records import tables as t
from deskhand.records.column_types import UtcTime
from deskhand.records.history import tables as history
from deskhand.settings import settings
from tests.support.needs import ROOT, free_port
from tests.support.postgres import PASSWORD, use_database

TICKET = {"customer_id": "ada", "status": "open", "priority": "low", "subject": "Late"}


def scalar(query):
    with records.reading() as connection:
        return connection.scalar(query)


def count(table):
    return scalar(select(func.count()).select_from(table))


def at_once(code, processes=3):
    """Run the code in processes that have all finished importing, and return what each printed."""
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from deskhand.records.database import *\n"
    command = [sys.executable, "-W", "error", "-c", f"{script}print(flush=True); input()\n{code}"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    started = [subprocess.Popen(command, text=True, **pipes) for _ in range(processes)]
    for process in started:
        process.stdout.readline()
    for process in started:
        print(file=process.stdin, flush=True)
    return ["".join(process.communicate()).strip() for process in started]


def declared(name, *_):
    """These indexes are each database's own, and only the migration has them."""
    return not (name or "").startswith(
        ("deskhand_ticket_fts", "deskhand_tickets_listed", "deskhand_thread_fts")
    )


def test_migrations_build_exactly_the_declared_tables(database):
    options = {"version_table": t.VERSION_TABLE, "compare_server_default": True}
    options["include_name"] = declared
    with database.connect() as connection:
        assert (
            compare_metadata(
                MigrationContext.configure(connection, opts=options), [t.metadata, history.metadata]
            )
            == []
        )
        assert set(filter(declared, inspect(connection).get_table_names())) == {
            *t.metadata.tables,
            *history.metadata.tables,
            t.VERSION_TABLE,
        }
    assert all(name.startswith("deskhand_") for name in t.metadata.tables)
    assert ScriptDirectory(Path(t.__file__).with_name("migrations")).get_current_head() == t.REVISION


def test_a_configured_database_gets_no_sample(database):
    assert count(t.orders) == count(t.customers) == count(t.tickets) == 0


def test_processes_may_migrate_at_once(database_url):
    assert at_once("print(migrate())") == [t.REVISION] * 3


def test_processes_that_start_at_once_seed_one_sample():
    code = "with reading() as c: print(c.exec_driver_sql('SELECT count(*) FROM deskhand_orders').scalar())"
    assert at_once(code) == [str(count(t.orders))] * 3


def test_a_current_database_does_not_load_alembic(database):
    assert at_once("engine(); print('alembic' in sys.modules)", processes=1) == ["False"]


def test_a_failed_seeding_leaves_nothing_behind(monkeypatch):
    def fail_at_the_end(connection, seed=sample.seed):
        seed(connection)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(sample, "seed", fail_at_the_end)
        with pytest.raises(KeyboardInterrupt):
            records.engine()
    with closing(sqlite3.connect(settings().home / "records.sqlite")) as raw:
        assert raw.execute("SELECT name FROM sqlite_master").fetchall() == []
    assert count(t.orders) > 0


def test_the_embedded_file_is_private_and_durable_wherever_it_is(tmp_path, monkeypatch):
    home = tmp_path / "my desk?mode=ro 100%25 #数据"
    monkeypatch.setenv("DESKHAND_HOME", str(home))
    settings.cache_clear()
    pragmas = [scalar(text(f"PRAGMA {name}")) for name in ("journal_mode", "synchronous", "foreign_keys")]
    assert pragmas == ["wal", 2, 1]
    assert {file.stat().st_mode & 0o777 for file in home.iterdir()} == {0o600}
    assert (home / "records.sqlite-wal").exists()
    assert records.describe() == f"SQLite at {home}/records.sqlite, revision {t.REVISION}"


def test_the_sample_runs_up_to_today_and_adds_up():
    records.engine()
    now = datetime.now(UTC)
    sample = [table for table in t.metadata.sorted_tables if table not in (t.store_items, t.identity)]
    times = [c for table in sample for c in table.c if isinstance(c.type, UtcTime)]
    assert all(scalar(select(func.max(column))) <= now for column in times)
    assert now - scalar(select(func.max(t.orders.c.placed_at))) < timedelta(hours=1)
    assert now - scalar(select(func.min(t.orders.c.placed_at))) > timedelta(days=420)
    lines = scalar(select(func.sum(t.order_items.c.price_cents * t.order_items.c.quantity)))
    assert lines == scalar(select(func.sum(t.orders.c.total_cents)))
    assert min(count(t.refunds), count(t.tickets)) > 20
    ticket = t.tickets.c
    assert 5 < scalar(select(func.count()).where(ticket.kind == "hand_off")) < count(t.tickets) / 2
    in_order = ticket.first_reply_at.between(ticket.created_at, ticket.resolved_at)
    assert scalar(select(func.count()).where(in_order)) == scalar(select(func.count(ticket.resolved_at))) > 20


def test_scratch_calls_never_reach_the_live_records(database):
    with acting_as("ada", scratch=True):
        assert count(t.orders) > 0
        with records.writing("test") as connection:
            connection.execute(t.tickets.insert(), TICKET | {"created_at": datetime.now(UTC)})
    assert count(t.tickets) == 0
    assert records.engine() is database


def test_times_come_back_in_utc_and_naive_ones_are_refused(database):
    moment = datetime(2026, 3, 1, 2, 30, tzinfo=ZoneInfo("Asia/Shanghai"))
    with database.begin() as connection:
        connection.execute(t.tickets.insert(), TICKET | {"created_at": moment})
        with pytest.raises(StatementError, match="no time zone"):
            connection.execute(t.tickets.insert(), TICKET | {"created_at": moment.replace(tzinfo=None)})
    assert scalar(select(t.tickets.c.created_at)).isoformat() == "2026-02-28T18:30:00+00:00"


def test_foreign_keys_hold(database):
    with pytest.raises(IntegrityError), database.begin() as connection:
        connection.execute(t.refunds.insert(), {"order_id": "ORD-0", "amount_cents": 1})


@pytest.mark.parametrize("use", [records.engine, records.migrate, records.describe])
def test_records_from_a_newer_release_are_refused(database, use):
    with database.begin() as connection:
        connection.execute(text("UPDATE deskhand_version SET version_num = '9000'"))
    records.close()
    with pytest.raises(ConfigError, match=r"newer Deskhand \(revision 9000"):
        use()


def test_postgresql_waits_for_migrate(postgres_url, monkeypatch):
    use_database(monkeypatch, postgres_url.replace("postgresql:", "postgres:"))
    with pytest.raises(ConfigError, match="run `deskhand migrate`"):
        records.engine()
    assert records.migrate() == t.REVISION
    assert records.describe() == f"PostgreSQL at {postgres_url.partition('@')[2]}, revision {t.REVISION}"


def test_a_table_in_the_way_is_named_and_nothing_is_half_made(database):
    with database.begin() as connection:
        for table in reversed([*t.metadata.sorted_tables[1:], *history.metadata.sorted_tables]):
            table.drop(connection)
        connection.execute(text("DROP TABLE deskhand_version"))
    records.close()
    with pytest.raises(ConfigError, match=r"deskhand_customers.* already exists"):
        records.migrate()
    assert list(filter(declared, inspect(database).get_table_names())) == ["deskhand_customers"]
    database.dispose()


def test_dropped_connections_are_replaced_and_an_outage_is_named(postgres, postgres_url, monkeypatch):
    use_database(monkeypatch, postgres_url)
    records.migrate()
    name = postgres_url.rpartition("/")[2]
    drop = f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{name}'"
    postgres.run(drop)
    assert count(t.orders) == 0
    postgres.run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.run(drop)
    with pytest.raises(Unavailable, match="not currently accepting connections"):
        records.describe()


@pytest.mark.parametrize("url", ["desk:s3cret@127.0.0.1:{}/shop", "desk@127.0.0.1:{}/shop?password=s3cret"])
def test_an_unreachable_database_is_one_sentence_with_no_password(url, monkeypatch):
    use_database(monkeypatch, "postgresql://" + url.format(free_port()))
    with pytest.raises(Unavailable, match=r"^Cannot reach PostgreSQL at .*/shop \(.*refused\).*\.$") as error:
        records.engine()
    assert "s3cret" not in str(error.value)


def test_a_wrong_password_is_named_but_not_shown(postgres_url, monkeypatch):
    use_database(monkeypatch, postgres_url.replace(PASSWORD, "s3cret"))
    with pytest.raises(Unavailable, match="password authentication failed") as error:
        records.engine()
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    "url",
    ["s3cret", "mysql://a:s3cret@/shop", "sqlite://", "sqlite:///:memory:", "postgresql://a:x@s3cret@/shop"],
)
def test_a_bad_url_names_the_setting_but_is_not_quoted(url, monkeypatch):
    use_database(monkeypatch, url)
    with pytest.raises(ConfigError, match="DESKHAND_DATABASE_URL") as error:
        records.engine()
    assert "s3cret" not in str(error.value)


def test_a_bad_sqlite_path_or_file_is_named(tmp_path, monkeypatch):
    use_database(monkeypatch, f"sqlite:///{tmp_path}/nowhere/records.sqlite")
    with pytest.raises(ConfigError, match=r"Cannot create .*nowhere"):
        records.engine()
    (tmp_path / "notes.txt").write_text("not SQL\n" * 100)
    use_database(monkeypatch, f"sqlite:///{tmp_path}/notes.txt")
    with pytest.raises(Unavailable, match="file is not a database"):
        records.engine()
