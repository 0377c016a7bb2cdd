"""Aegra with the same flat graph, asked over HTTP."""

import json
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp

from benchmarks.peers.environments import python_for
from benchmarks.peers.servers import listens
from benchmarks.peers.systems.base import System
from tests.support.needs import free_port

APPS = Path(__file__).parents[1] / "apps"


class Aegra(System):
    @staticmethod
    def candidates(cores, crowd):
        """With no broker it cannot recover a crashed run, but it may go without one if that is faster."""
        sizes = [(cores, True, 50 if crowd else 10), (cores, False, 0)] + [(1, False, 0)] * (not crowd)
        return [{"workers": workers, "broker": broker, "jobs": jobs} for workers, broker, jobs in sizes]

    @asynccontextmanager
    async def serving(self, workers, broker, jobs, graph="aegra_graph.py"):
        python, processes, ports = python_for("aegra", ">=3.12"), self.processes, []
        self.add_postgres()
        (processes.folder / "aegra.json").write_text(
            json.dumps({"graphs": {"shop": f"{APPS / graph}:graph"}})
        )
        processes.environment |= {
            "AEGRA_CHECKPOINT_DURABILITY": "sync",
            "REDIS_BROKER_ENABLED": str(broker),
            "REDIS_MAX_CONNECTIONS": "5000",
            "N_JOBS_PER_WORKER": str(jobs),
            # By default it opens and closes a connection for each query past the tenth at once.
            "SQLALCHEMY_POOL_SIZE": "30",
            "SQLALCHEMY_MAX_OVERFLOW": "0",
            "CRON_ENABLED": "false",
            "ENV_MODE": "PRODUCTION",
            "LOG_LEVEL": "WARNING",
            "HOST": "127.0.0.1",
        }
        # One at a time, since each would make the tables. A port each spreads the jobs evenly.
        for _ in range(workers):
            ports.append(free_port())
            options = f"--host 127.0.0.1 --port {ports[-1]} --no-access-log --timeout-keep-alive 600"
            processes.environment["PORT"] = str(ports[-1])
            processes.start("workers", python, "-m", "uvicorn", "aegra_api.main:app", *options.split())
            processes.wait_until(lambda: listens(ports[-1]))
        self.ports = ports
        connector = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(connector=connector) as self._http:
            yield

    async def ask(self, text, thread):
        """By streaming, because `runs/wait` polls every 2 s. The run makes its thread, which saves a request."""
        url = f"http://127.0.0.1:{self.ports[hash(thread) % len(self.ports)]}/threads/{thread}/runs/stream"
        run = {"assistant_id": "shop", "input": {"messages": [["user", text]]}, "stream_mode": ["updates"]}
        async with self._http.post(url, json=run) as response:
            events = await response.text()
        updates = [line for line in events.splitlines() if line.startswith('data: {"agent"')]
        return json.loads(updates[-1][5:])["agent"]["messages"][-1]["content"] if updates else events
