"""Waiting for a model whose provider fails: together with the other jobs, and holding no worker."""

import asyncio
import random
import time
from typing import NoReturn

from deskhand.llm.faults import TransientModelError
from deskhand.settings import settings
from deskhand.toolcalls.node_calls import pause
from deskhand.toolcalls.outages import pause_after
from deskhand.toolcalls.run import Run

DRY_RUN_RETRIES = 5
_LONGEST_DRY_WAIT = 900


class GaveUp(Exception):
    """The job has waited for as long as it may."""


async def wait_for_turn(run: Run, model: str) -> None:
    """While the provider is down, only a few jobs try it. The others pause."""
    if (asked_for := float(run.fields.get("not_before", 0)) - time.time()) > 0:  # Woken by another's answer.
        _pause(run, model, asked_for, at_least=asked_for)
    if seconds := await run.seconds_until_probe(model, has_failed=bool(_retries(run))):
        _pause(run, model, seconds * random.uniform(1, 2), at_least=0)


async def wait_to_retry(run: Run, model: str, fault: TransientModelError) -> None:
    retries = _retries(run)
    run.note(retries=str(retries + 1))
    if run.can_wait:
        run.note(not_before=str(time.time() + fault.after))
        shared = await run.note_model_failed(model, fault.after) * random.uniform(1, 2)
        _pause(run, model, max(shared, pause_after(2.0 ** min(retries, 10))), at_least=fault.after)
    if retries >= DRY_RUN_RETRIES or fault.after > _LONGEST_DRY_WAIT:
        raise GaveUp
    await asyncio.sleep(max(fault.after, pause_after(2.0**retries)))


async def note_answer(run: Run, model: str) -> None:
    has_waited = bool(run.fields.get("delayed_since"))
    if has_waited or _retries(run):
        run.note(retries="0", delayed_since="")
    await run.note_model_answered(model, has_waited=has_waited)


def _pause(run: Run, model: str, seconds: float, *, at_least: float) -> NoReturn:
    now = time.time()
    if not run.fields.get("delayed_since"):
        run.note(delayed_since=str(now))
        run.emit("delayed", reason="model", name=model)
    left = float(run.fields["delayed_since"]) + settings().outage_seconds - now
    if left <= at_least:
        raise GaveUp
    run.wake_within(min(max(seconds, at_least), left))
    raise pause(run, {"waits_for": model})


def _retries(run: Run) -> int:
    """How often in a row the model has failed for this job."""
    return int(run.fields.get("retries", 0))
