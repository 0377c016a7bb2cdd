"""Searching what was said on threads."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection


def add(connection: Connection, said: Mapping[str, Sequence[str]]) -> None:
    """Make these texts find their threads, by id. Adding a text again changes nothing."""


def purge(connection: Connection) -> None:
    """Erase what the index still holds of deleted threads."""
