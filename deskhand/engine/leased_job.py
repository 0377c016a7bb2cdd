"""A worker's run of a job's graph: its checkpoints in Redis, what it starts from, and how it lets go."""

import asyncio
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from langgraph.store.base import BaseStore

from deskhand.codec import dumps
from deskhand.engine import jobs, keys, langgraph_internals
from deskhand.engine.checkpoints.history import History, RecentThreads
from deskhand.engine.checkpoints.saver import RedisSaver
from deskhand.engine.checkpoints.value_log import CHUNK_BYTES
from deskhand.engine.connection import Flow
from deskhand.engine.graphs.execution import Launch
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import last_interrupts
from deskhand.engine.lease import Claim, Lease
from deskhand.engine.leased_run import LeasedRun
from deskhand.engine.record import JobRecord, prefixed
from deskhand.results import Message
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.serializing import json_bytes
from deskhand.toolcalls.tool import AnyTool

_recent = RecentThreads()


class LeasedJob(LeasedRun):
    def __init__(self, claim: Claim, roles: frozenset[str], queued_tools: Mapping[str, AnyTool]) -> None:
        super().__init__(claim, roles, queued_tools)
        self._claim, self.loop = claim, asyncio.get_running_loop()
        self._history = History(
            self.thread_id, empty=not claim.has_checkpoints, cached=_recent.take(self.thread_id)
        )
        self._saver = RedisSaver(self.lease.connection, self.lease, {self.thread_id: self._history})
        self._saver.on_writes = partial(_store_result, self.lease, self.loop, self.running_nodes)
        self._needs_sync = self._is_deferred = False
        self._input = json.loads(self.fields.get("input", "null"))
        has_messages = self.request.text or (isinstance(self._input, dict) and "messages" in self._input)
        last = int(self.fields.get("missed", 0)) if has_messages else 0
        missed = {int(number): each for number, each in prefixed(claim.thread, "missed:").items()}
        self._missed = {number: json.loads(missed[number]) for number in sorted(missed) if number <= last}

    @property
    def missed_messages(self) -> list[Message]:
        """What was said while a person held the thread, and the graph has not been told. It comes with messages."""
        return [Message(role, text, id) for role, id, text in self._missed.values()]

    def launch(self, graph: Graph, store: BaseStore) -> Launch:
        """Return the job's own input, context and answers."""
        self._saver.has_parallel_steps = not graph.is_cooperative
        stored = {each.id: self.fields.get(f"resume:{each.id}") for each in last_interrupts(self)}
        resumes = {id: json.loads(value) for id, value in stored.items() if value is not None}
        return Launch(
            self._saver,
            store,
            self.thread_id,
            self._input,
            self.request.context,
            resumes,
            self._claim.resumed,
        )

    async def inherited_calls(self) -> list[Entry]:
        """Return what must not be repeated of the step that a job with no input takes up."""
        if self.request.text or "input" in self.fields:
            return []
        await self._saver.read(self._history.find("", None))
        maker = self._history.newest_job()
        if maker in (None, self.request.job_id):
            return []
        earlier = await self.lease.connection.run(self._jobs_since(str(maker)))
        return _lasting_calls(earlier)

    async def before_node(self, namespace: str, *, defer: bool = False) -> None:
        if self._saver.refusals:
            raise self._saver.refusals[0]
        starts_step = self._history.release(namespace)
        if defer:
            self._is_deferred, self._needs_sync = self._needs_sync, False
        elif self._needs_sync:
            await self.sync()
            if starts_step and not namespace:
                self._needs_sync = False

    async def sync(self) -> None:
        await super().sync()
        self._is_deferred = False

    async def sync_deferred(self) -> None:
        if self._is_deferred:
            await self.sync()

    @property
    def is_ledger_synced(self) -> bool:
        return not (self._is_deferred or self.lease.has_staged)

    def after_durable_node(self) -> None:
        self._needs_sync = True

    def stores_checkpoints(self, namespace: str) -> bool:
        return self._history.has_namespace(namespace)

    async def keep_output(self, output: Any) -> None:
        """A large one goes to the thread's values, where it shares what it has in common with the last."""
        data = json_bytes(output)
        if len(data) > CHUNK_BYTES:
            last = json.loads(self._claim.thread.get("output", "[]"))
            ranges = dumps(await self._saver.read(self._history.put_output(data, last)))
            self.lease.stage_field(self._thread, "output", ranges)
            self.note(output="", output_ranges=ranges)
        else:
            self.note(output=data.decode())

    async def pause(self, answer: str, notice: str, error: str) -> None:
        """`answer` is what to show the user meanwhile, and `notice` the reply to their further messages."""
        if error:
            self.lease.stage("HSET", self._job, "error", _utf8(error))
        approvals = []
        for entry in self.undecided():
            # Without the summary, which is for the approver: events may reach the customer.
            event = dumps({"id": entry.id, "tool": entry.name, "approver": entry.approver})
            approvals += [entry.id, str(entry.approver), event]
        await self._let_go(
            "pause", math.ceil(1000 * self.wake_after), _utf8(answer), _utf8(notice), *approvals
        )

    async def finish(self, status: str, answer: str, error: str) -> None:
        if self._missed and self._history.newest_job() == self.request.job_id:
            self.lease.stage("HDEL", self._thread, *(f"missed:{number}" for number in self._missed))
        await self._let_go("finish", status, _utf8(answer), _utf8(error))

    async def _let_go(self, how: str, *arguments: str | bytes | int) -> None:
        self._history.release_all()
        await self.let_go(how, *arguments)
        # Not on a first turn, because many threads have no second; nor if a node that was left behind may use it.
        if self._claim.has_checkpoints and not self.stop:
            _recent.keep(self.thread_id, self._history.as_cached())

    def _jobs_since(self, first: str) -> Flow[list[JobRecord]]:
        key = keys.thread(self.thread_id, "jobs")
        (position,) = yield [("LPOS", key, first, "RANK", -1)]
        (ids,) = yield [("LRANGE", key, position or 0, -1)]
        names = [id.decode() for id in ids]
        return (yield from jobs.records(names[: names.index(self.request.job_id)]))


def _store_result(lease: Lease, loop: asyncio.AbstractEventLoop, running: set[str], namespace: str) -> None:
    """Store a finished branch at once.

    A node that seems to have run alone waits a moment, since its checkpoint usually follows, and holds more.
    """
    has_siblings = len(running) > langgraph_internals.depth_of(namespace)
    loop.call_soon_threadsafe(lease.commit_now if has_siblings else lease.commit_soon)


def _lasting_calls(earlier: list[JobRecord]) -> list[Entry]:
    """The nodes' calls that happened or may have, as they have been settled since.

    One that failed is left out, and so is tried anew, unless a later write of its node rests on its having failed.
    """
    lasting: list[Entry] = []
    wrote_later: set[str] = set()
    for job in reversed(earlier):
        wrote = {
            id.partition(".")[0] for id, each in job.entries.items() if each.write and each.status == "ok"
        }
        for entry in reversed([each for each in job.entries.values() if each.task]):
            call, task = job.call(entry), str(entry.task)
            happened = call.status in ("ok", "unknown")
            if happened or task in wrote_later:
                lasting.append(replace(entry, status=call.status, result=call.result, error=call.error))
            elif entry.id in wrote:  # A composite that failed after one of its writes.
                lasting.append(replace(entry, status="rejected"))
            if entry.id in wrote or (happened and entry.write):
                wrote_later.add(task)
    return lasting[::-1]


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")
