"""Starting the jobs of the schedules that are due."""

from typing import Any
from uuid import uuid4

from deskhand.engine import assistants, fleet
from deskhand.engine.connection import Flow
from deskhand.engine.queue import enqueue
from deskhand.engine.schedules.stored import Definition, Stored, read
from deskhand.engine.schedules.times import next_time
from deskhand.engine.scripts import script
from deskhand.engine.vaults import hidden
from deskhand.errors import Busy, Conflict, DeskhandError, Forbidden, Unavailable
from deskhand.toolcalls.ledger import DESK_GRAPH, EVERY_ROLE

_TAKEN_MS = 5000
"""If the worker that took a schedule dies, another gets it after this long."""
_RETRY_MS = 60_000
_LATE_MS = 60_000
"""A schedule's last firing may be this long past its end."""


def take_due(most: int) -> Flow[tuple[int, list[Stored]]]:
    """Return Redis's time in ms, and schedules that are due. For a few seconds no other worker gets them."""
    ((now, *ids),) = yield [script("take_schedules", most, _TAKEN_MS)]
    found = yield from read([id.decode() for id in ids])
    # One may have been fired or changed between the two steps.
    return now, [each for each in found if each.definition.enabled and 0 < int(each.row["next"] or 0) <= now]


def fire(schedule: Stored, now: int) -> Flow[str | None]:
    """Start one job, however many firings were missed. Return why it was refused, if it was."""
    definition, turn = schedule.definition, schedule.row["turn"]
    due = next_time(definition.cron, definition.timezone, now)
    if definition.until is not None and now > definition.until + _LATE_MS:
        error = "It ended before a worker could fire it."
    else:
        try:
            yield from _check_admitted(definition)
            job = yield from _job_of(schedule)
            yield from enqueue(**job, firing=(schedule.id, turn, _within(definition, due)))
            return None
        except DeskhandError as refusal:
            error = str(refusal)
            if isinstance(refusal, Busy | Unavailable):  # It will pass, and the next firing may be far off.
                due = min(now + _RETRY_MS, due or now + _RETRY_MS)
    (is_recorded,) = yield [script("skip_firing", schedule.id, turn, _within(definition, due), error)]
    return error if is_recorded else None


def _job_of(schedule: Stored) -> Flow[dict[str, Any]]:
    """Return the arguments for `enqueue`. A cron runs its assistant as that is now."""
    job = schedule.definition.job
    request: dict[str, Any] = schedule.definition.request | {"schedule": schedule.id}
    if not (assistant_id := schedule.definition.assistant_id):
        return job | {"request": request}
    assistant = yield from assistants.find(assistant_id)
    if assistant.graph_id != request["graph"]:
        raise Conflict("Its assistant now runs another graph; update the cron's `input`, or delete it.")
    settings, sealed = assistant.settings, list[str]()
    if assistant.graph_id == DESK_GRAPH:
        settings, sealed = yield from hidden(request["user"], settings)
    if context := settings | request.get("context", {}):
        request["context"] = context
    thread = job["thread"] or str(uuid4())
    return job | {"request": assistant.added_to(request), "thread": thread, "sealed": job["sealed"] + sealed}


def _within(definition: Definition, due: int | None) -> int | str:
    """Return the time as the scripts take it: empty if the schedule has ended by then."""
    return "" if due is None or (definition.until is not None and due > definition.until) else due


def _check_admitted(definition: Definition) -> Flow[None]:
    """A deploy may have closed the graph to the key since the schedule was made."""
    graph, roles = definition.request["graph"], definition.owner.roles
    if roles is None or graph == DESK_GRAPH or EVERY_ROLE in roles:
        return
    listed = (yield from fleet.graphs()).get(graph, {}).get("roles", [])
    if set(roles).isdisjoint(listed):
        raise Forbidden(f"The graph {graph!r} is no longer open to the key that made this schedule.")
