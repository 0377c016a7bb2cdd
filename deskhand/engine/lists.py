"""Lists, a page at a time. `roles` leaves out whatever was asked with a role beyond them."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, get_args

from deskhand.codec import dumps
from deskhand.engine import keys, threads
from deskhand.engine.archive.requests import archived_up_to, ask, unpacked
from deskhand.engine.checks import amount, name, names, role_names, sentence
from deskhand.engine.connection import Flow, together
from deskhand.engine.jobs import for_approver, with_output
from deskhand.engine.lookup import fields_of, records
from deskhand.engine.record import JobRecord
from deskhand.engine.scripts import script
from deskhand.engine.vaults import hidden
from deskhand.errors import InvalidInput, suggest
from deskhand.results import (
    ENDED,
    ApprovalRequest,
    AuditRecord,
    Call,
    Result,
    Status,
    Thread,
    ThreadSummary,
    UnansweredQuestion,
)
from deskhand.toolcalls.ledger import EVERY_ROLE, job_of

MAX_QUERY = 1000
_FAR = 2**52
_AUDIT_TIMES = ("created", "decided", "ended")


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
    wanted = int(amount("limit", limit, 1))
    if status is not None and name("status", status) not in get_args(Status):
        raise InvalidInput(f"There is no status {status!r}. {suggest(status, get_args(Status))}")
    filters = _visible(user, roles, graphs) | {
        "status": status,
        "tool": None if tool is None else name("tool", tool),
    }
    place = (_FAR if until is None else _ms("until", until), "")
    since_ms = 0 if since is None else _ms("since", since)
    if before is not None:
        (created,) = yield from fields_of(name("job id", before), "created")
        place = min(place, (int(created), before))

    found = yield from _live_jobs(wanted, filters, place, since_ms)
    # Only now, so that a job which leaves Redis meanwhile is found in the archive.
    archived = (yield from archived_up_to()) if status is None or status in ENDED else None
    if archived is not None and archived >= (_place(found[-1])[0] if len(found) == wanted else since_ms):
        page = yield from ask("job_page", limit=min(wanted, _FAR), before=place, since_ms=since_ms, **filters)
        live = {each.request.job_id for each in found}
        found += (JobRecord(id, fields) for id, fields in unpacked(page).items() if id not in live)
        found = sorted(found, key=_place, reverse=True)[:wanted]
    return (yield from together(map(with_output, found)))


def _live_jobs(
    wanted: int, filters: dict[str, Any], place: tuple[Any, Any], since_ms: int
) -> Flow[list[JobRecord]]:
    parts = {"status": filters["status"], "user": filters["owner"], "tool": filters["tool"]}
    search = {
        "indexes": [keys.jobs_by(*part) for part in parts.items() if part[1]],
        "roles": filters["roles"],
    }
    if filters["graphs"] is not None:
        search["graphs"] = filters["graphs"]
    found: list[bytes] = []
    while place[0] is not None and len(found) < wanted:
        ((time, id, *more),) = yield [script("search", dumps(search), *place, since_ms, wanted - len(found))]
        place, found = (time, id), found + more
    return (yield from records(id.decode() for id in found))


def _place(job: JobRecord) -> tuple[int, str]:
    return int(job.row["created"]), job.request.job_id


def conversations(
    user: str | None = None,
    query: str | None = None,
    limit: int = 20,
    before: datetime | None = None,
    *,
    roles: Iterable[str] | None = None,
    graphs: Iterable[str] | None = None,
) -> Flow[list[ThreadSummary]]:
    """The threads that were last active, newest first; with `query`, those on which all of its words were said.

    `before` is the `updated` of the previous page's last thread.
    """
    filters, wanted = _visible(user, roles, graphs), int(min(amount("limit", limit, 1), _FAR))
    query = None if query is None else sentence("query", query, MAX_QUERY).strip() or None
    if query and user is not None:  # Their phone numbers and addresses are stored as placeholders.
        query, _ = yield from hidden(user, query)
    page = yield from ask("thread_page", limit=wanted, query=query, before=_time("before", before), **filters)
    return [ThreadSummary(**each | {"updated": datetime.fromisoformat(each["updated"])}) for each in page]


def audit(
    limit: int = 100,
    *,
    user: str | None = None,
    tool: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    before: str | None = None,
    roles: Iterable[str] | None = None,
) -> Flow[list[AuditRecord]]:
    """The newest writes and decisions, masked. `before` is the last call id of the previous page."""
    page = yield from ask(
        "audit_page",
        limit=int(min(amount("limit", limit, 1), _FAR)),
        owner=_owner(user),
        roles=_within(roles),
        tool=None if tool is None else name("tool", tool),
        since=_time("since", since),
        until=_time("until", until),
        before=None if before is None else name("call id", before),
    )
    return [
        AuditRecord(**each | {key: each[key] and datetime.fromisoformat(each[key]) for key in _AUDIT_TIMES})
        for each in json.loads(page)
    ]


def unanswered(
    limit: int = 100,
    *,
    since: datetime | None = None,
    before: str | None = None,
    roles: Iterable[str] | None = None,
) -> Flow[list[UnansweredQuestion]]:
    """The newest questions that found no help article, masked. `before` is the last call id of the previous page."""
    page = yield from ask(
        "unanswered_page",
        limit=int(min(amount("limit", limit, 1), _FAR)),
        roles=_within(roles),
        since=_time("since", since),
        before=None if before is None else name("call id", before),
    )
    return [
        UnansweredQuestion(**each | {"created": datetime.fromisoformat(each["created"])}) for each in page
    ]


def approvals(
    *,
    limit: int = 1000,
    offset: int = 0,
    roles: Iterable[str] | None = None,
    approvers: Iterable[str] | None = None,
) -> Flow[list[ApprovalRequest]]:
    """The calls that wait for a decision, oldest first; with `approvers`, only those that wait for these roles."""

    def read(ids: list[str]) -> Flow[list[ApprovalRequest]]:
        by_job = yield from together(map(for_approver, (yield from _jobs_of(ids))))
        waiting = {each.id: each for own in by_job for each in own}
        return [waiting[id] for id in ids if id in waiting]

    return (yield from read((yield from oldest_ids(keys.APPROVALS, limit, offset, roles, approvers))))


def unsettled(*, limit: int = 1000, offset: int = 0, roles: Iterable[str] | None = None) -> Flow[list[Call]]:
    """The writes whose outcome nobody knows, oldest first."""

    def read(ids: list[str]) -> Flow[list[Call]]:
        found = yield from _jobs_of(ids)
        calls = {id: record.call(entry) for record in found for id, entry in record.entries.items()}
        return [calls[id] for id in ids if id in calls]

    return (yield from read((yield from oldest_ids(keys.UNSETTLED, limit, offset, roles))))


def hand_offs(
    *, limit: int = 1000, offset: int = 0, roles: Iterable[str] | None = None
) -> Flow[list[Thread]]:
    """The threads that were passed to a person or taken over, and not yet released, oldest first."""
    return (yield from threads.described((yield from oldest_ids(keys.HAND_OFFS, limit, offset, roles))))


def oldest_ids(
    index: str,
    limit: int,
    offset: int,
    roles: Iterable[str] | None,
    approvers: Iterable[str] | None = None,
) -> Flow[list[str]]:
    skip, wanted = int(amount("offset", offset, 0)), int(amount("limit", limit, 1))
    reader = [dumps(_within(roles)), *([] if approvers is None else [dumps(names("approvers", approvers))])]
    place: tuple[Any, Any] = (-1, "")
    found: list[bytes] = []
    while place[0] is not None and len(found) < wanted:
        ((time, id, *more),) = yield [script("oldest", index, *place, skip + wanted - len(found), *reader)]
        place, found, skip = (time, id), found + more[skip:], max(0, skip - len(more))
    return [id.decode() for id in found]


def _jobs_of(call_ids: list[str]) -> Flow[list[JobRecord]]:
    return records(dict.fromkeys(map(job_of, call_ids)))


def _within(roles: Iterable[str] | None) -> list[str]:
    return [EVERY_ROLE] if roles is None else role_names(roles)


def _owner(user: str | None) -> str | None:
    return None if user is None else keys.user_id(name("user", user))


def _visible(user: str | None, roles: Iterable[str] | None, graphs: Iterable[str] | None) -> dict[str, Any]:
    return {
        "owner": _owner(user),
        "roles": _within(roles),
        "graphs": None if graphs is None else names("graphs", graphs),
    }


def _time(what: str, time: object) -> str | None:
    if time is None:
        return None
    if not isinstance(time, datetime) or time.tzinfo is None:
        raise InvalidInput(f"`{what}` must be a datetime with a time zone.")
    return time.isoformat()


def _ms(what: str, time: datetime) -> int:
    _time(what, time)
    return int(time.timestamp() * 1000)
