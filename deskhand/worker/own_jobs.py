"""The engine's own jobs, which run no graph: forgetting a user, and resolving a hand-off's ticket."""

import asyncio
import logging
import time
from typing import Any

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.lease import Lease
from deskhand.engine.leased_run import LeasedRun
from deskhand.errors import Busy, Unavailable
from deskhand.records.forgetting import forget
from deskhand.records.tickets import resolve_hand_off
from deskhand.settings import settings
from deskhand.toolcalls.outages import pause_after

log = logging.getLogger("deskhand.worker")

_RETRY_MS = 5000


async def run_forgetting(run: LeasedRun, user: str) -> None:
    """Their jobs must end first: a write that is under way could leave a new record behind."""
    lease, user_id = run.lease, keys.user_id(user)
    status, error = "done", ""
    still_open = await _go_through(lease, user_id, "cancel")
    if not still_open:
        try:
            await asyncio.to_thread(forget, user)
        except (Unavailable, Busy) as fault:
            if _age(run) < settings().outage_seconds and not run.stop:
                log.warning("Job %s waits: %s", lease.job_id, fault)
                return await back_off(run)
            status, error = "failed", str(fault)
        except Exception:
            log.exception("Job %s could not change the records", lease.job_id)
            status, error = "failed", "The records could not be changed; see the worker's log, and try again."
        else:
            still_open = await _go_through(lease, user_id, "delete")
            if not still_open:
                await _go_through(lease, user_id, "revoke")
    if still_open:
        await lease.change("pause", 100, "", 0)
    else:
        await _finish_own_job(run, status, error)


async def back_off(run: LeasedRun) -> None:
    """Let the job try again later. The longer it has waited, the longer it pauses."""
    await run.let_go("pause", int(1000 * pause_after(_age(run))), "", 0)


def _age(run: LeasedRun) -> float:
    return time.time() - int(run.fields["created"]) / 1000


async def _go_through(lease: Lease, user_id: str, step: str) -> bool:
    """Take one step of `forget.lua` to its end. Return whether any of the user's jobs is still open."""
    cursor, still_open, is_through = 0, False, False
    while not is_through:
        cursor, is_through, has_open = await lease.change("forget", user_id, step, cursor)
        still_open |= bool(has_open)
    return still_open


async def run_resolving(run: LeasedRun, hand_off: dict[str, Any]) -> None:
    try:
        await asyncio.to_thread(resolve_hand_off, **hand_off)
    except Exception:
        log.exception(
            "Job %s could not resolve ticket %s, and will try again", run.request.job_id, hand_off["ticket"]
        )
        if not run.stop:
            await run.lease.change("pause", _RETRY_MS, "", 0)
            return
    await _finish_own_job(run, "cancelled" if run.stop else "done", "")


async def _finish_own_job(run: LeasedRun, status: str, error: str) -> None:
    without_name = {"user": run.request.user, "roles": [], "graph": ""}
    run.lease.stage("HSET", keys.job(run.request.job_id), "request", dumps(without_name))
    await run.lease.change("finish", status, "", error, "")
