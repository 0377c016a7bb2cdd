"""A job's run on a worker: all that the call path records goes to Redis, through the lease."""

import asyncio
import dataclasses
import json
import time
from collections.abc import Mapping
from typing import Any

from deskhand.codec import dumps, encode
from deskhand.engine import keys, stats
from deskhand.engine.connection import replies_to
from deskhand.engine.lease import Claim
from deskhand.engine.record import encode_entry, encode_step, prefixed
from deskhand.engine.scripts import script
from deskhand.engine.vaults import FIELD
from deskhand.privacy.vault import Vault
from deskhand.results import Message
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.run import CRASHED, Run

_late_writes: set[asyncio.Task[Any]] = set()


class LeasedRun(Run):
    scratch = False

    def __init__(self, claim: Claim, roles: frozenset[str]) -> None:
        job = claim.job
        vault = Vault(job.request.user, claim.vault_key, prefixed(claim.thread, FIELD), self._store_sealed)
        super().__init__(dataclasses.replace(job.request, roles=roles), vault)
        self.retries = int(job.row.get("retries", 0))
        self.entries, self.decisions, self.notes = job.entries, job.decisions, job.notes
        self.state = {key: json.loads(value) for key, value in prefixed(claim.thread, "state:").items()}
        self.lease, self.thread_id = claim.lease, job.thread_id
        self._job, self._thread = keys.job(job.request.job_id), keys.thread(job.thread_id)
        self._created, self.steps = int(job.row["created"]), job.steps()
        asides = (claim.thread[f"aside:{number + 1}"] for number in range(int(job.row.get("asides", 0))))
        self.asides = [Message(role, text, id) for role, id, text in map(json.loads, asides)]
        self.muted, self.history, self._tally = "muted" in job.row, claim.history, stats.Tally()
        self.lease.on_news = self._hear
        if stop := job.row.get("stop"):
            self.halt(stop)

    def give_up(self) -> None:
        """Stop the whole job, also when this run is only one of its slow calls."""
        self.halt(CRASHED)
        self.lease.stage("HSETNX", self._job, "stop", CRASHED)

    def record(self, entry: Entry) -> None:
        super().record(entry)
        self.lease.stage_field(self._job, f"call:{entry.id}", encode_entry(entry))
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

    async def sync(self) -> None:
        await self.lease.commit()

    async def is_muted(self) -> bool:
        if self.muted:  # The last word may be a second old, and the person may have left since.
            self.lease.stage("TIME")
            await self.sync()
        return self.muted

    def emit(self, type: str, **data: Any) -> None:
        self.lease.stage("EMIT", self.thread_id, type, encode(data))
        self.lease.commit_soon()

    def note(self, **fields: str) -> None:
        for name, value in fields.items():
            self.lease.stage_field(self._job, name, value)

    def trace(self, kind: str, name: str, began: float, **data: Any) -> None:
        super().trace(kind, name, began, **data)
        self.lease.stage_field(
            self._job, f"step:{len(self.steps)}", encode_step(self.steps[-1], self._created)
        )
        if "agent" in data:
            outcome = "error" if "error" in data else "ok"
            self._tally.time(f"model {name} {outcome}", time.time() - began)
            for direction in ("input", "output"):
                self._tally[f"tokens {name} {direction}"] += data.get(f"{direction}_tokens", 0)

    async def let_go(self, how: str, *arguments: str | bytes | int) -> None:
        """End this run with the script `finish`, `pause` or `hand_back`."""
        for command in self._tally.commands():
            self.lease.stage(*command)
        await self.lease.change(how, *arguments)

    def note_retries(self, retries: int) -> None:
        if retries != self.retries:
            self.lease.stage_field(self._job, "retries", retries)
        super().note_retries(retries)

    def send_away(self, entry: Entry) -> bool:
        entry.status, entry.slow = "sent", True
        self.record(entry)
        self.lease.stage("SEND", keys.call_unit(entry.id))
        return True

    async def take_back(self, entry: Entry) -> bool:
        return bool(await self.lease.change("take_back", keys.call_unit(entry.id), int(not entry.write)))

    async def is_closed(self, tool: str) -> bool:
        (closed,) = await self.lease.connection.run(replies_to(("HVALS", keys.closed(self.request.user))))
        return tool.encode() in closed

    def record_late(self, entry: Entry, result: Any) -> None:
        task = asyncio.create_task(
            self.lease.connection.run(replies_to(script("late", entry.id, dumps(result))))
        )
        _late_writes.add(task)
        task.add_done_callback(_late_writes.discard)

    def _hear(self, news: str) -> None:
        self.muted = news == "muted"
        if news and not self.muted:
            self.halt(news)

    def _store_sealed(self, placeholder: str, sealed: str) -> None:
        self.lease.stage("HSET", self._thread, FIELD + placeholder, sealed)
