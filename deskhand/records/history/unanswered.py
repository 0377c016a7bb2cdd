"""The list of searches that found no help article."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import select, tuple_

from deskhand.errors import InvalidInput
from deskhand.records import database
from deskhand.records.column_types import storable
from deskhand.records.history import role_sets
from deskhand.records.history import tables as t
from deskhand.results import UnansweredQuestion
from deskhand.toolcalls.ledger import EVERY_ROLE


def page(
    limit: int, *, roles: Collection[str], since: datetime | None, before: str | None
) -> list[UnansweredQuestion]:
    """Return the newest that a reader with these roles may see. `before` is the previous page's last call id."""
    own, threads = t.unanswered.c, t.threads.c
    query = (
        select(own.id, own.job_id, own.created_at, threads.user_id, threads.name, own.text, own.query)
        .select_from(t.unanswered.join(t.jobs).join(t.threads))
        .order_by(own.created_at.desc(), own.id.desc())
    )
    with database.reading() as connection:
        if EVERY_ROLE not in roles:
            used = connection.scalars(select(own.roles).distinct()).all()
            query = query.where(
                own.roles.in_([each for each in used if set(roles).issuperset(role_sets.read(each))])
            )
        if since is not None:
            query = query.where(own.created_at >= since)
        if before is not None:
            created = connection.scalar(select(own.created_at).where(own.id == storable(before)))
            if created is None:
                raise InvalidInput(
                    f"The list has no call {before!r}. Give `before` the last call id of the previous page."
                )
            query = query.where(tuple_(own.created_at, own.id) < (created, before))
        return [UnansweredQuestion(*row) for row in connection.execute(query.limit(limit))]
