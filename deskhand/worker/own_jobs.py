"""The engine's own jobs, which run no graph: forgetting a user, merging a guest, and resolving a hand-off's ticket."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

from deskhand.engine import keys
from deskhand.engine.archive import merging, removing, saving
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.lease import Lease, LeaseLost
from deskhand.engine.leased_run import LeasedRun
from deskhand.engine.record import pairs
from deskhand.errors import Busy, DeskhandError
from deskhand.records.drivers import is_outage, reason
from deskhand.records.forgetting import forget
from deskhand.records.tickets import resolve_hand_off
from deskhand.settings import settings
from deskhand.toolcalls.outages import pause_after

log = logging.getLogger("deskhand.worker")


@dataclass
class _Met:
    threads: int = 0
    has_open_jobs: bool = False


async def run_forgetting(run: LeasedRun, user: str, redis: Connection) -> None:
    """Their jobs must end first: a write that is under way could leave a new record behind."""
    await _change_records(run, _forget_with_guests(run.lease, user, redis))


async def run_merging(run: LeasedRun, names: dict[str, str], redis: Connection) -> None:
    await _change_records(run, asyncio.to_thread(merging.merge, redis, **names))


async def _change_records(run: LeasedRun, change: Awaitable[bool]) -> None:
    """`change` returns False if it must wait for other jobs, and be tried again."""
    status, error = "done", ""
    try:
        if not await change:
            tenth_of_its_age_ms = int(100 * _age(run))
            await run.lease.change("pause", min(max(tenth_of_its_age_ms, 100), 2000), "", 0)
            return
    except LeaseLost:
        raise
    except Exception as fault:
        is_passing = isinstance(fault, Busy) or is_outage(fault)
        if is_passing and _age(run) < settings().outage_seconds and not run.stop:
            log.warning("Job %s waits: %s", run.lease.job_id, reason(fault))
            return await back_off(run)
        status, error = "failed", str(fault)
        if not isinstance(fault, DeskhandError):
            log.exception("Job %s could not change the records", run.lease.job_id)
            error = "The records could not be changed; see the worker's log, and try again."
    await run.let_go("finish", status, "", error, "")


async def _forget_with_guests(lease: Lease, user: str, redis: Connection) -> bool:
    """The guests go first, so that a merge which is under way has nothing left to bring."""
    (guests,) = await lease.connection.run(replies_to(("HGETALL", keys.guests_of(user))))
    for guest, stage in pairs(guests).items():
        if stage == "moved":
            await _go_through(lease, keys.user_id(guest), "revoke")
        elif not await _forget(lease, guest, redis):
            return False
    return await _forget(lease, user, redis)


async def _forget(lease: Lease, user: str, redis: Connection) -> bool:
    """Return False while any of their jobs is still open."""
    user_id = keys.user_id(user)
    if (await _go_through(lease, user_id, "cancel")).has_open_jobs:
        return False
    (live,) = await lease.connection.run(replies_to(("SMEMBERS", keys.threads_of(user))))
    # So that the audit trail has their last writes.
    await asyncio.to_thread(saving.save_all, redis, thread_ids=[id.decode() for id in live])
    if (await _go_through(lease, user_id, "delete")).has_open_jobs:
        return False
    await asyncio.to_thread(removing.forget, redis, user)
    if (await _go_through(lease, user_id, "cancel")).threads:  # One has come back from the archive meanwhile.
        return False
    await asyncio.to_thread(forget, user)
    await _go_through(lease, user_id, "revoke")
    return True


async def back_off(run: LeasedRun) -> None:
    """Let the job try again later. The longer it has waited, the longer it pauses."""
    await run.let_go("pause", int(1000 * pause_after(_age(run))), "", 0)


def _age(run: LeasedRun) -> float:
    return time.time() - int(run.fields["created"]) / 1000


async def _go_through(lease: Lease, user_id: str, step: str) -> _Met:
    """Take one step of `forget.lua` to its end."""
    cursor, is_through, met = 0, False, _Met()
    while not is_through:
        cursor, is_through, has_open_jobs, threads = await lease.change("forget", user_id, step, cursor)
        met.has_open_jobs |= bool(has_open_jobs)
        met.threads += threads
    return met


async def run_resolving(run: LeasedRun, hand_off: dict[str, Any]) -> None:
    try:
        await asyncio.to_thread(resolve_hand_off, **hand_off)
    except Exception:
        log.exception(
            "Job %s could not resolve ticket %s, and will try again", run.request.job_id, hand_off["ticket"]
        )
        if not run.stop:
            return await back_off(run)
    await run.let_go("finish", "cancelled" if run.stop else "done", "", "", "")
