"""A running desk, the ways in to it, and timing them."""

import json
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.peers.servers import listens
from deskhand import Client
from deskhand.embedded.redis import server_binary
from tests.support.commands import COMMAND
from tests.support.graphs import list_graphs
from tests.support.needs import free_port, wait_for
from tests.support.stack import Stack


class Desk(Stack):
    def __init__(self, folder):
        super().__init__(server_binary(), folder, DESKHAND_RATE_LIMIT="1000000")
        shutil.copy(Path(__file__).with_name("tools.py"), self.project / "tools" / "wide.py")
        shutil.copy(Path(__file__).with_name("workflows.py"), self.project / "graphs")
        list_graphs(self.project, "workflows", ("steps", "branches", "calls", "asking", "tasks"))
        for unused in ("agents/lab.md", "agents/annex.md", "agents/intake.md", "tools/lab.py"):
            (self.project / unused).unlink()
        self.clients = {"Redis": self.client}

    def open(self):
        worker, self.url = self.start_worker(wait=False), self.serve()
        self.clients["HTTP"] = Client(self.url, api_key=self.key("--service"))
        self.wait_for_worker(worker)

    def serve(self, **environment):
        port = free_port()
        server = self.start_worker(
            "--port", str(port), command=("deskhand", "serve"), wait=False, **environment
        )

        def answers():
            assert server.poll() is None, self.log()
            return listens(port)

        wait_for(answers, 90)
        return f"http://127.0.0.1:{port}"

    def key(self, *options):
        return self.command("keys", "add", "sam", *options).strip()

    def command(self, *words, **environment):
        where = {"cwd": self.project, "env": self.environment | environment}
        done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, **where)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def json(self, *words):
        return json.loads(self.command(*words, "--json"))

    def times(self, action, command=None, runs=5):
        """Of `action(client)` with each client, and of `command()`, which runs once."""
        found = {way: timed(action, client, runs=runs) for way, client in self.clients.items()}
        found |= {"CLI": timed(command, runs=1)} if command else {}
        self.model.reset()
        return found

    def close(self):
        for client in self.clients.values():
            client.close()
        super().close()


def timed(action, *arguments, runs=5):
    """Median seconds. The action returns whether its result was right."""
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        right = action(*arguments)
        seconds.append(time.perf_counter() - started)
        assert right, f"a wrong result from {action}"
    return median(seconds)
