"""A worker's event loop: it claims units, keeps their leases alive, and sweeps for lost ones."""

import asyncio
import gc
import logging
import math
import os
import socket
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import uvloop

from deskhand import logs
from deskhand.engine import fleet, jobs, keys
from deskhand.engine.address import redis_url
from deskhand.engine.connection import SharedConnection
from deskhand.engine.graphs.fenced_store import FencedStore
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import STOPPED
from deskhand.engine.lease import Claim, Lease, LeaseLost, Suspect, claim, renew
from deskhand.engine.leased_job import LeasedJob
from deskhand.engine.leased_run import LeasedRun
from deskhand.errors import DeskhandError
from deskhand.project import load_project
from deskhand.project.graphs import graph_named, load_graphs
from deskhand.records import database
from deskhand.records.store import SqlStore
from deskhand.settings import settings
from deskhand.toolcalls.ledger import DESK_GRAPH
from deskhand.toolcalls.run import CRASHED
from deskhand.toolcalls.threads import abandoned
from deskhand.toolcalls.tool import Tool
from deskhand.worker.own_jobs import run_forgetting, run_resolving
from deskhand.worker.slots import Slots
from deskhand.worker.spans import Spans
from deskhand.worker.webhooks import Webhooks
from deskhand.worker.work import run_job, run_slow_call

log = logging.getLogger("deskhand.worker")
T = TypeVar("T")

SUSPECT_CRASHES = 2
"""Isolate suspected poison jobs: from here on, a worker runs only one such unit at a time."""
MAX_CRASHES = 4
MAX_ABANDONED = 32
_ANY = 2**31
_COLLECT_EVERY = 300
"""A graph's run may leave cycles behind. Python would let thousands pile up among its old objects."""


class Runner:
    def __init__(self, root: Path, slots: Slots, on_clogged: Callable[[], None]) -> None:
        """Raises a DeskhandError if the project, the settings or Redis are not in order."""
        logs.set_up_logs()
        self._project, self._graphs = load_project(root), load_graphs(root)
        self._store = FencedStore(SqlStore())
        self._tools = self._project.all_tools
        database.engine()  # Records out of reach are better found now than by a refund.
        self._name = fleet.worker_name(f"{socket.gethostname()}:{os.getpid()}", slots.queues)
        self._slots, self._on_clogged = slots, on_clogged
        self._connection = SharedConnection(redis_url(), retry_timeout=math.inf)
        self._webhooks, self._spans = Webhooks(self._connection), Spans() if settings().otel else None
        self._held: dict[Lease, asyncio.Task[None]] = {}
        self._runs = count(1)
        self._suspects: set[str] = set()
        self._alone = {queue: asyncio.Lock() for queue in slots.queues}
        self._loop = uvloop.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="deskhand-engine", daemon=True).start()
        self._await(self._announce())
        self._await(self._beat())
        for upkeep in (self._keep_beating(), self._webhooks.keep_sending()):
            asyncio.run_coroutine_threadsafe(upkeep, self._loop)
        Tool.guarded = True
        gc.freeze()
        gc.set_threshold(300_000)  # Or each job in flight would be searched for cycles again and again.

    def start(self, unit: str) -> Future[None]:
        """Run the unit until it ends or waits. Celery's consumer calls this."""
        return asyncio.run_coroutine_threadsafe(self._work(unit), self._loop)

    def stop(self) -> None:
        """Sign off. What a cold shutdown leaves unfinished goes on elsewhere, when its lease ends."""
        self._await(self._stop())
        if self._spans:
            self._spans.flush()

    async def _stop(self) -> None:
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0)
        try:
            await self._connection.run(fleet.leave(self._name), retry_timeout=0)
        except DeskhandError as error:
            log.warning("Could not sign off: %s", error)

    def _await(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _work(self, unit: str) -> None:
        try:
            await self._hold(await claim(self._connection, unit, SUSPECT_CRASHES - 1))
        except Suspect:
            if unit in self._suspects:  # The sweeper sends it again while it waits here.
                return
            self._suspects.add(unit)
            try:
                async with self._alone[unit.partition(":")[0]]:
                    await self._hold(await claim(self._connection, unit, _ANY))
            finally:
                self._suspects.discard(unit)

    async def _hold(self, claimed: Claim | None) -> None:
        if claimed is None:
            return
        logs.job_id.set(claimed.lease.job_id)
        task = self._held[claimed.lease] = asyncio.create_task(self._run(claimed))
        try:
            await task
        except (LeaseLost, asyncio.CancelledError):
            log.warning("Lost the lease on job %s; another worker goes on with it", claimed.lease.job_id)
        finally:
            del self._held[claimed.lease]
            claimed.lease.close()
            if next(self._runs) % _COLLECT_EVERY == 0:
                gc.collect()

    async def _run(self, claimed: Claim) -> None:
        request = claimed.job.request
        queue, _, id = claimed.lease.unit.partition(":")
        kind = LeasedRun if queue == keys.TOOL_QUEUE or not request.graph else LeasedJob
        run = kind(claimed, self._project.expand(request.roles), self._tools)
        logs.redactor.set(run.vault.redact)
        if claimed.crashes >= MAX_CRASHES:
            run.give_up()
        if queue == keys.TOOL_QUEUE:
            await run_slow_call(self._tools, run, id)
        elif claimed.crashes > MAX_CRASHES + 1:
            # Even with no node, tool or model called, the job does not get through.
            await claimed.lease.change("finish", "failed", "", STOPPED[CRASHED][1], "")
        elif request.resolve:
            await run_resolving(run, request.resolve)
        elif not isinstance(run, LeasedJob):
            await run_forgetting(run, str(request.forget))
        elif await run_job(self._project, self._graph(request.graph), run, self._store) and self._spans:
            for ended in await self._connection.run(jobs.records([request.job_id])):
                self._spans.export(ended)

    def _graph(self, name: str) -> Graph:
        """A job whose graph is gone still has calls to close, so it gets one that fails as it is built."""
        return self._graphs.get(name) or Graph(name, lambda: graph_named(self._graphs, name))

    async def _announce(self) -> None:
        graphs: dict[str, dict[str, Any]] = {
            name: {"roles": graph.roles, "takes_text": graph.takes_text, "guards_input": graph.guards_input}
            for name, graph in self._graphs.items()
        }
        if DESK_GRAPH in graphs:
            graphs[DESK_GRAPH]["agents"] = {
                name: sorted(each.roles) for name, each in self._project.agents.items()
            }
        await self._connection.run(fleet.announce(graphs, settings().max_queue, self._webhooks.targets))

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(1)
            try:
                await self._beat()
            except DeskhandError as error:
                log.error("The heartbeat failed: %s", error)
            if len(abandoned) > MAX_ABANDONED:
                self._on_clogged()

    async def _beat(self) -> None:
        has_room = self._slots.room(len(self._held))
        for lost in await self._connection.run(
            renew(self._name, has_room, list(self._held)), retry_timeout=0
        ):
            if task := self._held.get(lost):
                task.cancel()
        config = settings()
        await self._connection.run(
            fleet.sweep(config.retention_days * 86400, config.approval_hours * 3600), retry_timeout=0
        )
