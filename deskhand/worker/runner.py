"""A worker's event loop: it claims units, and runs each under its lease."""

import asyncio
import logging
import math
import os
import socket
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import uvloop

from deskhand import layout, logs
from deskhand.engine import fleet, keys, lookup, versions
from deskhand.engine.address import redis_url
from deskhand.engine.connection import SharedConnection
from deskhand.engine.graphs.fenced_store import FencedStore
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import STOPPED
from deskhand.engine.lease import Claim, Lease, LeaseLost
from deskhand.engine.leased_job import LeasedJob
from deskhand.engine.leased_run import LeasedRun
from deskhand.project import load_project
from deskhand.project.graphs import graph_named, load_graphs
from deskhand.records.identity import database_id
from deskhand.records.store import SqlStore
from deskhand.settings import settings
from deskhand.toolcalls.outcomes import finish
from deskhand.toolcalls.run import CRASHED
from deskhand.toolcalls.threads import abandoned
from deskhand.toolcalls.tool import Tool
from deskhand.worker.abilities import describe, needs_of, rules_of
from deskhand.worker.archiver import Archiver
from deskhand.worker.collector import Collector
from deskhand.worker.graph_answers import GraphAnswers
from deskhand.worker.heartbeat import Heartbeat
from deskhand.worker.late_tickets import run_opening
from deskhand.worker.own_jobs import run_forgetting, run_merging, run_resolving
from deskhand.worker.puller import Puller
from deskhand.worker.scheduler import keep_firing
from deskhand.worker.slots import Slots
from deskhand.worker.spans import Spans
from deskhand.worker.webhooks import Webhooks
from deskhand.worker.work import run_job, run_slow_call

log = logging.getLogger("deskhand.worker")
T = TypeVar("T")

MAX_CRASHES = 4
MAX_ABANDONED = 32
_PASS_ON_SECONDS = 0.2
"""Or work that no worker can take yet would go round and round."""


