"""A worker's hold on a thread or a slow call. Every write checks it, in the same step, on Redis."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import uuid4

from deskhand.codec import dumps
from deskhand.engine.connection import AsyncConnection, Flow, replies_to
from deskhand.engine.record import JobRecord, pairs
from deskhand.engine.scripts import Command, script
from deskhand.privacy.vault import new_key

log = logging.getLogger("deskhand.worker")

MOST_CLAIMED = 16
"""Units in one claim."""
_GATHER_SECONDS = 0.02
_LETTING_GO = ("finish", "pause", "hand_back", "pass_on")


class LeaseLost(Exception):
    """Another worker may have the unit now. Nothing more can be written."""


class Lease:
    def __init__(self, connection: AsyncConnection, unit: str, token: str, job_id: str) -> None:
        self.connection, self.unit, self.token, self.job_id = connection, unit, token, job_id
        self.on_news: Callable[[str], None] = lambda news: None
        self.sources: list[Callable[[], Sequence[Command]]] = []
        """Each commit also stores what these have queued."""
        self._staged: list[Command] = []
        self._fields: dict[str, dict[str, str | bytes | int]] = {}
        self._batches = 0
        self._turn = asyncio.Lock()
        self._soon: asyncio.TimerHandle | None = None
        self._background: set[asyncio.Task[None]] = set()
        self._lost = False
        self.is_ending = False
        """Whether it is being let go, so that a renewal may well find it gone."""

    def stage(self, *command: str | bytes | int | float) -> None:
        """Add a command to the next commit."""
        self._staged.append(command)

    def stage_field(self, key: str, field: str, value: str | bytes | int) -> None:
        """Set a hash's field in the next commit. Those of one hash go as one command."""
        self._fields.setdefault(key, {})[field] = value

    @property
    def has_staged(self) -> bool:
        """Whether anything that was staged is not yet known to be stored."""
        return bool(self._staged or self._fields) or self._turn.locked()

    async def commit(self) -> None:
        """Make all that is staged durable, in one step."""
        async with self._turn:
            if batch := self._batch():
                self.heard(await self._fenced(batch))

    def commit_soon(self) -> None:
        """For events: they wait a moment, because most can share a sync to disk with the next checkpoint."""
        if self._soon is None:
            self._soon = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.commit_now)

    def commit_now(self) -> None:
        """Commit in the background. If that fails, the next commit raises."""
        task = asyncio.create_task(self.commit())
        self._background.add(task)
        task.add_done_callback(self._forget)

    async def change(self, name: str, *arguments: str | bytes | int) -> Any:
        """Commit, then run one of the scripts that need the lease."""
        self.is_ending |= name in _LETTING_GO
        async with self._turn:
            batch = self._batch()
            token = f"{self.token}/{self._batches}" if batch else self.token
            return await self._fenced([*batch, script(name, self.unit, token, self.job_id, *arguments)])

    def heard(self, news: bytes) -> None:
        self.on_news(news.decode())

    def close(self) -> None:
        """Drop the callbacks. They refer back to the run, which is then freed at once."""
        self.on_news, self.sources = lambda news: None, []

    def _batch(self) -> list[Command]:
        if self._soon:
            self._soon.cancel()
            self._soon = None
        staged, fields, self._staged, self._fields = self._staged, self._fields, [], {}
        staged += (command for source in self.sources for command in source())
        words: list[Any] = []
        for key, values in fields.items():
            pairs = [part for pair in values.items() for part in pair]
            # Lua can pass only some thousands of words to a command.
            staged += (("HSET", key, *pairs[at : at + 1000]) for at in range(0, len(pairs), 1000))
        for command in staged:
            words += (len(command), *command)
        if staged:
            self._batches += 1
        return [self._script("write", self._batches, *words)] if staged or self._lost else []

    def _script(self, name: str, *arguments: str | bytes | int | float) -> Command:
        return script(name, self.unit, self.token, self.job_id, *arguments)

    async def _fenced(self, batch: list[Command]) -> Any:
        if self._lost:
            raise LeaseLost(self.unit)
        reply = None
        try:
            *_, reply = await self.connection.run(replies_to(*batch))
        finally:
            # After a batch that may not have been stored, a later one would leave a gap.
            self._lost |= reply is None
        if reply is None:
            raise LeaseLost(self.unit)
        return reply

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        if not task.cancelled() and not isinstance(error := task.exception(), LeaseLost | None):
            log.error("A commit of job %s failed", self.job_id, exc_info=error)


class Line(NamedTuple):
    """Where a unit stood: with the others of its queue, priority and user. See `lua/_queue.lua`."""

    name: str
    queue: str
    priority: str
    """`suspect` for a unit that has crashed twice or more."""


@dataclass(frozen=True)
class QueueRoom:
    """How many more units of one queue a worker would take."""

    name: str
    free: int
    bulk: int
    """After this many of any kind, it takes no bulk unit."""
    low: int
    """Of low priority, even so."""
    suspects: int
    woken: int | None
    """If a wake-up has come, how often it was passed on."""


@dataclass(frozen=True)
class Room:
    """The same for all queues together."""

    free: int
    bulk: int
    queues: list[QueueRoom]
    lines: list[str]
    """Those of which it holds a unit, so that another would be bulk. They matter only once `bulk` runs out."""


@dataclass(frozen=True)
class Claim:
    lease: Lease
    line: Line
    job: JobRecord
    thread: dict[str, str]
    crashes: int
    """How many workers have died or stalled while they held this unit."""
    resumed: bool
    vault_key: bytes
    has_checkpoints: bool
    failing_models: list[str]


async def claim(
    connection: AsyncConnection, worker: str, version: str, room: Room
) -> tuple[list[Claim], bool]:
    """Take the units whose turn it is. Also return whether more may be had at once."""
    token, wanted = uuid4().hex, dumps(vars(room) | {"queues": [vars(each) for each in room.queues]})
    ((has_more, vault_key, failing, *units),) = await connection.run(
        replies_to(script("claim", worker, version, token, new_key(), MOST_CLAIMED, wanted))
    )
    claims, models = [], [each.decode() for each in failing]
    for unit, line, job_id, crashes, resumed, job, thread, has_checkpoints in units:
        lease = Lease(connection, unit.decode(), token, job_id.decode())
        try:
            record, fields = JobRecord(lease.job_id, job), pairs(thread)
        except Exception:  # The others of this claim are not to blame.
            log.exception("Job %s cannot be read, and will be sent again", lease.job_id)
            continue
        queue, priority, _ = line.decode().split(":", 2)
        stood = Line(line.decode(), queue, priority)
        claims.append(
            Claim(
                lease, stood, record, fields, crashes, bool(resumed), vault_key, bool(has_checkpoints), models
            )
        )
    return claims, bool(has_more)


def renew(
    worker: str, version: str, room: Sequence[str], leases: Sequence[Lease]
) -> Flow[tuple[dict[Lease, bytes | None], bytes]]:
    """Extend the leases. Return each one's news, or None if it is lost, and a mark of which versions are at work."""
    held = (part for each in leases for part in (each.unit, each.token, each.job_id))
    ((roster, *replies),) = yield [script("renew", worker, version, " ".join(room), *held)]
    return dict(zip(leases, replies, strict=True)), roster
