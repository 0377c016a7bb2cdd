"""A worker's hold on a thread or a slow call. Every write checks it, in the same step, on Redis."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from deskhand.store.link import AsyncLink, Flow, replies_to
from deskhand.store.record import JobRecord, pairs
from deskhand.store.scripts import Command, script
from deskhand.store.vault import new_key

_GATHER_SECONDS = 0.02


class LeaseLost(Exception):
    """Another worker may have the unit now. Nothing more can be written."""


class Lease:
    def __init__(self, link: AsyncLink, unit: str, token: str, job_id: str) -> None:
        self.link, self.unit, self.token, self.job_id = link, unit, token, job_id
        self.on_news: Callable[[str], None] = lambda news: None
        self._staged: list[Command] = []
        self._batches = 0
        self._turn = asyncio.Lock()
        self._soon: asyncio.Task[None] | None = None
        self._lost = False

    def stage(self, *command: str | bytes | int | float) -> None:
        """Add a command to the next commit."""
        self._staged.append(command)

    async def commit(self) -> None:
        """Make all that is staged durable, in one step."""
        async with self._turn:
            staged, self._staged = self._staged, []
            if staged or self._lost:
                self._batches += 1
                words = (word for command in staged for word in (len(command), *command))
                self.heard(await self._fenced("write", self._batches, *words))

    def commit_soon(self) -> None:
        """For events: they wait a moment, because most can share a sync to disk with the next checkpoint."""
        if self._soon is None:
            self._soon = asyncio.create_task(self._commit_later())

    async def change(self, name: str, *arguments: str | bytes | int) -> Any:
        """Commit, then run one of the scripts that need the lease."""
        await self.commit()
        return await self._fenced(name, *arguments)

    def heard(self, news: bytes) -> None:
        if news:
            self.on_news(news.decode())

    async def _fenced(self, name: str, *arguments: str | bytes | int | float) -> Any:
        if self._lost:
            raise LeaseLost(self.unit)
        reply = None
        try:
            (reply,) = await self.link.run(
                replies_to(script(name, self.unit, self.token, self.job_id, *arguments))
            )
        finally:
            # After a batch that may not have been stored, a later one would leave a gap.
            self._lost |= reply is None
        if reply is None:
            raise LeaseLost(self.unit)
        return reply

    async def _commit_later(self) -> None:
        await asyncio.sleep(_GATHER_SECONDS)
        self._soon = None
        with contextlib.suppress(Exception):  # The next commit raises it.
            await self.commit()


class Suspect(Exception):
    """The unit has crashed more often than the claim allows."""


@dataclass(frozen=True)
class Claim:
    lease: Lease
    job: JobRecord
    thread: dict[str, str]
    crashes: int
    """How many workers have died or stalled while they held this unit."""
    resumed: bool
    vault_key: bytes


async def claim(link: AsyncLink, unit: str, most_crashes: int) -> Claim | None:
    """Take the unit, unless it is done or another worker holds it."""
    token = uuid4().hex
    (reply,) = await link.run(replies_to(script("claim", unit, token, most_crashes, new_key())))
    if reply is None:
        return None
    if reply == 0:
        raise Suspect(unit)
    job_id, crashes, resumed, job, thread, vault_key = reply
    lease = Lease(link, unit, token, job_id.decode())
    return Claim(lease, JobRecord(lease.job_id, job), pairs(thread), crashes, bool(resumed), vault_key)


def renew(worker: str, room: Sequence[str], leases: Sequence[Lease]) -> Flow[list[Lease]]:
    """Extend the leases, and return those that are lost."""
    held = (part for each in leases for part in (each.unit, each.token, each.job_id))
    (replies,) = yield [script("renew", worker, " ".join(room), *held)]
    for lease, reply in zip(leases, replies, strict=True):
        lease.heard(reply or b"")
    return [lease for lease, reply in zip(leases, replies, strict=True) if reply is None]
