"""How long a page of 20 jobs, threads or audit records takes on a large PostgreSQL database.

python -m benchmarks.history [JOBS [DAYS]]

It loads a million jobs, each on its own thread, over 365 days, into a server with PostgreSQL's default settings.
Each kind of page is asked for with every combination of filters. A page's time is the best of three, on the clock,
with the data in the system's cache.
"""

import os
import sys
import time
from datetime import timedelta
from statistics import median

from benchmarks.history import loading
from benchmarks.history.cases import cases
from deskhand.engine import keys
from deskhand.records import database
from deskhand.records.history import pages
from deskhand.settings import settings
from tests.support import postgres

PAGE, RUNS = 20, 3


class Pages:
    """Reads SQL directly. Anything else with these methods, such as a client, can be timed in its place."""

    def jobs(self, limit, *, user=None, until=None, **filters):
        before = (int(until.timestamp() * 1000) if until else 2**52, "")
        return pages.jobs(limit, owner=user and keys.user_id(user), before=before, **filters)

    def threads(self, limit, *, user=None, **filters):
        return pages.threads(limit, owner=user and keys.user_id(user), **filters)

    def audit(self, limit, *, user=None, **filters):
        return pages.audit(limit, owner=user and keys.user_id(user), **filters)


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
        os.environ["DESKHAND_DATABASE_URL"] = server.url("postgres")
        settings.cache_clear()
        began = time.monotonic()
        loading.load(count, days)
        print(f"Loaded {count:,} jobs over {days} days in {time.monotonic() - began:.0f} s.")
        report_sizes(count)
        report(Pages(), days)
        database.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
