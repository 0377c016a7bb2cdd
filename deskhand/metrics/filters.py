"""Filters on dimensions. Values are checked against the data, so that a typo is an error and not a zero."""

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
from deskhand.metrics.names import did_you_mean, meanings
from deskhand.metrics.profiling import Profiler, is_text
from deskhand.metrics.request import COMPARISONS, Filter, days
from deskhand.metrics.source import Source
from deskhand.metrics.times import Calendar
from deskhand.periods import Period
from deskhand.periods.period import DAY
from deskhand.records.column_types import storable

_MAX_SUGGESTION_CANDIDATES = 5000
_BOOLEAN_WORDS = dict.fromkeys(("true", "t", "yes", "1", "是"), True)
_BOOLEAN_WORDS |= dict.fromkeys(("false", "f", "no", "0", "否"), False)
_FIRST_DAY, _LAST_DAY = date(1, 1, 10), date(9999, 12, 20)


def as_text(column: Sql) -> Sql:
    return column if is_text(column) else cast(column, Text)


def compared(value: Sql, test: Filter) -> Sql:
    """Build the SQL condition for a numeric filter."""
    numbers = [*map(_number_literal, test.numbers())]
    if test.operator in COMPARISONS:
        condition: Sql = COMPARISONS[test.operator](value, numbers[0])
        return condition
    return value.in_(numbers) if test.operator == "=" else value.not_in(numbers)


def _number_literal(number: Decimal) -> Sql:
    is_whole = number == int(number) and abs(number) < 2**63
    return literal(int(number), BigInteger) if is_whole else literal(number, Numeric)


