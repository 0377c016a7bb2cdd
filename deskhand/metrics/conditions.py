"""Builds the SQL that compares a column or a figure with given values."""

from collections.abc import Sequence
from decimal import Decimal

from sqlalchemy import BigInteger, Boolean, Numeric, Text, cast, func, literal

from deskhand.metrics.expression import Sql
from deskhand.metrics.model import spelling
from deskhand.metrics.profiling import Contents, is_text
from deskhand.metrics.request import COMPARISONS, Filter

_BOOLEAN_WORDS = dict.fromkeys(("true", "t", "yes", "1", "是"), True)
_BOOLEAN_WORDS |= dict.fromkeys(("false", "f", "no", "0", "否"), False)


def as_text(column: Sql) -> Sql:
    return column if is_text(column) else cast(column, Text)


def compared(value: Sql, test: Filter) -> Sql:
    """Build the SQL condition for a numeric filter."""
    numbers = [*map(_number_literal, test.numbers())]
    if test.operator in COMPARISONS:
        condition: Sql = COMPARISONS[test.operator](value, numbers[0])
        return condition
    return value.in_(numbers) if test.operator == "=" else value.not_in(numbers)


def booleans_meant(column: Sql, words: Sequence[str]) -> list[bool]:
    """Read the words as booleans. Return none unless the column and every word is one."""
    if not (isinstance(column.type, Boolean) and all(spelling(word) in _BOOLEAN_WORDS for word in words)):
        return []
    return [_BOOLEAN_WORDS[spelling(word)] for word in words]


def one_of(column: Sql, contents: Contents, name: str, values: Sequence[str]) -> Sql:
    """Build the condition that a dimension has exactly one of these values."""
    if booleans := booleans_meant(column, values):
        # SQLite keeps 1 and 0, unless the team wrote text.
        spellings = [word for word, boolean in _BOOLEAN_WORDS.items() if boolean in booleans]
        return func.lower(as_text(column)).in_(spellings)
    if contents.kind == "number":
        return compared(column, Filter(name, "=", list(values)))
    return as_text(column).in_([literal(value) for value in values])


def _number_literal(number: Decimal) -> Sql:
    is_whole = number == int(number) and abs(number) < 2**63
    return literal(int(number), BigInteger) if is_whole else literal(number, Numeric)
