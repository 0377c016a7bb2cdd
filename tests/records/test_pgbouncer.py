"""Behind PgBouncer in transaction mode everything works, and the pool's next client inherits nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from deskhand import ConfigError, ToolError, Unavailable
from deskhand.importing.helpdesk_export import Mappings
from deskhand.importing.options import Options
from deskhand.importing.tables import import_table
from deskhand.importing.tickets import import_tickets
from deskhand.metrics.connection import address, reading
from deskhand.records import database
from deskhand.records import tables as t
from deskhand.records.loading import load_shop
from deskhand.records.store import SqlStore
from tests.importing.helpers import query, refused, saved
from tests.metrics.support import asking, configure, run
from tests.records.helpers import CUSTOMERS, order, rows
from tests.support.pgbouncer import POOL_SIZE, pgbouncer
from tests.support.postgres import use_database

LEFT_BEHIND = """
SELECT 'prepared ' || statement FROM pg_prepared_statements
UNION ALL SELECT 'cursor ' || name FROM pg_cursors WHERE name <> ''
UNION ALL SELECT 'table ' || relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
UNION ALL SELECT 'lock ' || objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
UNION ALL SELECT name || ' = ' || setting FROM pg_settings
"""
SALES = """
CREATE SCHEMA "Sales EU";
CREATE TABLE "Sales EU".shops (id integer PRIMARY KEY, city text);
CREATE TABLE "Sales EU".sales (shop integer REFERENCES "Sales EU".shops, amount integer, at timestamptz);
INSERT INTO "Sales EU".shops VALUES (1, 'Oslo');
INSERT INTO "Sales EU".sales VALUES (1, 5, '2025-03-02 01:00Z'), (1, 7, '2025-03-02 12:00Z');
CREATE TABLE sales (shop integer, amount integer, at timestamptz)
"""


def inherited(url):
    """What a client finds on each of the pool's server connections."""
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(POOL_SIZE)]
        found = {line for client in clients for (line,) in client.execute(LEFT_BEHIND)}
    # A connection lists these, at their defaults, once a trigger has loaded the language.
    return {line for line in found if not line.startswith("plpgsql.")}


def with_options(url, options):
    return f"{url}?options={quote(options)}"


@pytest.fixture(scope="module")
def pooler_port(postgres):
    with pgbouncer(postgres) as port:
        yield port


@pytest.fixture
def pooled(postgres, postgres_url, pooler_port, monkeypatch):
    """The URL of an empty database through the pool, which the test must leave as it found it."""
    url = postgres_url.replace(f":{postgres.port}/", f":{pooler_port}/")
    use_database(monkeypatch, url)
    before = inherited(url)
    yield url
    assert inherited(url) == before


def test_migrations_and_concurrent_transactions(pooled):
    assert database.migrate() == t.REVISION

    def load(number):
        load_shop(CUSTOMERS, [order(f"ORD-{number:03}")], currency="USD")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(load, range(100)))
    assert [row.id for row in rows(t.orders)] == [f"ORD-{number:03}" for number in range(100)]


def test_a_lock_keeps_writers_in_turn(pooled):
    database.migrate()
    run(pooled, "CREATE TABLE tally AS SELECT 0 AS n")

    def add(_):
        with database.writing("tally") as connection:
            seen = connection.exec_driver_sql("SELECT n FROM tally").scalar()
            connection.exec_driver_sql("UPDATE tally SET n = %s", (seen + 1,))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(100)))
    assert query("SELECT n FROM tally") == [(100,)]


def test_the_store(pooled):
    database.migrate()
    store = SqlStore()
    for number in range(20):
        store.put(("notes",), str(number), {"n": number}, ttl=5)
        assert store.get(("notes",), str(number)).value == {"n": number}
    # A filter reads through a cursor on the server, and stops before its end.
    assert [item.key for item in store.search(("notes",), filter={"n": {"$lt": 9}}, limit=2)] == ["8", "7"]


def test_imports_follow_each_other_and_a_refused_one(pooled):
    database.migrate()
    head = "id,subject,status,created\n"
    for number in range(POOL_SIZE + 1):
        import_table(saved(f"item,amount\nlamp,{number + 5}\n"), "sales", Options())
        line = f"1,Dent {number},Open,2026-03-01 09:00\n"
        assert "is also in" in refused(import_tickets, saved(head + line * 2), Options(), Mappings({}, {}))
        import_tickets(saved(head + line), Options(), Mappings({}, {}))
    assert query("SELECT * FROM sales") == [("lamp", 7)]
    assert [row.subject for row in rows(t.tickets)] == ["Dent 2"]


@pytest.mark.parametrize("option", ["-csearch_path=", "-c search_path=", "--search-path="])
def test_analytics_has_its_own_search_path_and_time_zone(pooled, monkeypatch, option):
    run(pooled, SALES)
    url = with_options(pooled, option + r'"Sales\ EU",public')
    configure(monkeypatch, analytics_url=url, timezone="America/New_York")
    Path("m.yaml").write_text(
        "metrics: {total: {table: sales, sum: amount, time: at}}\n"
        "dimensions: {city: {table: shops, column: city}}\n"
    )
    assert asking("m.yaml")("total", "day city") == [("2025-03-01", "Oslo", 5), ("2025-03-02", "Oslo", 7)]


def test_analytics_is_read_only_and_stops_in_time(pooled, monkeypatch):
    configure(monkeypatch, analytics_url=pooled)
    with reading(address(), 20) as connection:
        assert [connection.exec_driver_sql("SELECT 1").scalar() for _ in range(10)] == [1] * 10
        connection.commit()
    with pytest.raises(ConfigError, match="read-only transaction"), reading(address(), 20) as connection:
        connection.exec_driver_sql("CREATE TABLE mine (n integer)")
    with pytest.raises(ToolError, match="took over"), reading(address(), 0.05) as connection:
        connection.exec_driver_sql("SELECT pg_sleep(60)")


def test_the_records_keep_to_the_schema_that_their_url_names(pooled, monkeypatch):
    run(pooled, "CREATE SCHEMA support")
    use_database(monkeypatch, with_options(pooled, "-csearch_path=support"))
    database.migrate()
    database.close()
    for _ in range(2):
        import_table(saved("item,amount\nlamp,5\n"), "sales", Options())
    assert query("SELECT * FROM sales") == [("lamp", 5)]
    assert query("SELECT DISTINCT schemaname FROM pg_stat_user_tables") == [("support",)]


def test_other_options_reach_a_server_and_a_pooler_that_refuses_them_is_named(
    pooled, postgres_url, monkeypatch
):
    options = "-c geqo=off -c search_path=public -c work_mem=7MB"
    use_database(monkeypatch, with_options(postgres_url, options))
    database.migrate()
    assert [query(f"SHOW {name}") for name in ("geqo", "work_mem")] == [[("off",)], [("7MB",)]]
    use_database(monkeypatch, with_options(pooled, options))
    with pytest.raises(Unavailable, match=r"unsupported startup parameter.*ALTER ROLE"):
        database.migrate()
