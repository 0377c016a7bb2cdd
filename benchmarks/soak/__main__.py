"""Run the soak, print its counts, and exit with 1 if a promise was broken."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from dataclasses import fields
from pathlib import Path

from benchmarks.soak.run import Scale, soak
from deskhand.embedded.redis import bundled_binary

EXAMPLES = 3


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    for each in fields(Scale):
        flag = f"--{each.name.replace('_', '-')}"
        parser.add_argument(flag, type=int, default=each.default, help="default: %(default)s")
    parser.add_argument(
        "--no-fencing",
        action="store_true",
        help="let workers write without their lease; the soak should fail",
    )
    options = vars(parser.parse_args())
    fencing, scale = not options.pop("no_fencing"), Scale(**options)
    if min(scale.jobs, scale.threads) < 1 or scale.workers < 2:
        parser.error("it takes at least one job, one thread and two workers")

    folder, started = Path(tempfile.mkdtemp(prefix="deskhand-soak-")), time.monotonic()
    print(f"{scale}, fencing {'on' if fencing else 'OFF'}", flush=True)
    audit = soak(shutil.which("redis-server") or bundled_binary(), folder, scale, fencing=fencing)
    seconds = time.monotonic() - started
    print(f"{seconds:.0f} s, load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores\n")
    for name, counts in audit.counts.items():
        print(f"{counts.total():>6}  {name}: {', '.join(f'{kind} {n}' for kind, n in counts.most_common())}")
    print()
    for rule, cases in audit.violations.items():
        print(f"{len(cases):>6}  {rule}", *(f"\n          {case}" for case in cases[:EXAMPLES]), sep="")
    if audit.broken:
        sys.exit(f"\nFailed. The outside record, the workers' log and Redis's data are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
