"""E-mail addresses as the customers of imported tickets. A helpdesk spells one in any letter case."""

from string import ascii_lowercase, ascii_uppercase

from sqlalchemy import ColumnElement

from deskhand.records.tables import tickets

_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


def folded(user: str) -> str:
    """Put an address in lower case. Only ASCII, since `lower` would turn a look-alike such as K (kelvin) into k."""
    return user.translate(_LOWER) if "@" in user else user


def is_ticket_of(user: str) -> ColumnElement[bool]:
    own = tickets.c.customer_id == user
    if folded(user) == user:
        return own
    return own | ((tickets.c.customer_id == folded(user)) & tickets.c.external_id.is_not(None))
