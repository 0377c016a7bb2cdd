"""A piece of an article, as a search returns it and as the index holds it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Passage:
    source: str
    """The file's path in the folder."""
    title: str
    url: str | None
    text: str


@dataclass(frozen=True, slots=True)
class Entry:
    """A passage, with what a search must know of its file and does not tell."""

    passage: Passage
    path: str
    roles: frozenset[str]
    """Who may find it. Empty means anyone."""
