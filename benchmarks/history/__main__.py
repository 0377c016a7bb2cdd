"""The history on PostgreSQL: the size of a turn, a thread's return, and pages of 20 among a million jobs.

python -m benchmarks.history [JOBS [DAYS]]

It loads a million jobs, each on its own thread, over 365 days, into a server with PostgreSQL's default settings.
Each kind of page is asked for with every combination of filters, by a client that knows only Redis.
A page's time is the best of two, on the clock, with the data in the system's cache.
"""

import os
import sys
import time
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.history import loading, turns
from benchmarks.history.cases import cases
from deskhand.embedded.redis import server_binary
from deskhand.engine import keys
from deskhand.records import database
from deskhand.records.column_types import to_ms
from deskhand.settings import settings
from tests.support import postgres
from tests.support.stack import Stack

PAGE, RUNS = 20, 2


def milliseconds(method, filters):
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        method(limit=PAGE, **filters)
        times.append(1000 * (time.perf_counter() - began))
    return min(times)


def report(reader, days):
    print(f"{'':52}{'pages':>6}{'median ms':>11}{'slowest':>9}  its filters")
    for name, method, choices in cases(loading.END - timedelta(days=0.8 * days)):
        timed = [(milliseconds(getattr(reader, method), filters), filters) for filters in choices]
        slowest, filters = max(timed, key=lambda each: each[0])
        given = " ".join(f"{key}={value}" for key, value in filters.items() if value and key != "query")
        print(
            f"{name:52}{len(timed):6}{median(ms for ms, _ in timed):11.1f}{slowest:9.1f}  {given}", flush=True
        )


def report_sizes(count):
    with database.reading() as connection:
        for table in ("threads", "thread_terms", "jobs", "calls", "job_tools"):
            size = connection.exec_driver_sql(f"SELECT pg_total_relation_size('deskhand_{table}')").scalar()
            print(f"deskhand_{table}, with its indexes: {size / count:,.0f} bytes a job")


def main(count=1_000_000, days=365):
    if not postgres.programs():
        sys.exit("This benchmark needs PostgreSQL. Install it, so that `initdb` can be found.")
    with postgres.running() as server:
        server.run("CREATE DATABASE small")
        with desk_on(server.url("small")) as desk:
            turns.report_size(desk)
        with desk_on(server.url("postgres"), partial(load, count, days)) as desk:
            desk.redis.db.hset(keys.COUNTS, "archived", to_ms(loading.END))
            for orders in (False, True):
                turns.report_first_message(desk, orders)
            report(desk.client, days)


def load(count, days):
    began = time.monotonic()
    loading.load(count, days)
    print(f"Loaded {count:,} jobs over {days} days in {time.monotonic() - began:.0f} s.")
    report_sizes(count)


@contextmanager
def desk_on(url, set_up=database.migrate):
    given = {"DESKHAND_DATABASE_URL": url, "DESKHAND_RETENTION_DAYS": "36500"}
    os.environ.update(given)
    settings.cache_clear()
    set_up()
    with TemporaryDirectory() as folder, closing(Stack(server_binary(), Path(folder), **given)) as desk:
        turns.prepare(desk)
        desk.start_worker()
        yield desk
    database.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
