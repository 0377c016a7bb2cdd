"""The servers behind a system. Both stores sync every write to disk before they answer."""

import os
import re
import shutil
import signal
import socket
import sys
from pathlib import Path
from secrets import token_hex

import psycopg
import redis
from psycopg import sql

from benchmarks.peers.processes import Failed
from deskhand.embedded.redis import server_binary
from tests.support import postgres
from tests.support.needs import free_port


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_model(processes, seconds):
    port = free_port()
    processes.start("model", sys.executable, "-m", "benchmarks.peers.model", port, seconds)
    processes.wait_until(lambda: listens(port))
    processes.environment |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": "mock"}


class Redis:
    def __init__(self, processes):
        port = free_port()
        options = f"--bind 127.0.0.1 --port {port} --appendonly yes --appendfsync always --tcp-backlog 4096"
        self._pid = processes.start("redis", server_binary(), *options.split(), "--save", "").pid
        processes.wait_until(lambda: listens(port))
        self.url = f"redis://127.0.0.1:{port}/0"
        self.db = processes.enter_context(redis.Redis.from_url(self.url))

    def traffic(self):
        """So far. Each write that is not to a client is to the append-only file, and is followed by a sync."""
        stats = self.db.info("stats")
        writes = int(re.search(r"syscw: (\d+)", Path(f"/proc/{self._pid}/io").read_text())[1])
        return {
            "round trips": stats["total_writes_processed"],
            "syncs": writes - stats["total_writes_processed"],
            "commands": stats["total_commands_processed"],
        }

    def stored_bytes(self):
        sizes = self.db.pipeline(transaction=False)
        for key in set(self.db.scan_iter(count=1000)):
            # Deskhand's wake-up keys last 2 s, and those of earlier jobs would count against this thread's growth.
            if not os.fsdecode(key).endswith(":rest"):
                sizes.memory_usage(key, samples=0)
        return sum(filter(None, sizes.execute()))


class Postgres:
    def __init__(self, processes):
        if not (programs := postgres.programs()):
            raise Failed("The peers need PostgreSQL; install it, or run with `--systems deskhand`.")
        port, password = free_port(), token_hex()
        folder = processes.folder / "postgres"
        folder.mkdir(mode=0o700)
        (folder / "password").write_text(password)
        where = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            processes.folder.chmod(0o711)
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
            where["user"] = "nobody"
        options = "-D data -U peer --pwfile=password -A password -E UTF8 --no-locale --no-sync"
        processes.run(programs / "initdb", *options.split(), **where)
        options = f"-D data -h 127.0.0.1 -p {port} -c unix_socket_directories= -c max_connections=300"
        durable = ["-c", "fsync=on", "-c", "synchronous_commit=on"]
        # SIGKILL would leave its shared memory behind.
        processes.start(
            "postgres", programs / "postgres", *options.split(), *durable, stop=signal.SIGQUIT, **where
        )
        processes.wait_until(lambda: "ready to accept connections" in processes.log())
        self.url = f"postgresql://peer:{password}@127.0.0.1:{port}/postgres"

    def stored_bytes(self):
        """The values alone, as compressed. Indexes, row headers and dead rows are not counted."""
        columns = (
            "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'"
        )
        size = sql.SQL("SELECT coalesce(sum(pg_column_size({1})), 0) FROM {0}")
        with psycopg.connect(self.url) as db:
            return sum(
                db.execute(size.format(*map(sql.Identifier, names))).fetchone()[0]
                for names in db.execute(columns).fetchall()
            )
