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
from deskhand.engine import keys, langgraph_internals, lookup
from deskhand.engine.checkpoints.history import History, RecentThreads
from deskhand.engine.checkpoints.saver import RedisSaver
from deskhand.engine.checkpoints.value_log import CHUNK_BYTES
from deskhand.engine.connection import Flow
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import last_interrupts
from deskhand.engine.graphs.starting import Launch
from deskhand.engine.lease import Claim, Lease
from deskhand.engine.leased_run import LeasedRun
from deskhand.engine.record import JobRecord, prefixed
from deskhand.engine.run_options import options_in, would_rerun_write
from deskhand.results import Message
from deskhand.toolcalls.ledger import EVERY_ROLE, USER, Decision, Entry
from deskhand.toolcalls.serializing import json_bytes
from deskhand.toolcalls.tool import AnyTool

_recent = RecentThreads()


class LeasedJob(LeasedRun):
    def __init__(self, claim: Claim, roles: frozenset[str], queued_tools: Mapping[str, AnyTool]) -> None:
        super().__init__(claim, roles, queued_tools)
        self._claim, self.loop = claim, asyncio.get_running_loop()
        options = options_in(self.request.options)
        self._history = History(
            self.thread_id,
            # Anyone may choose any name, and a graph may take its `thread_id` for a key to what it stores.
            name=(options.thread_id or self.request.thread) if options.is_trusted else "",
            empty=not claim.has_checkpoints,
            cached=_recent.take(self.thread_id),
        )
        self._history.keeps_results = options.is_trusted
        self._saver = RedisSaver(self.lease.connection, self.lease, {self._history.name: self._history})
        self._saver.on_writes = partial(_store_result, self.lease, self.loop, self.running_nodes)
        self._needs_sync = self._is_deferred = False
        self._input = json.loads(self.fields.get("input", "null"))
        has_messages = self.request.text or (isinstance(self._input, dict) and "messages" in self._input)
        self._missed_up_to = int(self.fields.get("missed", 0)) if has_messages else 0

    def missed_messages(self) -> list[Message]:
        """Return what was said outside the graph before this job was sent, and that the graph has not been told."""
        return _as_messages(self._missed(self._missed_up_to))

    def all_missed_messages(self) -> list[Message]:
        """The same, up to now."""
        return _as_messages(self._missed(math.inf))

    def take_all_missed(self) -> None:
        """This job tells the graph of them."""
        self._missed_up_to = int(self._claim.thread.get("missed", 0))

    @property
    def has_all_roles_of_thread(self) -> bool:
        """Whether its user could still send it: a later job may have brought the history what other roles can read."""
        own = self._claim.job.request.roles
        return EVERY_ROLE in own or own.issuperset(prefixed(self._claim.thread, "role:"))

    async def meet_other_jobs(self) -> dict[str, JobRecord]:
        """Learn of the calls that bear on this job's. Return the thread's other pending jobs, by id."""
        pending = set(self._claim.thread.get("pending", "").split()) - {self.request.job_id}
        readers = {*prefixed(self.fields, "read_by:"), *self.request.covers}
        declined = self.fields.get("declined")
        if not (pending or readers or declined):
            return {}
        ids = pending | readers | ({declined} if declined else set())
        found = {each.request.job_id: each for each in await self.lease.connection.run(lookup.records(ids))}
        for id, job in sorted(found.items(), key=lambda pair: int(pair[1].row["created"])):
            awaited = job.row.get("pending_calls", "").split() if id in pending else ()
            for entry in (each for each in job.entries.values() if each.is_models):
                decision = job.decisions.get(entry.id)
                if id == declined and entry.approver == USER and decision and not decision.by:
                    self.declined.append(entry)
                if entry.finished and (id in readers or entry.id in awaited):
                    self.done_elsewhere.append(_as_it_counts(job, entry))
                elif not entry.finished and self._is_still_wanted(entry, decision):
                    self.pending_elsewhere.append(entry)
        return {id: job for id, job in found.items() if id in pending}

    async def last_turn(self) -> tuple[str | None, list[Any]]:
        """Return the job that last ran the graph, and the messages as it left them."""
        saved = await self._saver.read(self._history.find("", None))
        return self._history.newest_job(), saved.checkpoint["channel_values"].get(
            "messages", []
        ) if saved else []

    def launch(self, graph: Graph, store: BaseStore) -> Launch:
        """Return the job's own input, context and answers."""
        self._saver.has_parallel_steps = not graph.is_cooperative
        stored = {each.id: self.fields.get(f"resume:{each.id}") for each in last_interrupts(self)}
        resumes = {id: json.loads(value) for id, value in stored.items() if value is not None}
        return Launch(
            self._saver,
            store,
            self._history.name,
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

    def record(self, entry: Entry) -> None:
        super().record(entry)
        if entry.write and entry.status in ("running", "sent"):
            self.note_write()

    def note_write(self) -> None:
        """No fork or rollback may go back past this point unasked."""
        self.note(wrote="1")
        self.lease.stage_field(self._thread, "wrote_after", self._history.newest_id() or "")

    def check_going_back(self) -> None:
        """A fork was checked when it was sent, but a job ahead of it may have started a write since."""
        options = options_in(self.request.options)
        if not options.rewinds_to or options.rerun_writes or "wrote" in self.fields:
            return
        if self._claim.thread.get("wrote_after", "") >= options.rewinds_to:
            raise would_rerun_write()

    def emit_part(self, name: str, data: bytes) -> None:
        self.lease.stage("PART", self.thread_id, name, data)
        self.lease.commit_soon()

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

    async def pause(self, answer: str, error: str) -> None:
        """`answer` is what to show the user meanwhile."""
        if error:
            self.lease.stage("HSET", self._job, "error", _utf8(error))
        approvals = []
        for entry in self.undecided():
            # Without the summary, which is for the approver: events may reach the customer.
            event = dumps({"id": entry.id, "tool": entry.name, "approver": entry.approver})
            approvals += [entry.id, str(entry.approver), event]
        await self._let_go(
            "pause", math.ceil(1000 * self.wake_after), _utf8(answer), int(self.may_park), *approvals
        )

    async def finish(self, status: str, answer: str, error: str, told: str) -> None:
        """`told` takes the place of the answer on a thread that a person holds."""
        if (missed := self._missed(self._missed_up_to)) and self._history.newest_job() == self.request.job_id:
            self.lease.stage("HDEL", self._thread, *(f"missed:{number}" for number in missed))
        await self._let_go("finish", status, _utf8(answer), _utf8(error), _utf8(told))

    def _is_still_wanted(self, entry: Entry, decision: Decision | None) -> bool:
        """Also if this job has withdrawn it, and was cut off before it could record that for its model."""
        if decision and decision.verdict == "withdrawn" and decision.reason == self.request.job_id:
            return not any(entry.id in each for each in prefixed(self.fields, "withdrawal:").values())
        return decision is None or decision.verdict == "approved"

    def _missed(self, up_to: float) -> dict[int, str]:
        if not up_to:
            return {}
        stored = {int(number): each for number, each in prefixed(self._claim.thread, "missed:").items()}
        return {number: stored[number] for number in sorted(stored) if number <= up_to}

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
        return (yield from lookup.records(names[: names.index(self.request.job_id)]))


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


def _as_it_counts(job: JobRecord, entry: Entry) -> Entry:
    """For the check of repeats: as it was settled, and as done if it is a composite that failed after a write."""
    steps = (each for each in job.entries.values() if each.id.startswith(entry.scope) and each.write)
    if entry.status != "ok" and any(job.call(each).status == "ok" for each in steps):
        return replace(entry, status="ok", result=entry.error)
    return replace(entry, status=job.call(entry).status)


def _as_messages(stored: dict[int, str]) -> list[Message]:
    return [Message(role, text, id) for role, id, text in map(json.loads, stored.values())]


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")
