"""Seconds and peak memory of `deskhand import`, as a process of its own, checked against the file's total.

python -m benchmarks.importing [sqlite | postgresql | xlsx | tickets ...] [--rows N]

With no case named, it loads a CSV file into both databases, at a quarter of the rows and at all of them.
"""

import argparse
import csv
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import sqlalchemy as sa
import xlsxwriter

from deskhand.records import drivers
from tests.support import postgres
from tests.support.commands import COMMAND

HEADER = ["ID", "Created", "Customer", "Subject", "Status", "Quantity", "Amount", "Discount"]


def rows(count):
    """Ids, times and amounts hardly repeat, which is the slow case."""
    random, start = Random(1), datetime.fromisoformat("2024-01-01")
    for number in range(count):
        yield [
            number,
            start + timedelta(seconds=random.randrange(10**8)),
            f"customer{random.randrange(10**5)}@example.com",
            f"Product {random.randrange(5000)}, large",
            random.choice(["Open", "Pending", "Solved", "已关闭"]),
            random.randint(1, 20),
            random.randrange(10**6) / 100,
            f"{random.randrange(30)}%",
        ]


def write(path, count):
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow(HEADER)
            csv.writer(file).writerows(rows(count))
        return
    with xlsxwriter.Workbook(
        path, {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}
    ) as book:
        tab = book.add_worksheet()
        tab.write_row(0, 0, HEADER)
        for number, row in enumerate(rows(count), 1):
            tab.write_row(number, 0, row)


def measure(case, path, count, url):
    environment = os.environ | {"DESKHAND_DATABASE_URL": url, "DESKHAND_TIMEZONE": "Asia/Shanghai"}
    quiet = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([*COMMAND, "migrate"], check=True, **quiet)
    target = ["--tickets"] if case == "tickets" else ["--table", f"sales_{count}"]
    started = time.monotonic()
    process = subprocess.Popen([*COMMAND, "import", path, *target], **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    assert process.returncode == 0, f"the import of {path} failed"
    with sa.create_engine(drivers.parse(url), poolclass=sa.NullPool).connect() as connection:
        if case == "tickets":
            assert connection.scalar(sa.text("SELECT count(*) FROM deskhand_tickets")) == count
        else:
            cents = connection.scalar(sa.text(f"SELECT sum(round(amount * 100)) FROM sales_{count}"))
            assert cents == sum(round(row[6] * 100) for row in rows(count))
    print(
        f"{case:10} {count:>9,} rows, {path.stat().st_size / 1e6:3.0f} MB file: {seconds:5.1f} s "
        f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", nargs="*", default=["sqlite", "postgresql"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for case in arguments.cases:
            server = stack.enter_context(postgres.running()).url("postgres") if case == "postgresql" else None
            for count in (arguments.rows // 4, arguments.rows):
                path = folder / f"{count}.{'xlsx' if case == 'xlsx' else 'csv'}"
                if not path.exists():
                    write(path, count)
                measure(case, path, count, server or f"sqlite:///{folder}/{case}{count}.sqlite")


if __name__ == "__main__":
    main()
