"""What the measures need of a system."""

import asyncio
import itertools
import time
from abc import ABC, abstractmethod
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from benchmarks.peers import job, servers
from benchmarks.peers.processes import Processes

TIMEOUT_SECONDS = 300


class System(ABC):
    def __init__(self, processes):
        self.processes, self.redis = processes, servers.Redis(processes)
        self.stores = {"redis": self.redis}
        self._numbers = itertools.count(1000)

    @classmethod
    @asynccontextmanager
    async def running(cls, setting, model_seconds):
        """With fresh servers of its own."""
        with TemporaryDirectory(prefix="deskhand-peers-") as folder, Processes(Path(folder)) as processes:
            servers.start_model(processes, model_seconds)
            system = cls(processes)
            async with system.serving(**setting):
                yield system

    @staticmethod
    @abstractmethod
    def candidates(cores, crowd):
        """The settings that a sweep tries: for the slow model if `crowd`, else for the instant one."""

    @abstractmethod
    def serving(self, **setting):
        """An async context in which the workers run and `ask` may be called."""

    @abstractmethod
    async def ask(self, text, thread):
        """The answer, or else what went wrong."""

    async def time_job(self, thread=None, turn=1, kind="ticket"):
        """Seconds from submit to answer. A wrong answer ends the benchmark."""
        number, started = next(self._numbers), time.perf_counter()
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                answer = await self.ask(job.question(number, kind), thread or str(uuid4()))
        except TimeoutError:
            answer = f"nothing in {TIMEOUT_SECONDS} s"
        if answer != (expected := job.expected(number, turn)):
            raise self.processes.failure(f"Expected {expected!r}, and got {answer!r}")
        return time.perf_counter() - started

    def add_postgres(self):
        self.stores["postgres"] = postgres = servers.Postgres(self.processes)
        self.processes.environment |= {"DATABASE_URL": postgres.url, "REDIS_URL": self.redis.url}
