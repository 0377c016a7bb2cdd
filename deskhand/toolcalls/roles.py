"""Who may read a job or a thread, by the roles that it has used. `_shared.lua` has the same rule."""

from collections.abc import Collection

from deskhand.toolcalls.ledger import EVERY_ROLE

LIMITED_BY = "limited by:"
"""Among a reader's roles, this prefix marks one that has a row filter."""


def may_read(reader: Collection[str], used: Collection[str]) -> bool:
    """Whether the reader has every role that was used and, if row filters limit them, would see no other rows."""
    if EVERY_ROLE in reader:
        return True
    if not all(role in reader for role in used):
        return False
    is_limited = any(role.startswith(LIMITED_BY) for role in reader)
    return not is_limited or {*used} <= {"customer"} or any(LIMITED_BY + role in reader for role in used)