class Runner:
    def __init__(
        self, root: Path, slots: Slots, on_clogged: Callable[[], None], dry_run: type[LeasedJob] | None = None
    ) -> None:
        """Raises a DeskhandError if the project, the settings or Redis are not in order.

        With `dry_run`, jobs are of that class, and no webhook or span tells of them.
        """
        self._job_class = dry_run or LeasedJob
        logs.set_up_logs()
        self._project, self._graphs = load_project(root), load_graphs(root)
        self._store = FencedStore(SqlStore())
        self._tools = self._project.all_tools
        identity = layout.project_id(root), database_id()
        self._slots, self._on_clogged = slots, on_clogged
        self._connection = SharedConnection(redis_url(), retry_timeout=math.inf)
        self._webhooks = Webhooks(self._connection, "" if dry_run else settings().webhook_urls)
        self._spans = Spans() if settings().otel and not dry_run else None
        self._held: dict[Lease, asyncio.Task[None]] = {}
        self._collector = Collector()
        self._loop = uvloop.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="deskhand-engine", daemon=True).start()
        description = describe(self._project, self._graphs, self._webhooks.targets, slots.queues)
        self._abilities, self._version = set(description.abilities), description.id
        name = fleet.worker_name(f"{socket.gethostname()}:{os.getpid()}", slots.queues)
        self._puller = Puller(self._connection, name, self._version, slots, self._hold)
        self._heartbeat = Heartbeat(
            name, description, identity, self._in_hand, self._loop.call_soon_threadsafe, self._hear
        )
        self._heartbeat.join()
        self._webhooks.listen()
        self._archiver, self._rules = Archiver(self._heartbeat.setting), rules_of(self._project)
        self._archiver.start(GraphAnswers(self._graphs, self._store, self._connection, self._loop).by_name)
        self._heartbeat.start()
        asyncio.run_coroutine_threadsafe(self._webhooks.keep_sending(), self._loop).add_done_callback(
            _log_failure
        )
        Tool.guarded = True
        self._collector.start()

    def start(self) -> None:
        """Begin to take work."""
        self._loop.call_soon_threadsafe(self._puller.start)
        # Or firings would pile up while only slow tools have a worker.
        if keys.JOB_QUEUE in self._slots.queues:
            asyncio.run_coroutine_threadsafe(keep_firing(self._connection), self._loop)

    def wake(self, queue: str, passes: int) -> None:
        """Look for work now. Celery's consumer calls this."""
        self._loop.call_soon_threadsafe(self._puller.wake, queue, passes)

    def take_no_more(self) -> None:
        """Safe to call from a signal's handler."""
        self._slots.is_closed = True

    def drain(self) -> None:
        """Take no more, and wait until each unit in hand has ended or waits."""
        self._await(self._puller.drain())

    def stop(self) -> None:
        """Sign off. What a cold shutdown leaves unfinished goes on elsewhere, when its lease ends."""
        self._archiver.stop()
        self._heartbeat.stop()
        self._await(self._stop())
        if self._spans:
            self._spans.flush()

    async def _stop(self) -> None:
        self.take_no_more()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0)

    def _await(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _hold(self, claimed: Claim) -> None:
        logs.job_id.set(claimed.lease.job_id)
        task = self._held[claimed.lease] = asyncio.create_task(self._run(claimed))
        try:
            await task
        except (LeaseLost, asyncio.CancelledError):
            log.warning("Lost the lease on job %s; another worker goes on with it", claimed.lease.job_id)
        finally:
            del self._held[claimed.lease]
            claimed.lease.close()
            self._collector.after_run()

    async def _run(self, claimed: Claim) -> None:
        request = claimed.job.request
        queue, _, id = claimed.lease.unit.partition(":")
        if await self._is_for_another_worker(claimed, queue):
            await asyncio.sleep(_PASS_ON_SECONDS)
            await claimed.lease.change("pass_on", int(claimed.resumed), self._version)
            return
        if "archived" in claimed.thread and claimed.crashes <= MAX_CRASHES + 1:
            if not (whole := await self._archiver.with_history(claimed)):
                return
            claimed = whole
        kind = LeasedRun if queue == keys.TOOL_QUEUE or not request.graph else self._job_class
        run = kind(claimed, self._project.expand(request.roles), self._tools)
        run.rules = self._rules
        logs.redactor.set(run.vault.redact)
        if claimed.crashes >= MAX_CRASHES:
            run.give_up()
        if queue == keys.TOOL_QUEUE:
            await run_slow_call(self._tools, run, id)
        elif claimed.crashes > MAX_CRASHES + 1:
            # Even with no node, tool or model called, the job does not get through.
            for entry in [each for each in run.entries.values() if each.write and not each.finished]:
                finish(run, entry, "unknown" if entry.is_under_way else "rejected", STOPPED[CRASHED][1])
            await claimed.lease.change("finish", "failed", "", STOPPED[CRASHED][1], "")
        elif request.open_ticket:
            await run_opening(run, request.open_ticket)
        elif request.resolve:
            await run_resolving(run, request.resolve)
        elif request.merge:
            await run_merging(run, request.merge, self._archiver.redis)
        elif not isinstance(run, LeasedJob):
            await run_forgetting(run, str(request.forget), self._archiver.redis)
        elif await run_job(self._project, self._graph(request.graph), run, self._store) and self._spans:
            for ended in await self._connection.run(lookup.records([request.job_id])):
                self._spans.export(ended, self._tools)

    def _graph(self, name: str) -> Graph:
        """A job whose graph is gone still has calls to close, so it gets one that fails as it is built."""
        return self._graphs.get(name) or Graph(name, lambda: graph_named(self._graphs, name))

    async def _is_for_another_worker(self, claimed: Claim, queue: str) -> bool:
        """During a deploy, work may need a graph, an agent or a tool that only other workers have."""
        needs = needs_of(claimed)
        lacking = needs - self._abilities
        if not lacking or "stop" in claimed.job.row:
            return False
        return (await self._connection.run(versions.read())).has_better(queue, needs, lacking)

    def _in_hand(self) -> tuple[list[str], list[Lease]]:
        return self._slots.advertised(), list(self._held.copy())

    def _hear(self, news: dict[Lease, bytes | None]) -> None:
        for lease, heard in news.items():
            if heard is not None:
                lease.heard(heard)
            elif not lease.is_ending and (task := self._held.get(lease)):
                task.cancel()
        self._puller.look()  # A wake-up may have been lost.
        if len(abandoned) > MAX_ABANDONED:
            self._on_clogged()


def _log_failure(ended: Future[None]) -> None:
    if not ended.cancelled() and (error := ended.exception()):
        log.error("This worker sends no more webhooks; restart it", exc_info=error)
