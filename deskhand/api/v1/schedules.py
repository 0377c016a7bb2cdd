"""Routes: schedules."""

from collections.abc import Callable
from dataclasses import replace

from fastapi import Response

from deskhand.api import routing
from deskhand.api.caller import Caller, Calling
from deskhand.api.replies import as_json
from deskhand.api.v1.jobs import permitted, quota_for
from deskhand.api.v1.shapes import Limit, Offset, Scheduling, Submission
from deskhand.client import schedules
from deskhand.engine.checks import name
from deskhand.engine.schedules import stored
from deskhand.engine.schedules.stored import Owner, Stored
from deskhand.errors import Forbidden
from deskhand.results import Schedule

router = routing.router("Schedules")


@router.post("/schedules", status_code=201, response_model=Schedule)
async def add_schedule(body: Scheduling, caller: Calling) -> Response:
    """Submit a job whenever `cron` says, as this key could now. It stops when the key is revoked."""
    await caller.require_graph(name("graph", body.graph))
    job = {option: value for option, value in body.given.items() if option not in ("cron", "timezone")}
    draft = permitted(Submission(**job), caller)
    adding = schedules.add(
        body.cron, body.timezone, draft, owner_of(caller), quota_for(caller, draft.request["user"])
    )
    return as_json((await caller.run(adding)).shown(), 201)


@router.get("/schedules", response_model=list[Schedule])
async def list_schedules(
    caller: Calling, user: str | None = None, limit: Limit = 100, offset: Offset = 0
) -> Response:
    """The schedules whose jobs the key may see, oldest first."""
    found = await caller.run(schedules.page(caller.listed_user(user), limit, offset, await seen_by(caller)))
    return as_json(
        [each.shown() if sees_input(caller, each) else replace(each.shown(), input=None) for each in found]
    )


@router.delete("/schedules/{schedule_id}", status_code=204)
async def remove_schedule(schedule_id: str, caller: Calling) -> None:
    """Remove a schedule. The jobs that it has started go on."""
    await caller.run(stored.remove([(await reached(caller, schedule_id)).id]))


def owner_of(caller: Caller) -> Owner:
    if caller.holder.expires:
        raise Forbidden("A schedule would outlast this visitor token; make it with an API key.")
    return Owner(caller.holder.key, None if caller.reaches_every_graph else caller.holder.roles)


def sees_input(caller: Caller, schedule: Stored) -> bool:
    """What a service has scheduled for a person is not for that person to read, as a job's `input` is not."""
    return caller.reaches_every_graph or made_by(caller, schedule)


async def seen_by(caller: Caller) -> Callable[[Stored], bool]:
    """A key also sees those that it made for a graph that has since been closed to it, so that it can remove them."""
    graphs = await caller.visible_graphs(None)

    def sees(schedule: Stored) -> bool:
        request = schedule.definition.request
        is_open = graphs is None or request["graph"] in graphs or made_by(caller, schedule)
        return is_open and caller.sees(request["user"], request["roles"])

    return sees


def made_by(caller: Caller, schedule: Stored) -> bool:
    return bool(caller.holder.key) and schedule.definition.owner.api_key == caller.holder.key


async def reached(caller: Caller, schedule_id: str) -> Stored:
    """Someone else's schedule looks exactly like one that does not exist."""
    found = await caller.run(stored.find(schedule_id))
    if not (await seen_by(caller))(found):
        raise stored.missing(schedule_id)
    return found
