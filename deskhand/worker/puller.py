"""Claiming work whenever a worker has room for it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from deskhand.engine.connection import AsyncConnection
from deskhand.engine.lease import Claim, claim
from deskhand.worker.slots import Slots

log = logging.getLogger("deskhand.worker")

_LAST_CLAIM_SECONDS = 5
"""How long a worker that is stopping waits for a claim's reply. Redis may be away."""


class Puller:
    """One claim is under way at a time. Every method belongs to the engine's event loop."""

    def __init__(
        self,
        connection: AsyncConnection,
        worker: str,
        version: str,
        slots: Slots,
        run: Callable[[Claim], Coroutine[Any, Any, None]],
    ) -> None:
        self._connection, self._worker, self._version = connection, worker, version
        self._slots, self._run = slots, run
        self._due = asyncio.Event()
        self._woken: dict[str, int] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._pulling: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._pulling = asyncio.create_task(self._keep_pulling())
        self.look()

    def look(self) -> None:
        """Look for work, as soon as the claim that is under way has ended."""
        self._due.set()

    def wake(self, queue: str, passes: int) -> None:
        self._woken[queue] = min(passes, self._woken.get(queue, passes))
        self.look()

    async def drain(self) -> None:
        """Take no more, and finish what is held."""
        self._slots.is_closed = True
        self.look()
        if self._pulling:
            await asyncio.wait([self._pulling], timeout=_LAST_CLAIM_SECONDS)
            self._pulling.cancel()
        if self._running:
            await asyncio.wait(self._running)

    async def _keep_pulling(self) -> None:
        while not self._slots.is_closed:
            await self._due.wait()
            self._due.clear()
            try:
                await self._pull()
            except Exception:
                log.exception("Could not claim work; this worker tries again within a second")

    async def _pull(self) -> None:
        woken, self._woken = self._woken, {}
        room = self._slots.room(woken)
        if not (room.free or woken):  # With no room, a claim still passes the wake-up on.
            return
        claims, has_more = await claim(self._connection, self._worker, self._version, room)
        for claimed in claims:
            self._slots.occupy(claimed.line)
            task = asyncio.create_task(self._hold(claimed))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
        if has_more:
            self.look()

    async def _hold(self, claimed: Claim) -> None:
        try:
            await self._run(claimed)
        except Exception:
            log.exception("The work on %s failed, and will be sent again", claimed.lease.unit)
        finally:
            self._slots.release(claimed.line)
            self.look()
