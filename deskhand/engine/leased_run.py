"""A job's run on a worker: all that its nodes and calls record goes to Redis, through the lease."""

import asyncio
import dataclasses
import json
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from deskhand.codec import dumps, encode
from deskhand.engine import keys, stats, uploads
from deskhand.engine.connection import replies_to
from deskhand.engine.decisions import keep_late
from deskhand.engine.lease import Claim, Lease
from deskhand.engine.record import encode_entry, encode_step, pairs, prefixed
from deskhand.engine.vaults import FIELD
from deskhand.errors import TryLater, Unavailable
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.ledger import USER, Decision, Entry
from deskhand.toolcalls.run import CRASHED, Run
from deskhand.toolcalls.tool import AnyTool

_STATE_RETRY_SECONDS = 0.02
_late_writes: set[asyncio.Task[Any]] = set()


class LeasedRun(Run):
    scratch, can_wait = False, True
    rules = ""
    """A digest of the project's prompts and tools, for the audit trail."""

    def __init__(self, claim: Claim, roles: frozenset[str], queued_tools: Mapping[str, AnyTool]) -> None:
        """`queued_tools` are those that a worker on the `tools` queue can find by name."""
        job = claim.job
        store_sealed = partial(_store_sealed, claim.lease, keys.thread(job.thread_id))
        vault = Vault(job.request.user, claim.vault_key, prefixed(claim.thread, FIELD), store_sealed)
        super().__init__(dataclasses.replace(job.request, roles=roles), vault)
        self.load(job.entries.values())
        self.decisions, self.notes, self.steps, self.fields = job.decisions, job.notes, job.steps(), job.row
        self.completions, self.has_unread = job.completions, "unread" in job.row
        self.state, self.memory = _state_in(claim.thread), prefixed(claim.thread, "memory:")
        vault.unmasked = set(json.loads(self.memory.get("unmasked", "[]")))
        self._shares_state = bool(claim.thread.get("pending"))
        self._has_reserved_state, self._failing_models = False, set(claim.failing_models)
        self.lease, self.thread_id, self.muted = claim.lease, job.thread_id, "muted" in job.row
        self._job, self._thread = keys.job(job.request.job_id), keys.thread(job.thread_id)
        self._created, self._queued_tools, self._tally = int(job.row["created"]), queued_tools, stats.Tally()
        # A job that has waited also gets what was sent meanwhile, such as a photo for those who approve.
        up_to = None if claim.resumed else (job.request.job_id, self._created)
        self.sent_files = uploads.by_message(claim.thread, up_to)
        self.lease.on_news, self.follows_crash = self._hear, claim.crashes > 0
        if stop := job.row.get("stop"):
            self.halt(stop)

    def give_up(self) -> None:
        """Stop the whole job, also when this run is only one of its slow calls."""
        self.halt(CRASHED)
        self.lease.stage("HSETNX", self._job, "stop", CRASHED)

    async def let_go(self, how: str, *arguments: str | bytes | int) -> None:
        """End this run with the script `finish`, `pause` or `hand_back`."""
        for command in self._tally.commands():
            self.lease.stage(*command)
        await self.lease.change(how, *arguments)

    def record(self, entry: Entry) -> None:
        super().record(entry)
        self.lease.stage_field(self._job, f"call:{entry.id}", encode_entry(entry))
        if (entry.write or entry.approver) and f"rules:{entry.id}" not in self.fields:
            self.note(**{f"rules:{entry.id}": self.rules})
        if entry.began and entry.ended and entry.finished:
            self.lease.stage_field(self._job, f"tool:{entry.name}", 1)
            self.lease.stage("ZADD", keys.jobs_by("tool", entry.name), self._created, self.request.job_id)
            self._tally.time(f"tool {entry.name} {entry.status}", entry.ended - entry.began)
        if entry.status == "unknown":
            self.lease.stage("HSET", keys.closed(self.request.user), entry.id, entry.name)
            self.lease.stage("ZADD", keys.UNSETTLED, int(time.time() * 1000), entry.id)
            self.lease.stage("HINCRBY", self._thread, "unsettled", 1)

    def keep(self, changed: Mapping[str, Any], removed: set[str], files: Mapping[str, bytes]) -> None:
        super().keep(changed, removed, files)
        for key, value in changed.items():
            self.lease.stage("HSET", self._thread, f"state:{key}", dumps(value))
        for key in removed:
            self.lease.stage("HDEL", self._thread, f"state:{key}")
        for name, content in files.items():
            self.lease.stage("HSET", keys.files(self.request.job_id), name, content)
        self.release_state()

    async def read_file(self, file_id: str) -> bytes:
        try:
            return await self.lease.connection.run(uploads.content_of(file_id))
        except Unavailable as error:
            raise TryLater(str(error)) from None

    def release_state(self) -> None:
        if self._has_reserved_state:
            self._has_reserved_state = False
            self.lease.stage("HDEL", self._thread, "state_writer")
            self.lease.commit_soon()

    async def reserve_state(self) -> None:
        if not (self._shares_state or any(each.slow for each in self.entries.values())):
            return
        while True:
            if fields := await self.lease.change("reserve_state", self.thread_id):
                break
            await asyncio.sleep(_STATE_RETRY_SECONDS)
        self.state, self._has_reserved_state = _state_in(pairs(fields)), True

    def remember(self, **memory: str) -> None:
        for name, value in memory.items():
            if self.memory.get(name) != value:
                self.lease.stage_field(self._thread, f"memory:{name}", value)
        super().remember(**memory)

    def reopen(self, entry: Entry) -> None:
        super().reopen(entry)
        self.lease.stage("HDEL", self._job, f"decision:{entry.id}", f"decided:{entry.id}")
        self.lease.stage_field(self._job, f"approver:{entry.id}", str(entry.approver))

    async def sync(self) -> None:
        await self.lease.commit()

    async def hear_news(self) -> None:
        self.lease.stage("TIME")
        await self.sync()

    def queue_slow_call(self, entry: Entry, tool: AnyTool) -> bool:
        known = self._queued_tools.get(tool.name)
        # One that is made inside a function exists only in this process.
        if known is None or known.origin != tool.origin:
            return False
        entry.status, entry.slow = "sent", True
        self.record(entry)
        self.lease.stage("SEND", keys.call_unit(entry.id))
        return True

    async def take_back_slow_call(self, entry: Entry) -> bool:
        return bool(await self.lease.change("take_back", keys.call_unit(entry.id), int(not entry.write)))

    async def withdraw_pending(self, entry: Entry) -> Decision | None:
        if entry.may_have_happened or (entry.status == "pending" and entry.write):
            return None
        stands = await self.lease.change(
            "withdraw",
            entry.id,
            dumps({"verdict": "withdrawn", "by": self.request.user, "reason": self.request.job_id}),
            int(entry.approver == USER),
            keys.call_unit(entry.id) if entry.slow and entry.status != "pending" else "",
            int(not entry.write),
        )
        return Decision(**json.loads(stands)) if stands else None

    async def close_to_completion(self, entry: Entry) -> None:
        field = f"completed:{entry.id}"
        self.lease.stage("HSETNX", self._job, field, "{}")
        await self.sync()
        (stands,) = await self.lease.connection.run(replies_to(("HGET", self._job, field)))
        self.completions[entry.id] = json.loads(stands)

    async def read_queued(self) -> list[tuple[str, str]]:
        messages = await self.lease.change("read_on")
        self.has_unread = False
        return [(job.decode(), text.decode()) for job, text in messages]

    def end_hand_off(self, user: str, thread: str, ticket: str) -> None:
        self.lease.stage("END_HAND_OFF", keys.thread_id(user, thread), ticket)

    async def is_closed(self, tool: str) -> bool:
        (closed,) = await self.lease.connection.run(replies_to(("HVALS", keys.closed(self.request.user))))
        return tool.encode() in closed

    def record_late(self, entry: Entry, result: Any) -> None:
        task = asyncio.create_task(self.lease.connection.run(keep_late(entry.id, result)))
        _late_writes.add(task)
        task.add_done_callback(_late_writes.discard)

    async def seconds_until_probe(self, model: str, *, has_failed: bool) -> float:
        if model not in self._failing_models:
            return 0
        return int(await self.lease.change("model_outage", model, "may_ask", int(has_failed))) / 1000

    async def note_model_failed(self, model: str, retry_after: float) -> float:
        return int(await self.lease.change("model_outage", model, "failed", int(1000 * retry_after))) / 1000

    async def note_model_answered(self, model: str, *, has_waited: bool) -> None:
        if has_waited or model in self._failing_models:
            self._failing_models.discard(model)
            await self.lease.change("model_outage", model, "answered")

    def forget_answer(self, interrupt: str) -> None:
        self.lease.stage("HDEL", self._job, f"resume:{interrupt}", f"announced:{interrupt}")

    async def is_muted(self) -> bool:
        if self.muted:  # The last news may be a second old, and the person may have left since.
            await self.hear_news()
        return self.muted

    def emit(self, type: str, /, **data: Any) -> None:
        self.lease.stage("EMIT", self.thread_id, type, encode(data))
        self.lease.commit_soon()

    def note(self, **fields: str) -> None:
        for name, value in fields.items():
            if self.fields.get(name) != value:
                self.lease.stage_field(self._job, name, value.encode(errors="replace"))
        super().note(**fields)

    def start_step(self, kind: str, name: str, began: float, parent: int | None = None, **data: Any) -> int:
        number = super().start_step(kind, name, began, parent, **data)
        if kind in ("node", "interrupt"):  # They last, and a trace should show where a job is.
            self._store_step(number)
            self.lease.commit_soon()
        return number

    def end_step(self, number: int, **data: Any) -> None:
        super().end_step(number, **data)
        self._store_step(number)
        step = self.steps[number]
        if step["kind"] == "model" or "agent" in step["data"]:
            name, facts = step["name"], step["data"]
            self._tally.time(
                f"model {name} {'error' if 'error' in facts else 'ok'}", step["ended"] - step["began"]
            )
            for direction in ("input", "output"):
                self._tally[f"tokens {name} {direction}"] += facts.get(f"{direction}_tokens", 0)

    def _store_step(self, number: int) -> None:
        self.lease.stage_field(
            self._job, f"step:{number + 1}", encode_step(self.steps[number], self._created)
        )

    def _hear(self, news: str) -> None:
        self.muted, self.has_unread = news == "muted", news == "unread"
        if news not in ("", "muted", "unread"):
            self.halt(news)


def _state_in(thread: dict[str, str]) -> dict[str, Any]:
    return {key: json.loads(value) for key, value in prefixed(thread, "state:").items()}


def _store_sealed(lease: Lease, thread_key: str, placeholder: str, sealed: str) -> None:
    lease.stage("HSET", thread_key, FIELD + placeholder, sealed)
