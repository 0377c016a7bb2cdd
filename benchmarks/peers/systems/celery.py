"""Celery with a flat LangGraph graph and the official Postgres saver."""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from uuid import uuid4

import redis.asyncio
from celery import Celery

from benchmarks.peers.environments import python_for
from benchmarks.peers.systems.base import System

_APP = "benchmarks.peers.apps.celery_app"


class CeleryGraph(System):
    @staticmethod
    def candidates(cores, crowd):
        if crowd:
            sizes = [(pool, cores, each) for pool in ("threads", "gevent") for each in (64, 128, 500)]
        else:
            sizes = [("prefork", 1, cores * each) for each in (1, 2, 3, 4)]
            sizes += [("solo", cores * 2, 1), ("threads", cores, 4), ("gevent", cores, 8)]
        # With late acks, these two pools stall for a second or more whenever their prefetch is used up.
        return [
            {"pool": pool, "workers": workers, "concurrency": each}
            | {"prefetch": 1000 // each + 1 if pool in ("threads", "gevent") else 4}
            for pool, workers, each in sizes
        ]

    @asynccontextmanager
    async def serving(self, pool, workers, concurrency, prefetch):
        # On Deskhand's own interpreter, since builds of Python differ in speed.
        python, processes = python_for("celery", sys._base_executable), self.processes
        self.add_postgres()
        processes.run(python, "-m", _APP)
        options = f"-P {pool} -c {concurrency} --prefetch-multiplier {prefetch} --loglevel WARNING"
        options += " --without-gossip --without-mingle --without-heartbeat"
        for number in range(workers):
            processes.start(
                "workers", python, "-m", "celery", "-A", _APP, "worker", "-n", number, *options.split()
            )
        self._waiting = {}
        with Celery(broker=self.redis.url) as self._app, ThreadPoolExecutor(8) as self._senders:
            processes.wait_until(lambda: len(self._app.control.ping(timeout=0.2, limit=workers)) == workers)
            # One subscription to the result backend: `AsyncResult.get` would take a thread for each job.
            async with redis.asyncio.from_url(self.redis.url) as db, db.pubsub() as results:
                await results.psubscribe(**{"celery-task-meta-*": self._deliver})
                listening = asyncio.create_task(results.run())
                try:
                    yield
                finally:
                    listening.cancel()

    async def ask(self, text, thread):
        loop, id = asyncio.get_running_loop(), str(uuid4())
        answer = self._waiting[id] = loop.create_future()
        await loop.run_in_executor(
            self._senders, partial(self._app.send_task, "ask", (text, thread), task_id=id)
        )
        return await answer

    def _deliver(self, message):
        outcome = json.loads(message["data"])
        answer = self._waiting.pop(outcome["task_id"])
        if not answer.cancelled():
            answer.set_result(outcome["result"])
