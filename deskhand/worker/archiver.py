"""A worker's part in keeping the archive, on a thread of its own, so that no job waits for SQL."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from deskhand.engine import keys
from deskhand.engine.address import redis_url
from deskhand.engine.archive import evicting, removing, saving
from deskhand.engine.archive.reconciling import reconcile
from deskhand.engine.archive.requests import unpersisted
from deskhand.engine.archive.restoring import restore
from deskhand.engine.archive.server import ArchiveServer
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.lease import Claim
from deskhand.engine.record import pairs
from deskhand.errors import DeskhandError
from deskhand.records import drivers
from deskhand.toolcalls.outages import pause_after

log = logging.getLogger("deskhand.archive")

_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 5
_EXPIRE_EVERY_SECONDS = 60
_STOP_SECONDS = 3


class Archiver:
    def __init__(self, setting: Callable[[str], float]) -> None:
        """`setting` gives the value on which the workers agree."""
        self._setting, self.redis = setting, Connection(redis_url())
        self._stack, self._stopping = ExitStack(), threading.Event()
        self._thread = threading.Thread(target=self._keep_archiving, name="deskhand-archiver", daemon=True)
        self._expiring: Iterator[bool] | None = None
        self._expired_at = -math.inf

    def start(self, more_answers: Mapping[str, Callable[..., Any]]) -> None:
        """Call it before the worker takes any job."""
        reconcile(self.redis)
        self._stack.enter_context(ArchiveServer(more_answers))
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)
        self._stack.close()

    async def with_history(self, claim: Claim) -> Claim | None:
        """Bring back the thread of a job that was accepted while it was archived. If SQL is away, let the job wait."""
        lease, thread_id = claim.lease, claim.job.thread_id
        try:
            await asyncio.to_thread(restore, self.redis, thread_id)
        except Exception as error:
            if not _is_outage(error):
                raise
            if claim.job.row.get("stop") == "cancelled":
                await lease.change("finish", "cancelled", "", "", "")
            else:
                log.warning("Job %s waits for its thread: %s", lease.job_id, drivers.reason(error))
                waited = time.time() - int(claim.job.row["created"]) / 1000
                await lease.change("pause", int(1000 * pause_after(waited)), "", 0)
            return None
        fields, has_checkpoints = await lease.connection.run(
            replies_to(("HGETALL", keys.thread(thread_id)), ("EXISTS", keys.thread(thread_id, "checkpoints")))
        )
        return replace(claim, thread=pairs(fields), has_checkpoints=bool(has_checkpoints))

    def _keep_archiving(self) -> None:
        pause = _PAUSE_SECONDS
        while not self._stopping.wait(pause):
            try:
                pause = 0 if self._archive() else _PAUSE_SECONDS
            except Exception as error:
                log.error("Archiving waits: %s", drivers.reason(error), exc_info=not _is_outage(error))
                with suppress(DeskhandError):
                    self.redis.run(replies_to(unpersisted(("SET", keys.ARCHIVING_FAILS, 1, "EX", 15))), 0)
                pause = min(2 * max(pause, _PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        try:
            saving.save_all(self.redis, seconds=_STOP_SECONDS / 2)
        except Exception as error:
            log.warning("The next worker will save the last jobs: %s", drivers.reason(error))

    def _archive(self) -> bool:
        """Do a batch of each kind. Return whether more is due."""
        retention = 86400 * self._setting("retention_days")
        more_to_save = saving.save_due(self.redis)
        evicted = evicting.evict_due(self.redis, self._setting("archive_seconds"), retention)
        if evicted.any_expired:
            self._expired_at = -math.inf
        return self._expire(retention) or more_to_save or evicted.is_more_due

    def _expire(self, retention: float) -> bool:
        now = time.monotonic()
        if self._expiring is None and now > self._expired_at + min(_EXPIRE_EVERY_SECONDS, retention / 4):
            self._expiring, self._expired_at = removing.expire(self.redis, retention), now
        if self._expiring and not next(self._expiring, False):
            self._expiring = None
        return self._expiring is not None


def _is_outage(error: Exception) -> bool:
    return isinstance(error, DeskhandError) or drivers.is_outage(error)