class FilterBuilder:
    def __init__(self, profiler: Profiler, calendar: Calendar, today: date) -> None:
        self._profiler, self._calendar, self._today = profiler, calendar, today
        self.applied: dict[str, list[str]] = {}
        """The values or tests applied to each name, formatted for display."""

    def record(self, test: Filter, values: Sequence[str]) -> None:
        sign = "" if test.operator == "=" else f"{test.operator} "
        shown = (sign + (value or "(empty)") for value in values)
        self.applied[test.name] = list(dict.fromkeys([*self.applied.get(test.name, ()), *shown]))

    def condition(self, source: Source, dimension: Dimension, test: Filter) -> Sql:
        column = source.dimension(test.name)
        if test.operator == "!=" and test.name in source.overlapping:
            raise ToolError(
                f"One record can have more than one {test.name}, so leaving one out has no single meaning. "
                f"Name the values of {test.name} to keep."
            )
        if test.operator in COMPARISONS:
            return self._comparison(source, column, test)
        if test.operator == "contains":
            return self._containing(column, source.stored[column], dimension, test)
        non_empty = test._replace(values=[storable(word) for word in test.values if word])
        matches = self._equal(source, column, dimension, non_empty) if non_empty.values else false()
        if "" in test.values:
            self.record(test, [""])
            matches = or_(matches, column.is_(None), as_text(column) == "")
        # `!=` keeps the records with no value, which SQL would drop.
        return matches if test.operator == "=" else ~func.coalesce(matches, false())

    def _comparison(self, source: Source, column: Sql, test: Filter) -> Sql:
        kind = self._profiler.contents(source.stored[column]).kind
        if kind == "other" and not self._profiler.holds_numerals(source.stored[column]):
            raise ToolError(f"{test.name} holds neither numbers nor dates. Test it with =, != or contains.")
        if kind != "time":
            self.record(test, test.values)
            return compared(source.number(column), test)
        named = days(test.values[0], self._today)
        day = named.end if test.operator in (">", "<=") else named.start
        self.record(test, [str(day)])
        period = {
            "<": Period(_FIRST_DAY, day - DAY),
            "<=": Period(_FIRST_DAY, day),
            ">": Period(day + DAY, _LAST_DAY),
            ">=": Period(day, _LAST_DAY),
        }[test.operator]
        return self._calendar.within(source.times(column), period)

    def _containing(self, column: Sql, stored: Column[Any], dimension: Dimension, test: Filter) -> Sql:
        words = [*map(storable, test.values)]
        for word in words:
            if not self._exists(select(as_text(stored)).where(_contains(as_text(stored), word))):
                raise ToolError(
                    f"No {test.name} contains {word[:100]!r}. {self._suggestion(stored, dimension, word)}"
                )
        self.record(test, words)
        return or_(*(_contains(as_text(column), word) for word in words))

    def _equal(self, source: Source, column: Sql, dimension: Dimension, test: Filter) -> Sql:
        stored = source.stored[column]
        kind = self._profiler.contents(stored).kind
        booleans = [_BOOLEAN_WORDS.get(spelling(word)) for word in test.values]
        # SQLite keeps 1 and 0, unless the team wrote text.
        if isinstance(stored.type, Boolean) and None not in booleans:
            self.record(test, [str(boolean).lower() for boolean in booleans])
            spellings = [word for word, boolean in _BOOLEAN_WORDS.items() if boolean in booleans]
            return func.lower(as_text(column)).in_(spellings)
        if kind == "number":
            synonyms = meanings(dimension.values)
            test = test._replace(values=[synonyms.get(spelling(word), word) for word in test.values])
            for word in test.values:
                alone = compared(source.exact(stored), Filter(test.name, "=", [word]))
                if word not in dimension.values and not self._exists(select(as_text(stored)).where(alone)):
                    raise self._unknown_value_error(stored, dimension, test.name, word)
            self.record(test, test.values)
            return compared(source.exact(column), test._replace(operator="="))
        if kind == "time" and not any(":" in word for word in test.values):
            periods = [days(word, self._today) for word in test.values]
            self.record(
                test, [f"{p.start}" if p.start == p.end else f"{p.start} to {p.end}" for p in periods]
            )
            return or_(*(self._calendar.within(source.times(column), period) for period in periods))
        values = [
            value
            for word in test.values
            for value in self._matching_values(stored, dimension, test.name, word)
        ]
        self.record(test, values)
        return as_text(column).in_([literal(value) for value in values])

    def _matching_values(
        self, stored: Column[Any], dimension: Dimension, name: str, word: str
    ) -> Sequence[str]:
        """Return the stored values that a word matches: exactly, else ignoring case, else by a synonym."""
        text = as_text(stored)
        if self._exists(select(text).where(text == word)):
            return [word]
        meant = meanings(dimension.values).get(spelling(word), word.strip())
        same_ignoring_case = select(text).where(func.lower(text) == func.lower(meant)).distinct()
        if matches := self._profiler.connection.scalars(same_ignoring_case).all():
            return matches
        # With several tables, a listed value may belong to another of them.
        if meant in dimension.values and len(dimension.table) == 1:
            return [meant]
        raise self._unknown_value_error(stored, dimension, name, word)

    def _unknown_value_error(
        self, stored: Column[Any], dimension: Dimension, name: str, word: str
    ) -> ToolError:
        suggestion = self._suggestion(stored, dimension, word)
        return ToolError(f"No record has the {name} {word[:100]!r}. {suggestion}")

    def _suggestion(self, stored: Column[Any], dimension: Dimension, word: str) -> str:
        if dimension.personal:
            return "Check the spelling."
        text = as_text(stored)
        values = (
            select(text)
            .where(and_(text.is_not(None), text != ""))
            .distinct()
            .limit(_MAX_SUGGESTION_CANDIDATES)
        )
        some = self._profiler.connection.scalars(values)
        return did_you_mean(word, meanings({value[:100]: dimension.values.get(value, ()) for value in some}))

    def _exists(self, rows: Select[Any]) -> bool:
        return self._profiler.connection.execute(rows.limit(1)).first() is not None


def _contains(text: Sql, word: str) -> Sql:
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in word):
        return text.icontains(word, autoescape=True)
    # SQLite, and PostgreSQL in the C locale, fold the case of ASCII only.
    cases = ("|".join(map(re.escape, {letter, letter.lower(), letter.upper()})) for letter in word)
    return text.regexp_match("".join(f"(?:{either})" for either in cases))
