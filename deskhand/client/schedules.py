"""The flows that make and list schedules. What goes to the desk is masked here, as a submitted job's is."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any
from uuid import UUID, uuid4

from deskhand.client.submit import Draft, check_agent, draft_of, masked
from deskhand.codec import digest
from deskhand.engine import fleet
from deskhand.engine.checks import amount, name
from deskhand.engine.connection import Flow
from deskhand.engine.queue import refusal
from deskhand.engine.quotas import NO_QUOTA
from deskhand.engine.schedules import stored
from deskhand.engine.schedules.stored import Definition, Owner, Stored
from deskhand.errors import InvalidInput
from deskhand.results import Priority, Schedule
from deskhand.toolcalls.ledger import ANONYMOUS, DESK_GRAPH


def schedule(
    cron: str,
    text: str | None = None,
    *,
    timezone: str | None = None,
    graph: str = DESK_GRAPH,
    input: Any = None,
    context: Mapping[str, Any] | None = None,
    thread: str | None = None,
    user: str = ANONYMOUS,
    roles: Iterable[str] | None = None,
    agent: str | None = None,
    key: str | None = None,
    data: Mapping[str, Any] | None = None,
    priority: Priority = "normal",
) -> Flow[Schedule]:
    """Submit this job whenever the cron expression says, in `timezone` or else in the desk's.

    Each job starts a new thread unless one is named. The same `key` gives the same schedule.
    """
    what: dict[str, Any] = {"graph": graph, "input": input, "context": context, "agent": agent, "data": data}
    draft = draft_of(text, **what, thread=thread, user=user, roles=roles, key=key, priority=priority)
    return (yield from add(cron, timezone, draft, Owner())).shown()


def add(cron: str, timezone: str | None, draft: Draft, owner: Owner, quota: str = NO_QUOTA) -> Flow[Stored]:
    id = (
        uuid4()
        if draft.key is None
        else UUID(digest("schedule", draft.request["user"], draft.key), version=4)
    )
    job = yield from job_of(draft, quota)
    if timezone is None:
        timezone = yield from _desks_timezone(draft.request["graph"])
    return (yield from stored.save(str(id), Definition(cron, timezone, job, owner)))


def job_of(draft: Draft, quota: str) -> Flow[dict[str, Any]]:
    """Return what each firing submits. What would refuse every one of them is refused now."""
    if draft.files:
        raise InvalidInput("A schedule carries no files; send them to its thread once, with a message.")
    graph, described = draft.request["graph"], (yield from fleet.graphs())
    if described and graph not in described:
        raise refusal("no_graph", list(described), graph)
    if described and draft.text and not described[graph]["takes_text"]:
        raise refusal("no_text", [], graph)
    yield from check_agent(draft)
    # A scheduled "yes" is not the user's consent to whatever is being asked just then.
    return (yield from masked(draft)) | {"key": None, "confirmation": None, "quota": quota}


def schedules(*, user: str | None = None, limit: int = 1000, offset: int = 0) -> Flow[list[Schedule]]:
    """The schedules, oldest first, each with its next time and how its last firing went."""
    return [each.shown() for each in (yield from page(user, limit, offset, lambda each: True))]


def page(user: str | None, limit: int, offset: int, fits: Callable[[Stored], bool]) -> Flow[list[Stored]]:
    start = int(amount("offset", offset, 0))
    end = start + int(amount("limit", limit, 1))
    found = yield from stored.matching(None if user is None else name("user", user), fits, end)
    return found[start:end]


def _desks_timezone(graph: str) -> Flow[str]:
    """The workers', in which they also read "last week". Before any has started, this process's own."""
    timezone = (yield from fleet.graphs()).get(graph, {}).get("timezone")
    if timezone is None:
        from deskhand.settings import settings  # Slow to import.

        timezone = settings().timezone
    if str(timezone) == "local":  # As tzlocal calls one that it has read from a copied file.
        raise InvalidInput(
            "The machine's time zone has no name; give a `timezone`, or set DESKHAND_TIMEZONE."
        )
    return str(timezone)
