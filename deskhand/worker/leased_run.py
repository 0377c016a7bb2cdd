"""A job's run on a worker: all that the call path records goes to Redis, through the lease."""

import asyncio
import dataclasses
import json
import time
from collections.abc import Mapping
from typing import Any

from deskhand.codec import dumps
from deskhand.ledger import Entry
from deskhand.store import keys
from deskhand.store.lease import Claim
from deskhand.store.link import replies_to
from deskhand.store.record import encode_entry, prefixed
from deskhand.store.scripts import script
from deskhand.store.vault import FIELD, Vault
from deskhand.tooling.run import CRASHED, Run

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
        self.lease.on_stop = self.halt
        if stop := job.row.get("stop"):
            self.halt(stop)

    def give_up(self) -> None:
        """Stop the whole job, also when this run is only one of its slow calls."""
        self.halt(CRASHED)
        self.lease.stage("HSETNX", self._job, "stop", CRASHED)

    def record(self, entry: Entry) -> None:
        super().record(entry)
        self.lease.stage("HSET", self._job, f"call:{entry.id}", encode_entry(entry))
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

    def emit(self, type: str, **data: Any) -> None:
        events = keys.thread(self.thread_id, "events")
        self.lease.stage("XADD", events, "*", "job", self.request.job_id, "type", type, "data", dumps(data))
        self.lease.commit_soon()

    def note_agent(self, agent: str, model: str) -> None:
        self.lease.stage("HSET", self._job, "agent", agent, "model", model)

    def count(self, **usage: int) -> None:
        for name, amount in usage.items():
            self.lease.stage("HINCRBY", self._job, f"usage:{name}", amount)

    def note_retries(self, retries: int) -> None:
        if retries != self.retries:
            self.lease.stage("HSET", self._job, "retries", retries)
        super().note_retries(retries)

    def send_away(self, entry: Entry) -> bool:
        entry.status, entry.slow = "sent", True
        self.record(entry)
        self.lease.stage("SEND", keys.call_unit(entry.id))
        return True

    async def take_back(self, entry: Entry) -> bool:
        return bool(await self.lease.change("take_back", keys.call_unit(entry.id), int(not entry.write)))

    async def is_closed(self, tool: str) -> bool:
        (closed,) = await self.lease.link.run(replies_to(("HVALS", keys.closed(self.request.user))))
        return tool.encode() in closed

    def record_late(self, entry: Entry, result: Any) -> None:
        task = asyncio.create_task(self.lease.link.run(replies_to(script("late", entry.id, dumps(result)))))
        _late_writes.add(task)
        task.add_done_callback(_late_writes.discard)

    def _store_sealed(self, placeholder: str, sealed: str) -> None:
        self.lease.stage("HSET", self._thread, FIELD + placeholder, sealed)
