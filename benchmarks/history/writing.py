"""What the search index costs for each turn: time as it is written, and space.

python -m benchmarks.history.writing

It adds 5,000 threads of one turn in batches of 200, which fills one part of the index on PostgreSQL. The time on the
clock includes the database's. The sizes include every index and all free space.
"""

import os
import time
from tempfile import TemporaryDirectory

from benchmarks.history import texts
from deskhand.records import database
from deskhand.records.history import search
from deskhand.records.history import tables as t
from deskhand.settings import settings
from tests.support import history, postgres

THREADS, BATCH = 5000, 200
SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_total_relation_size('deskhand_thread_terms')",
}


def stored_bytes():
    with database.reading() as connection:
        return connection.exec_driver_sql(SIZE[connection.dialect.name]).scalar()


def measure(url, chinese):
    os.environ["DESKHAND_DATABASE_URL"] = url
    settings.cache_clear()
    database.migrate()
    said = [(f"{number:032}", texts.turn(number, chinese)) for number in range(THREADS)]
    history.store(t.threads, [history.thread(id) for id, _ in said])
    before, clock, cpu = stored_bytes(), time.perf_counter(), time.process_time()
    for start in range(0, THREADS, BATCH):
        with database.writing("benchmark") as connection:
            search.add(connection, dict(said[start : start + BATCH]))
    clock, cpu = time.perf_counter() - clock, time.process_time() - cpu
    print(
        f"{url.partition(':')[0]:11}{'Chinese' if chinese else 'English'}: {1000 * clock / THREADS:.2f} ms on the "
        f"clock, {1000 * cpu / THREADS:.2f} ms of this process's CPU, {(stored_bytes() - before) / THREADS:,.0f} bytes"
    )
    database.close()


def main():
    with TemporaryDirectory() as folder, postgres.running() as server:
        for name, chinese in (("english", False), ("chinese", True)):
            measure(f"sqlite:///{folder}/{name}.sqlite", chinese)
            server.run(f"CREATE DATABASE {name}")
            measure(server.url(name), chinese)


if __name__ == "__main__":
    main()
