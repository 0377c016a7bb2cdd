"""Exporting a million rows, from the request to the file in the client's hands, through Redis and a real worker.

python -m benchmarks.exporting [csv] [xlsx]

Each row is a group of its own, with two texts and an amount, from SQLite. Each export has a fresh worker, whose
peak memory is read from /proc. The exit status is 1 if a target is missed.
"""

import argparse
import io
import shutil
import sqlite3
import sys
import time
import zipfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from deskhand.embedded.redis import bundled_binary
from deskhand.testing.scripted import call, plan
from tests.support.stack import Stack

SIZES = (250_000, 1_000_000)
SECONDS, MEGABYTES, GROWTH = 30, 500, 1.3
METRICS = """
metrics:
  revenue: {table: sales, sum: cents, scale: 0.01}
dimensions:
  customer: {table: sales, column: customer}
  region: {table: sales, column: region}
"""
FILL = """
CREATE TABLE sales AS
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows})
SELECT printf('customer-%07d', n) AS customer, iif(n % 2, 'North', '华东') AS region, n * 7919 % 999983 AS cents
FROM numbers
"""


def rows_in(content, kind):
    if kind == "csv":
        return content.count(b"\n") - 1
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        return book.read("xl/worksheets/sheet2.xml").count(b"</row>") - 1


def export(desk, kind, rows):
    worker = desk.start_worker(DESKHAND_ANALYTICS_URL=f"sqlite:///{desk.folder}/{rows}.sqlite")
    asked = call("export_report", metrics=["revenue"], by=["customer", "region"], where={"format": kind})
    start = time.monotonic()
    result = desk.submit(plan(asked, "Done."), agent="analytics", roles=["analyst"]).wait(timeout=300)
    seconds = time.monotonic() - start
    status = Path(f"/proc/{worker.pid}/status").read_text()
    megabytes = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    worker.kill()
    assert result.files, result.calls
    content = result.files[0].content
    assert rows_in(content, kind) == rows
    print(
        f"{kind:4} {rows:>9,} rows: {seconds:4.1f} s, worker's peak {megabytes:.0f} MB, "
        f"file {len(content) / 2**20:.1f} MB"
    )
    return seconds, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=["csv", "xlsx"])
    formats, met = parser.parse_args().formats, True
    binary = shutil.which("redis-server") or bundled_binary()
    with TemporaryDirectory() as folder, closing(Stack(binary, Path(folder))) as desk:
        (desk.project / "tools" / "metrics.yaml").write_text(METRICS)
        for rows in SIZES:
            with closing(sqlite3.connect(f"{folder}/{rows}.sqlite")) as database:
                database.execute(FILL.format(rows=rows))
        for kind in formats:
            (small, _), (seconds, megabytes) = (export(desk, kind, rows) for rows in SIZES)
            growth = seconds / small / (SIZES[1] / SIZES[0])
            print(f"{kind:4} a row of the large export takes {growth:.2f} times as long as one of the small")
            met &= seconds < SECONDS and megabytes < MEGABYTES and growth < GROWTH
    print(f"Under {SECONDS} s and {MEGABYTES} MB, and linear: {'yes' if met else 'NO'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
