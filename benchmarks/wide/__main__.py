"""Milliseconds that each feature takes, small and large, through the Redis client, the HTTP client and the CLI.

python -m benchmarks.wide [CASE ...]

It starts a Redis that syncs every write, a worker, the API and a model that answers at once, and checks each result.
A figure is the median of a few runs. The CLI's include its start. `million` takes minutes, and runs only if named.
"""

import argparse
import os
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.wide import commands, graphs, jobs, lists, tickets
from benchmarks.wide.desk import Desk

CASES = {
    case.__name__: case
    for case in (*jobs.CASES, *graphs.CASES, commands.start, lists.lists, tickets.tickets, tickets.million)
}
WAYS = ("Redis", "HTTP", "CLI")


def show(label, cells):
    print(f"{label:60}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}")
    chosen = parser.parse_args().cases or CASES.keys() - {"million"}
    if unknown := set(chosen) - set(CASES):
        parser.error(f"there is no case {unknown.pop()!r}; choose from {', '.join(CASES)}")
    with TemporaryDirectory() as folder, closing(Desk(Path(folder))) as desk:
        desk.open()
        show("", WAYS)
        for name in filter(chosen.__contains__, CASES):
            print(f"{name}: {CASES[name].__doc__}")
            for label, times in CASES[name](desk):
                show(f"  {label}", (f"{times[way] * 1000:,.1f}" if way in times else "" for way in WAYS))
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
