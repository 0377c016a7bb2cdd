"""Taint marks: which arguments a value may hold, where in it, and which sinks each is dangerous for."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Danger = Literal["shell", "program", "eval", "sql", "derived", "statement", "connection"]
"""`program` is text that starts a command line. `derived` came out of an unknown function: it may be a query
builder's object, so it is `sql` only once it is pasted into text. The last two say what a value is."""
Step = int | str
"""A place in a tuple, a dict's key, or ANY_KEY. The items of a list have no step: they stand for the list."""

ANY_KEY = "*"
_MAX_DEPTH = 4


class Mark(NamedTuple):
    argument: str
    danger: Danger
    path: tuple[Step, ...] = ()


Marks = frozenset[Mark]
CLEAN: Marks = frozenset()
STATEMENT: Marks = frozenset({Mark("", "statement")})
CONNECTION: Marks = frozenset({Mark("", "connection")})


def of_argument(name: str) -> Marks:
    taint = frozenset({Mark(name, "shell"), Mark(name, "program"), Mark(name, "eval"), Mark(name, "sql")})
    return taint | STATEMENT if name.rpartition("_")[2] == "sql" else taint


def merged(parts: Iterable[Marks]) -> Marks:
    return CLEAN.union(*parts)


def without(marks: Marks, *dangers: Danger) -> Marks:
    return frozenset(mark for mark in marks if mark.danger not in dangers)


def reclassified(marks: Marks, old: Danger, new: Danger) -> Marks:
    return frozenset(mark._replace(danger=new) if mark.danger == old else mark for mark in marks)


def as_word(marks: Marks) -> Marks:
    """One word cannot change a statement, but can still name a program or a variable."""
    return without(marks, "sql", "derived")


def as_text(marks: Marks) -> Marks:
    return frozenset(mark._replace(path=()) for mark in reclassified(marks, "derived", "sql"))


def joined(parts: Iterable[Marks]) -> Marks:
    """Concatenate values. Only the first can name a program."""
    first, *rest = [*parts, CLEAN]
    return first | without(merged(rest), "program")


def nested_under(step: Step, marks: Marks) -> Marks:
    return frozenset(mark._replace(path=(step, *mark.path)[:_MAX_DEPTH]) for mark in marks)


def subscripted(marks: Marks, step: Step = ANY_KEY) -> Marks:
    """Return the taint of `value[step]`."""
    return frozenset(
        mark._replace(path=mark.path[1:])
        for mark in marks
        if not mark.path or step == ANY_KEY or mark.path[0] in (step, ANY_KEY)
    )


def iterated(marks: Marks) -> Marks:
    """Return the taint of what a loop over the value yields: for a dict, only the keys."""
    return frozenset(mark for mark in marks if not (mark.path and isinstance(mark.path[0], str)))


def items(marks: Marks) -> Marks:
    return nested_under(0, iterated(marks)) | nested_under(1, subscripted(marks))
