"""Run one plain graph through `langgraph_sdk` on Deskhand and on Aegra in turn, and check every answer."""

import argparse
import json
import sys
from contextlib import AsyncExitStack, asynccontextmanager, closing

from langgraph_sdk import get_client

from benchmarks.peers import runs
from benchmarks.peers.__main__ import drive
from benchmarks.peers.measures import BUSY_IN_FLIGHT, busy, warm_up
from benchmarks.peers.report import Report, number
from benchmarks.peers.servers import listens
from benchmarks.peers.systems.aegra import APPS, Aegra
from benchmarks.peers.systems.deskhand import Deskhand
from deskhand import layout
from deskhand.engine import credentials, keys
from deskhand.engine.connection import Connection
from tests.support.needs import free_port

GRAPHS = {"steps": "steps_graph.py", "agent": "aegra_graph.py"}


class ThroughSdk:
    """Each caller has a client of its own, since a shared pool of httpx costs more than either server."""

    @asynccontextmanager
    async def clients(self, ports, key):
        async with AsyncExitStack() as stack:
            urls = [f"http://127.0.0.1:{ports[n % len(ports)]}" for n in range(BUSY_IN_FLIGHT)]
            self._free = [await stack.enter_async_context(get_client(url=url, api_key=key)) for url in urls]
            yield

    async def ask(self, text, thread):
        """By streaming, because Aegra's `runs.wait` polls every 2 s."""
        client, input = self._free.pop(), {"messages": [["user", text]]}
        stream = client.runs.stream(
            thread, "shop", input=input, stream_mode="values", if_not_exists="create", durability="sync"
        )
        parts = [part async for part in stream]
        self._free.append(client)
        states = [part.data for part in parts if part.event == "values"]
        return states[-1]["messages"][-1]["content"] if states else parts


class AegraThroughSdk(ThroughSdk, Aegra):
    @asynccontextmanager
    async def serving(self, **setting):
        async with super().serving(**setting), self.clients(self.ports, None):
            yield


class DeskhandThroughSdk(ThroughSdk, Deskhand):
    @asynccontextmanager
    async def serving(self, workers, concurrency, archive_seconds, graph):
        processes, port = self.processes, free_port()
        (processes.folder / layout.MARKER).write_text(
            json.dumps({"graphs": {"shop": f"{APPS / graph}:graph"}})
        )
        processes.environment |= {
            "DESKHAND_REDIS_URL": self.redis.url,
            "DESKHAND_ARCHIVE_SECONDS": str(archive_seconds),
        }
        command = (sys.executable, "-m", "deskhand")
        processes.run(*command, "migrate")
        processes.start("workers", *command, "worker", "--processes", workers, "--concurrency", concurrency)
        processes.start("api", *command, "serve", "--port", port)
        processes.wait_until(lambda: self.redis.db.zcard(keys.WORKERS) == workers and listens(port))
        with closing(Connection(self.redis.url)) as connection:
            key = connection.run(credentials.add_key("benchmark", service=True))
        async with self.clients([port], key):
            yield


SYSTEMS = {"deskhand": DeskhandThroughSdk, "aegra": AegraThroughSdk}


def parse():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers.sdk", description=__doc__)
    add = parser.add_argument
    add("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), help="default: both")
    add("--graph", choices=GRAPHS, default="steps", help="three nodes with no model, or the peers' agent")
    add("--rounds", type=int, default=runs.ROUNDS, help="default: %(default)s")
    add("--seconds", type=float, default=5, help="for how long the load is kept up; default: %(default)s")
    add("--set", type=json.loads, default={}, metavar="JSON", help='as in {"deskhand": {"workers": 1}}')
    return parser.parse_args()


async def compare(options):
    """Both stay up and take turns, so that a slow spell of the machine falls on both."""
    report, recorded, started = Report(options.systems), json.loads(runs.SETTINGS.read_text()), {}
    async with AsyncExitStack() as stack:
        for name in options.systems:
            setting = recorded[name]["busy"] | options.set.get(name, {}) | {"graph": GRAPHS[options.graph]}
            started[name] = await stack.enter_async_context(SYSTEMS[name].running(setting, 0))
            await warm_up(started[name])
        for _ in range(options.rounds):
            for name, system in started.items():
                figures = await busy(system, options.seconds)
                system.processes.check()
                report.add(name, "busy", figures)
                print(f"  {name}: {number(figures['jobs/s'])} runs a second", file=sys.stderr)
    print("", *report.lines([("busy", "jobs/s", "at least", 2, "aegra")]), sep="\n")


if __name__ == "__main__":
    sys.exit(drive(compare, parse()))
