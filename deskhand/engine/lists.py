"""Lists, a page at a time. `roles` leaves out whatever was asked with a role beyond them."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, TypeVar, get_args

from deskhand.codec import dumps
from deskhand.engine import keys, threads
from deskhand.engine.checks import amount, name, names, role_names
from deskhand.engine.connection import Flow
from deskhand.engine.jobs import for_approver, gone, records, with_output
from deskhand.engine.record import JobRecord
from deskhand.engine.scripts import script
from deskhand.errors import InvalidInput, suggest
from deskhand.results import ApprovalRequest, Call, Result, Status, Thread
from deskhand.toolcalls.ledger import EVERY_ROLE, job_of

T = TypeVar("T")
_FAR = 2**52


def jobs(
    limit: int = 20,
    *,
    status: Status | None = None,
    user: str | None = None,
    tool: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    before: str | None = None,
    roles: Iterable[str] | None = None,
    graphs: Iterable[str] | None = None,
) -> Flow[list[Result]]:
    """The newest jobs that fit, without their files. `before` is the last job id of the previous page."""
    wanted, filters = int(amount("limit", limit, 1)), _filters(status, user, tool, _within(roles), graphs)
    place: tuple[Any, Any] = (_FAR if until is None else _ms("until", until), "")
    if before is not None:
        (created,) = yield [("HGET", keys.job(name("job id", before)), "created")]
        if created is None:
            raise gone(before)
        place = min(place, (int(created), before))
    found: list[bytes] = []
    while place[0] is not None and len(found) < wanted:
        ((time, id, *more),) = yield [
            script(
                "search", filters, *place, 0 if since is None else _ms("since", since), wanted - len(found)
            )
        ]
        place, found = (time, id), found + more
    return (yield from _together(map(with_output, (yield from records(id.decode() for id in found)))))


def approvals(
    *,
    limit: int = 1000,
    offset: int = 0,
    roles: Iterable[str] | None = None,
    approvers: Iterable[str] | None = None,
) -> Flow[list[ApprovalRequest]]:
    """The calls that wait for a decision, oldest first; with `approvers`, only those that wait for these roles."""

    def read(ids: list[str]) -> Flow[list[ApprovalRequest]]:
        by_job = yield from _together(map(for_approver, (yield from _jobs_of(ids))))
        waiting = {each.id: each for own in by_job for each in own}
        return [waiting[id] for id in ids if id in waiting]

    only = [] if approvers is None else [dumps(names("approvers", approvers))]
    return (yield from _oldest(keys.APPROVALS, limit, offset, roles, read, *only))


def unsettled(*, limit: int = 1000, offset: int = 0, roles: Iterable[str] | None = None) -> Flow[list[Call]]:
    """The writes whose outcome nobody knows, oldest first."""

    def read(ids: list[str]) -> Flow[list[Call]]:
        found = yield from _jobs_of(ids)
        calls = {id: record.call(entry) for record in found for id, entry in record.entries.items()}
        return [calls[id] for id in ids if id in calls]

    return (yield from _oldest(keys.UNSETTLED, limit, offset, roles, read))


def hand_offs(
    *, limit: int = 1000, offset: int = 0, roles: Iterable[str] | None = None
) -> Flow[list[Thread]]:
    """The threads that were passed to a person or taken over, and not yet released, oldest first."""
    return (yield from _oldest(keys.HAND_OFFS, limit, offset, roles, threads.described))


def _oldest(
    index: str,
    limit: int,
    offset: int,
    roles: Iterable[str] | None,
    read: Callable[[list[str]], Flow[list[T]]],
    *approvers: str,
) -> Flow[list[T]]:
    skip, wanted = int(amount("offset", offset, 0)), int(amount("limit", limit, 1))
    reader = dumps(_within(roles)), *approvers
    place: tuple[Any, Any] = (-1, "")
    found: list[bytes] = []
    while place[0] is not None and len(found) < wanted:
        ((time, id, *more),) = yield [script("oldest", index, *place, skip + wanted - len(found), *reader)]
        place, found, skip = (time, id), found + more[skip:], max(0, skip - len(more))
    return (yield from read([id.decode() for id in found]))


def _together(flows: Iterable[Flow[T]]) -> Flow[list[T]]:
    """Run the flows side by side, for the round trips of the longest, and return their results in order."""
    due: dict[Flow[T], Any] = dict.fromkeys(flows)
    results: dict[Flow[T], Any] = due.copy()
    while True:
        batches = {}
        for flow, answer in due.items():
            try:
                batches[flow] = flow.send(answer)
            except StopIteration as end:
                results[flow] = end.value
        if not batches:
            return list(results.values())
        replies = iter((yield [command for batch in batches.values() for command in batch]))
        due = {flow: [next(replies) for _ in batch] for flow, batch in batches.items()}


def _jobs_of(call_ids: list[str]) -> Flow[list[JobRecord]]:
    return records(dict.fromkeys(map(job_of, call_ids)))


def _within(roles: Iterable[str] | None) -> list[str]:
    return [EVERY_ROLE] if roles is None else role_names(roles)


def _filters(
    status: str | None, user: str | None, tool: str | None, roles: list[str], graphs: Iterable[str] | None
) -> str:
    indexes = []
    if status is not None:
        if name("status", status) not in get_args(Status):
            raise InvalidInput(f"There is no status {status!r}. {suggest(status, get_args(Status))}")
        indexes.append(keys.jobs_by("status", status))
    if user is not None:
        indexes.append(keys.jobs_by("user", keys.user_id(name("user", user))))
    if tool is not None:
        indexes.append(keys.jobs_by("tool", name("tool", tool)))
    only = {} if graphs is None else {"graphs": names("graphs", graphs)}
    return dumps({"indexes": indexes, "roles": roles, **only})


def _ms(what: str, time: object) -> int:
    if not isinstance(time, datetime) or time.tzinfo is None:
        raise InvalidInput(f"`{what}` must be a datetime with a time zone.")
    return int(time.timestamp() * 1000)
