"""Filters on dimensions, checked against what is stored, so that a slip of the pen never reads as zero."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Numeric,
    Select,
    Text,
    and_,
    cast,
    false,
    func,
    literal,
    or_,
    select,
)

from deskhand.errors import ToolError
from deskhand.metrics.expression import Sql
from deskhand.metrics.model import Dimension, spelling
from deskhand.metrics.names import meanings, nearest
from deskhand.metrics.request import COMPARISONS, Test, days
from deskhand.metrics.source import Source
from deskhand.metrics.survey import Survey, is_text
from deskhand.metrics.times import Calendar
from deskhand.periods import Period
from deskhand.periods.period import DAY
from deskhand.records.column_types import storable

_SUGGESTED_FROM = 5000
_TRUTHS = dict.fromkeys(("true", "t", "yes", "1", "是"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "0", "否"), False)
_FIRST_DAY, _LAST_DAY = date(1, 1, 10), date(9999, 12, 20)


def as_text(column: Sql) -> Sql:
    return column if is_text(column) else cast(column, Text)


def compared(value: Sql, test: Test) -> Sql:
    """A test of a number."""
    numbers = [*map(_bound, test.numbers())]
    if test.operator in COMPARISONS:
        condition: Sql = COMPARISONS[test.operator](value, numbers[0])
        return condition
    return value.in_(numbers) if test.operator == "=" else value.not_in(numbers)


def _bound(number: Decimal) -> Sql:
    is_whole = number == int(number) and abs(number) < 2**63
    return literal(int(number), BigInteger) if is_whole else literal(number, Numeric)


class Sieve:
    def __init__(self, survey: Survey, calendar: Calendar, today: date) -> None:
        self._survey, self._calendar, self._today = survey, calendar, today
        self.applied: dict[str, list[str]] = {}
        """Each name with the values or tests that were used, as people read them."""

    def record(self, test: Test, values: Sequence[str]) -> None:
        sign = "" if test.operator == "=" else f"{test.operator} "
        shown = (sign + (value or "(empty)") for value in values)
        self.applied[test.name] = list(dict.fromkeys([*self.applied.get(test.name, ()), *shown]))

    def condition(self, source: Source, dimension: Dimension, test: Test) -> Sql:
        column = source.dimension(test.name)
        if test.operator == "!=" and test.name in source.overlapping:
            raise ToolError(
                f"One record can have more than one {test.name}, so leaving one out has no single meaning. "
                f"Name the values of {test.name} to keep."
            )
        if test.operator in COMPARISONS:
            return self._comparison(source, column, test)
        if test.operator == "contains":
            return self._containing(column, source.stored[column], test)
        filled = test._replace(values=[storable(word) for word in test.values if word])
        matches = self._equal(source, column, dimension, filled) if filled.values else false()
        if "" in test.values:
            self.record(test, [""])
            matches = or_(matches, column.is_(None), as_text(column) == "")
        # A record with no value is not the one left out, though SQL would drop it.
        return matches if test.operator == "=" else ~func.coalesce(matches, false())

    def _comparison(self, source: Source, column: Sql, test: Test) -> Sql:
        kind = self._survey.contents(source.stored[column]).kind
        if kind == "other" and not self._survey.holds_numerals(source.stored[column]):
            raise ToolError(f"{test.name} holds neither numbers nor dates. Test it with =, != or contains.")
        if kind != "time":
            self.record(test, test.values)
            return compared(source.number(column), test)
        named = days(test.values[0], self._today)
        edge = named.end if test.operator in (">", "<=") else named.start
        self.record(test, [str(edge)])
        period = {
            "<": Period(_FIRST_DAY, edge - DAY),
            "<=": Period(_FIRST_DAY, edge),
            ">": Period(edge + DAY, _LAST_DAY),
            ">=": Period(edge, _LAST_DAY),
        }[test.operator]
        return self._calendar.within(source.times(column), period)

    def _containing(self, column: Sql, stored: Column[Any], test: Test) -> Sql:
        words = [*map(storable, test.values)]
        for word in words:
            if not self._first(select(as_text(stored)).where(_contains(as_text(stored), word))):
                raise ToolError(f"No {test.name} contains {word[:100]!r}. {self._advice(stored, word, {})}")
        self.record(test, words)
        return or_(*(_contains(as_text(column), word) for word in words))

    def _equal(self, source: Source, column: Sql, dimension: Dimension, test: Test) -> Sql:
        stored = source.stored[column]
        kind = self._survey.contents(stored).kind
        truths = [_TRUTHS.get(spelling(word)) for word in test.values]
        # SQLite keeps 1 and 0, unless the team wrote text.
        if isinstance(stored.type, Boolean) and None not in truths:
            self.record(test, [str(truth).lower() for truth in truths])
            spelt = [word for word, truth in _TRUTHS.items() if truth in truths]
            return func.lower(as_text(column)).in_(spelt)
        if kind == "number":
            synonyms = meanings(dimension.values)
            test = test._replace(values=[synonyms.get(spelling(word), word) for word in test.values])
            for word in test.values:
                alone = compared(source.exact(stored), Test(test.name, "=", [word]))
                if word not in dimension.values and not self._first(select(as_text(stored)).where(alone)):
                    raise self._unknown(stored, dimension, test.name, word)
            self.record(test, test.values)
            return compared(source.exact(column), test._replace(operator="="))
        if kind == "time" and not any(":" in word for word in test.values):
            periods = [days(word, self._today) for word in test.values]
            self.record(
                test, [f"{p.start}" if p.start == p.end else f"{p.start} to {p.end}" for p in periods]
            )
            return or_(*(self._calendar.within(source.times(column), period) for period in periods))
        values = [value for word in test.values for value in self._stored(stored, dimension, test.name, word)]
        self.record(test, values)
        return as_text(column).in_([literal(value) for value in values])

    def _stored(self, stored: Column[Any], dimension: Dimension, name: str, word: str) -> Sequence[str]:
        """The stored values that a word stands for: as typed, else in another case, else by a synonym."""
        text = as_text(stored)
        if self._first(select(text).where(text == word)):
            return [word]
        meant = meanings(dimension.values).get(spelling(word), word.strip())
        alike = select(text).where(func.lower(text) == func.lower(meant)).distinct()
        if matches := self._survey.connection.scalars(alike).all():
            return matches
        # With several tables, a listed value may belong to another of them.
        if meant in dimension.values and len(dimension.table) == 1:
            return [meant]
        raise self._unknown(stored, dimension, name, word)

    def _unknown(self, stored: Column[Any], dimension: Dimension, name: str, word: str) -> ToolError:
        advice = self._advice(stored, word, dimension.values)
        return ToolError(f"No record has the {name} {word[:100]!r}. {advice}")

    def _advice(self, stored: Column[Any], word: str, synonyms: dict[str, tuple[str, ...]]) -> str:
        text = as_text(stored)
        values = select(text).where(and_(text.is_not(None), text != "")).distinct().limit(_SUGGESTED_FROM)
        some = self._survey.connection.scalars(values)
        return nearest(word, meanings({value[:100]: synonyms.get(value, ()) for value in some}))

    def _first(self, rows: Select[Any]) -> bool:
        return self._survey.connection.execute(rows.limit(1)).first() is not None


def _contains(text: Sql, word: str) -> Sql:
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in word):
        return text.icontains(word, autoescape=True)
    # SQLite, and PostgreSQL in the C locale, fold the case of ASCII only.
    cases = ("|".join(map(re.escape, {letter, letter.lower(), letter.upper()})) for letter in word)
    return text.regexp_match("".join(f"(?:{either})" for either in cases))
