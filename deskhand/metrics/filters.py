"""Filter values, checked against what is stored, so that a slip of the pen never reads as zero."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Column, Connection, Enum, String, Text, cast, func, select

from deskhand.errors import ToolError
from deskhand.metrics.expression import Sql
from deskhand.metrics.model import Dimension, spelling
from deskhand.metrics.request import meanings, nearest
from deskhand.records.values import storable

_SUGGESTED_FROM = 5000


def as_text(column: Sql) -> Sql:
    is_text = isinstance(column.type, String) and not isinstance(column.type, Enum)
    return column if is_text else cast(column, Text)


def stored_values(
    connection: Connection, column: Column[Any], name: str, dimension: Dimension, words: Sequence[str]
) -> list[str]:
    """The stored values that the words stand for: as typed, else in another case, else by a synonym."""
    text = as_text(column)
    values = select(text).where(text.is_not(None)).distinct()
    synonyms = meanings(dimension.values)
    found: list[str] = []
    for word in map(storable, words):
        meant = synonyms.get(spelling(word), word.strip())
        matches = (
            connection.scalars(values.where(text == word)).all()
            or connection.scalars(values.where(func.lower(text) == func.lower(meant))).all()
        )
        if not matches:
            some = connection.scalars(values.limit(_SUGGESTED_FROM))
            known = meanings({value: dimension.values.get(value, ()) for value in some})
            raise ToolError(f"No record has the {name} {word[:100]!r}. {nearest(word, known)}")
        found += matches
    return list(dict.fromkeys(found))
