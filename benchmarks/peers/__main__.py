"""Run Deskhand and its peers in turn on the same job, check every answer, and print the figures.

The job is three model calls, a read and a write, with six tools bound. Every system syncs each step to
disk. CPU and memory cover its workers, Redis and PostgreSQL. It needs Linux, and for Aegra Python 3.12.

A quick look at Deskhand alone:

  python -m benchmarks.peers --systems deskhand --measures busy --rounds 1
"""

import argparse
import asyncio
import json
import os
import resource
import shutil
import signal
import sys
import time
from pathlib import Path

import uvloop

from benchmarks.peers import runs
from benchmarks.peers.measures import MEASURES
from benchmarks.peers.processes import Failed
from benchmarks.peers.systems import SYSTEMS


def parse():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.peers",
        description=__doc__,
        epilog="measures:\n" + "\n".join(f"  {name:<10}{each.__doc__}" for name, each in MEASURES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), help="default: all")
    add(
        "--measures", nargs="+", choices=MEASURES, default=list(MEASURES), metavar="NAME", help="default: all"
    )
    add("--rounds", type=int, help=f"default: {runs.ROUNDS}, but 1 for a sweep and Aegra's long measures")
    add("--seconds", type=float, default=5, help="for how long a load is kept up; default: %(default)s")
    add("--sweep", action="store_true", help="try pools and sizes, and write the best to settings.json")
    add("--set", type=json.loads, default={}, metavar="JSON", help='as in {"deskhand": {"workers": 1}}')
    add(
        "--profile", type=Path, metavar="FILE", help="write py-spy's stacks of one worker in the last measure"
    )
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("it takes at least one round")
    if options.profile and not shutil.which("py-spy"):
        parser.error("--profile needs py-spy on PATH")
    options.measures = [name for name in MEASURES if name in options.measures]
    return options


async def run(work, options):
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # As a cancellation, a signal cannot land between starting a process and noting it, or in the clean-up.
        asyncio.get_running_loop().add_signal_handler(number, asyncio.current_task().cancel)
    await work(options)


def main():
    options = parse()
    return drive(runs.sweep if options.sweep else runs.compare, options)


def drive(work, options):
    """Return the exit status."""
    started = time.monotonic()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16384), most_files))
    try:
        uvloop.run(run(work, options))
    except* Failed as failures:
        print(failures.exceptions[0], file=sys.stderr)
    except* asyncio.CancelledError:
        print("Stopped.", file=sys.stderr)
    else:
        print(
            f"\n{time.monotonic() - started:.0f} s, load average {os.getloadavg()[1]:.1f} on {runs.CORES} cores"
        )
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main())
