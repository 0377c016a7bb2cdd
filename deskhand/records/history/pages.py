"""Lists of the history's jobs, threads and audit trail, newest first and a page at a time.

`owner` is the digest of a user's name. `roles` are the reader's: a row is visible if they include all of its own,
or `*`. With `graphs`, only the rows of those graphs are.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import MISSING, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, Select, Subquery, Table, select

from deskhand.errors import InvalidInput
from deskhand.records import database
from deskhand.records.column_types import from_ms, storable, to_ms
from deskhand.records.history import role_sets, terms
from deskhand.records.history import tables as t
from deskhand.records.history.listing import END_OF_TIME, MAX_ROWS, Group, Listing, Place, use_indexes
from deskhand.records.history.matching import Search
from deskhand.results import AuditRecord, ThreadSummary
from deskhand.toolcalls.ledger import EVERY_ROLE
from deskhand.toolcalls.roles import may_read

MAX_QUERY_TERMS = 100
_DETAILS = [field.name for field in fields(AuditRecord) if field.default is not MISSING]


def jobs(
    limit: int,
    *,
    status: str | None = None,
    owner: str | None = None,
    tool: str | None = None,
    roles: Collection[str],
    graphs: Collection[str] | None = None,
    before: tuple[int, str] = (2**52, ""),
    since_ms: int = 0,
) -> list[tuple[str, int, bytes]]:
    """Return the id, the time in ms and the packed record of each job, strictly before this time and id."""
    grouped_by, fixed = ("roles", "graph", "status"), _given(owner=owner, tool=tool)
    if tool is None:
        listing = Listing(t.jobs, "created_at", grouped_by, fixed, t.LISTED)
    else:
        listing = Listing(t.job_tools, "created_at", grouped_by, fixed)
    visible = visible_to(roles, graphs)

    def fits(group: Group) -> bool:
        return group["status"] != "" and status in (None, group["status"]) and visible(group)

    with database.reading() as connection:
        page = _page(connection, listing, fits, (_time(before[0]), before[1]), limit)
        query = _rows(t.jobs, page, "id", "created_at", "record").where(page.c.time >= _time(since_ms))
        return [(row.id, to_ms(row.created_at), row.record) for row in connection.execute(query)]


def threads(
    limit: int,
    *,
    owner: str | None = None,
    query: str | None = None,
    roles: Collection[str],
    graphs: Collection[str] | None = None,
    before: datetime | None = None,
) -> list[ThreadSummary]:
    """Return the threads last changed strictly before this time, on which every word of the query was said."""
    listing = Listing(t.threads, "updated_at", ("roles", "graph"), _given(owner=owner))
    visible, place = visible_to(roles, graphs), (before or END_OF_TIME, "")
    shown = ("user_id", "name", "title", "status", "updated_at", "graph")

    def fits(group: Group) -> bool:
        return group["graph"] not in ("", t.NO_GRAPH) and visible(group)

    with database.reading() as connection:
        if query is None:
            found = _rows(t.threads, _page(connection, listing, fits, place, limit), *shown)
            return [_summary(row) for row in connection.execute(found)]
        ids = _search(connection, listing, fits, query, place, limit)
        found = select(t.threads.c.id, *(t.threads.c[name] for name in shown)).where(t.threads.c.id.in_(ids))
        summaries = {row.id: _summary(row) for row in connection.execute(found)}
        return [summaries[id] for id in ids if id in summaries]


def audit(
    limit: int,
    *,
    owner: str | None = None,
    tool: str | None = None,
    roles: Collection[str],
    since: datetime | None = None,
    until: datetime | None = None,
    before: str | None = None,
) -> list[AuditRecord]:
    """Return the records from `since` to just before `until`. `before` is the previous page's last call id."""
    listing = Listing(t.audit, "created_at", ("roles", "tool"), _given(owner=owner))
    visible, place = visible_to(roles, None), (until or END_OF_TIME, "")

    def fits(group: Group) -> bool:
        return (tool is None or group["tool"] == storable(tool)) and visible(group)

    with database.reading() as connection:
        if before is not None:
            created = connection.scalar(select(t.audit.c.created_at).where(t.audit.c.id == storable(before)))
            if created is None:
                raise InvalidInput(
                    f"The audit trail has no call {before!r}. Give `before` the last call id of the previous page."
                )
            place = min(place, (created, before))
        page = _page(connection, listing, fits, place, limit)
        query = _rows(t.audit, page, *t.audit.c.keys()).where(page.c.time >= (since or from_ms(0)))
        return [audit_record(row) for row in connection.execute(query)]


def audit_record(row: Row[Any]) -> AuditRecord:
    details = json.loads(row.details or "{}")
    return AuditRecord(
        call_id=row.id,
        created=row.created_at,
        user=row.user_id,
        thread=row.thread,
        tool=row.tool,
        status=row.status,
        approver=row.approver,
        verdict=row.verdict,
        decided_by=row.decided_by,
        decided=row.decided_at,
        settled_by=row.settled_by,
        ended=row.ended_at,
        rules=row.rules,
        **{name: details.get(name) for name in _DETAILS},
    )


def _summary(row: Row[Any]) -> ThreadSummary:
    return ThreadSummary(row.user_id, row.name, row.title, row.status, row.updated_at, row.graph)


def _page(
    connection: Connection, listing: Listing, fits: Callable[[Group], bool], before: Place, limit: int
) -> Subquery:
    use_indexes(connection)
    return listing.newest(connection, listing.groups(connection, fits), before, limit)


def _search(
    connection: Connection,
    listing: Listing,
    fits: Callable[[Group], bool],
    query: str,
    before: Place,
    limit: int,
) -> list[str]:
    wanted = terms.wanted(query)
    if len(wanted) > MAX_QUERY_TERMS:
        raise InvalidInput(
            f"A search takes at most {MAX_QUERY_TERMS} words or Chinese characters. Leave some out."
        )
    if not wanted:
        return []
    use_indexes(connection)
    return Search(connection, listing, listing.groups(connection, fits), wanted).newest(
        before, min(limit, MAX_ROWS)
    )


def _rows(table: Table, page: Subquery, *columns: str) -> Select[Any]:
    query = select(*(table.c[name] for name in columns)).join_from(page, table, table.c.id == page.c.id)
    return query.order_by(page.c.time.desc(), page.c.id.desc())


def visible_to(roles: Collection[str], graphs: Collection[str] | None) -> Callable[[Group], bool]:
    held, names = set(roles), set(map(storable, graphs or ()))

    def visible(group: Group) -> bool:
        if graphs is not None and group["graph"] not in names:
            return False
        return EVERY_ROLE in held or may_read(held, role_sets.read(group["roles"]))

    return visible


def _given(**values: str | None) -> dict[str, str]:
    return {name: value for name, value in values.items() if value is not None}


def _time(ms: int) -> datetime:
    return from_ms(max(0, min(ms, to_ms(END_OF_TIME))))
