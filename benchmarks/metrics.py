"""What a metrics query costs beside the same SQL written by hand, and how many of Spider's questions it answers.

python -m benchmarks.metrics [ROWS]

Both sides open a connection for each query. A figure is the best of several runs, taken in turn: CPU time on
SQLite, and time on the clock on PostgreSQL. `first` is the query's first run on a database, which also reads
the schema and checks what the columns hold. `next process` reads the schema again.
"""

import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from deskhand.settings import settings
from tests.metrics import chinook
from tests.metrics.support import asking
from tests.support import postgres
from tools.analytics import MAX_ROWS

RUNS = 4
FILE = """
metrics:
  revenue: {table: sales, sum: quantity * cents, time: sold_at}
  sales: {table: sales, count: id, time: sold_at}
dimensions:
  product: {table: sales, column: product}
  region: {table: shops, column: region}
"""
TABLES = """
CREATE TABLE shops (id integer PRIMARY KEY, region text);
CREATE TABLE sales (id integer PRIMARY KEY, shop integer REFERENCES shops, product text, quantity integer,
    cents integer, sold_at timestamp);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
INSERT INTO shops SELECT i, 'Region ' || (i % 8) FROM n;
WITH RECURSIVE n(i) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
INSERT INTO sales SELECT i, i * 31 % 1000, 'Product ' || (i * 7 % 50), 1 + i % 5, 100 + i * 13 % 9000, {time} FROM n;
ANALYZE
"""
SECOND = "(1672531200 + i * 7919 % 94608000)"
SUM = "sum(quantity * cents)"


def cases(month, local_month):
    """Each one's name, time zone of the stored times, metrics query and SQL."""
    grouped = "FROM sales GROUP BY 1 ORDER BY"
    return [
        ("total", "", ("revenue", "", {}), f"SELECT {SUM} FROM sales"),
        ("by text", "", ("revenue", "product", {}), f"SELECT product, {SUM} {grouped} 2 DESC, 1"),
        (
            "two metrics",
            "",
            ("revenue sales", "product", {}),
            f"SELECT product, {SUM}, count(id) {grouped} 2 DESC, 1",
        ),
        (
            "through a join",
            "",
            ("revenue", "region", {}),
            f"SELECT region, {SUM} FROM sales JOIN shops ON shop = shops.id GROUP BY 1 ORDER BY 2 DESC, 1",
        ),
        (
            "filter and period",
            "",
            ("revenue", "", {"product": "Product 7", "period": "2024"}),
            f"SELECT {SUM} FROM sales WHERE product = 'Product 7' "
            "AND sold_at >= '2024-01-01' AND sold_at < '2025-01-01'",
        ),
        ("by month", "", ("revenue", "month", {}), f"SELECT {month}, {SUM} {grouped} 1"),
        ("by month, from UTC", "UTC", ("revenue", "month", {}), f"SELECT {local_month}, {SUM} {grouped} 1"),
    ]


def use(url):
    os.environ.update(DESKHAND_ANALYTICS_URL=url, DESKHAND_TIMEZONE="Asia/Shanghai")
    settings.cache_clear()


def compare(url, connect, folder, *months):
    clock = time.process_time if url.startswith("sqlite") else time.perf_counter

    def timed(function, *arguments, **keywords):
        start = clock()
        rows = function(*arguments, **keywords)
        return clock() - start, rows

    def by_hand(sql):
        with closing(connect()) as connection:
            return connection.execute(sql).fetchall()

    os.environ["DESKHAND_HOME"] = str(folder / "home")
    use(url)
    for name, stored, (metrics, by, where), sql in cases(*months):
        (folder / "sales.yaml").write_text(FILE + f"stored_times: {stored or 'local'}")
        shutil.rmtree(folder / "home", ignore_errors=True)
        ask = asking(folder / "sales.yaml", MAX_ROWS)
        runs = [(timed(ask, metrics, by, **where), timed(by_hand, sql)) for _ in range(RUNS + 1)]
        again, _ = timed(asking(folder / "sales.yaml", MAX_ROWS), metrics, by, **where)
        (first, got), (_, expected) = runs[0]
        assert [row[-1] for row in got] == [row[-1] for row in expected], name
        ours, theirs = (min(run[side][0] for run in runs) for side in (0, 1))
        print(
            f"  {name:20} {ours * 1e3:6.0f} ms, by hand {theirs * 1e3:6.0f} ms: {ours / theirs:.2f}x"
            f" (first {first / theirs:.2f}x, next process {again / theirs:.2f}x)"
        )


def spider(url, path):
    use(url)
    asked, wrong = len(chinook.questions()), chinook.wrong_answers(path)
    right = 2 * len(chinook.QUERIES) - len(wrong)
    print(f"  Spider on Chinook: {right} of {asked} ({right / asked:.0%}) give the gold rows; wrong: {wrong}")


def main(rows=1_000_000):
    with TemporaryDirectory() as name, postgres.running() as server:
        folder = Path(name)
        path = folder / "sales.sqlite"
        print(f"SQLite {sqlite3.sqlite_version}, {rows:,} rows")
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(TABLES.format(rows=rows, time=f"datetime({SECOND}, 'unixepoch')"))
        os.utime(path, (0, 0))  # Nothing is remembered of a file that has only just changed.
        months = "substr(sold_at, 1, 7)", "strftime('%Y-%m', sold_at, '+8 hours')"
        compare(f"sqlite:///{path}", lambda: sqlite3.connect(path), folder, *months)
        spider(chinook.sqlite_url(), folder / "sqlite.yaml")

        print(f"PostgreSQL, {rows:,} rows")
        url = server.url("postgres")
        server.run(TABLES.format(rows=rows, time=f"to_timestamp({SECOND}) AT TIME ZONE 'UTC'"))
        server.run("VACUUM")
        local = "sold_at AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Shanghai'"
        compare(
            url,
            lambda: psycopg.connect(url),
            folder,
            *(f"date_trunc('month', {t})" for t in ("sold_at", local)),
        )
        server.run("CREATE DATABASE chinook")
        chinook.load_into_postgres(server.url("chinook"))
        spider(server.url("chinook"), folder / "postgresql.yaml")
    for number, reason in chinook.CANNOT.items():
        print(f"Questions {number + 1} and {number + 2} cannot be put: {reason}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
