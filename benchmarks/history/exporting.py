"""The peak memory of `deskhand export`, at two sizes of history on PostgreSQL. It needs Linux.

python -m benchmarks.history.exporting
"""

import os
import subprocess
import sys
import time

from benchmarks.history import loading
from deskhand.records import database
from deskhand.settings import settings
from tests.support import postgres

# The process reports on itself, since the peak that a parent is told includes its own size at the fork.
COMMAND = """
import atexit, re, sys
from deskhand.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
main()
"""


def main():
    with postgres.running() as server:
        for count in (10_000, 100_000):
            server.run(f"CREATE DATABASE jobs_{count}")
            os.environ["DESKHAND_DATABASE_URL"] = server.url(f"jobs_{count}")
            settings.cache_clear()
            loading.load(count, days=365)
            database.close()
            began, command = time.monotonic(), [sys.executable, "-c", COMMAND, "export"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as export:
                lines = sum(1 for _ in export.stdout)
                peak = int(export.stderr.read()) / 1024
            print(
                f"{count:,} jobs: {lines:,} lines in {time.monotonic() - began:.1f} s, at most {peak:.1f} MB"
            )


if __name__ == "__main__":
    main()
