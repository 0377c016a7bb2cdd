"""Lists of roles, as the history's `roles` columns hold them: JSON, or for a long list an id that an index can take."""

import json
from collections.abc import Iterable

from sqlalchemy import select

from deskhand.codec import digest, dumps
from deskhand.records import database
from deskhand.records.history.tables import role_sets

_LONGEST_BYTES = 500


def stored(roles: Iterable[str], long_lists: dict[str, str]) -> str:
    """A long list is added to `long_lists`, which the caller must store in the table `role_sets`."""
    listed = dumps(sorted(roles))
    if len(listed.encode()) <= _LONGEST_BYTES:
        return listed
    long_lists[digest(listed)] = listed
    return digest(listed)


def read(value: str) -> list[str]:
    if not value.startswith("["):
        with database.reading() as connection:
            value = connection.execute(select(role_sets.c.roles).where(role_sets.c.id == value)).scalar_one()
    return list(json.loads(value))
