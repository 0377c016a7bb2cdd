"""Filters on dimensions. Values are checked against the data, so that a typo is an error and not a zero."""

import re
from collections.abc import Sequence
from datetime import date
from functools import partial

from sqlalchemy import false, func, or_

from deskhand.errors import ToolError
from deskhand.metrics.conditions import as_text, booleans_meant, compared, one_of
from deskhand.metrics.expression import Sql
from deskhand.metrics.known_values import KnownValues
from deskhand.metrics.model import spelling
from deskhand.metrics.names import meanings
from deskhand.metrics.profiling import Profiler
from deskhand.metrics.request import COMPARISONS, Filter, days
from deskhand.metrics.source import Source
from deskhand.metrics.times import Calendar
from deskhand.periods import Period
from deskhand.periods.period import DAY
from deskhand.records.column_types import storable

_FIRST_DAY, _LAST_DAY = date(1, 1, 10), date(9999, 12, 20)


class FilterBuilder:
    def __init__(self, profiler: Profiler, calendar: Calendar, today: date) -> None:
        self._profiler, self._calendar, self._today = profiler, calendar, today
        self.applied: dict[str, list[str]] = {}
        """The values or tests applied to each name, formatted for display."""

    def record(self, test: Filter, values: Sequence[str]) -> None:
        sign = "" if test.operator == "=" else f"{test.operator} "
        shown = (sign + (value or "(empty)") for value in values)
        self.applied[test.name] = list(dict.fromkeys([*self.applied.get(test.name, ()), *shown]))

    def condition(self, source: Source, known: KnownValues, test: Filter) -> Sql:
        column = source.dimension(test.name)
        if test.operator == "!=" and test.name in source.overlapping:
            raise ToolError(
                f"One record can have more than one {test.name}, so leaving one out has no single meaning. "
                f"Name the values of {test.name} to keep."
            )
        if test.operator in COMPARISONS:
            return self._comparison(source, column, test)
        if test.operator == "contains":
            return self._containing(column, known, test)
        non_empty = test._replace(values=[storable(word) for word in test.values if word])
        matches = self._equal(source, column, known, non_empty) if non_empty.values else false()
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
            return compared(source.values.number(column), test)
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

    def _containing(self, column: Sql, known: KnownValues, test: Filter) -> Sql:
        words = [*map(storable, test.values)]
        for word in words:
            if not known.has(partial(_contains, word=word)):
                raise known.none_contains(word)
        self.record(test, words)
        return or_(*(_contains(column, word) for word in words))

    def _equal(self, source: Source, column: Sql, known: KnownValues, test: Filter) -> Sql:
        contents, values = self._profiler.contents(source.stored[column]), test.values
        if booleans := booleans_meant(column, values):
            values = [str(boolean).lower() for boolean in booleans]
        elif contents.kind == "number":
            synonyms = meanings(known.dimension.values)
            values = [synonyms.get(spelling(word), word) for word in test.values]
            for word, value in zip(test.values, values, strict=True):
                is_equal = partial(compared, test=Filter(test.name, "=", [value]))
                if not (known.is_listed(value) or known.has(is_equal)):
                    raise known.unknown(word)
        elif contents.kind == "time" and not any(":" in word for word in values):
            periods = [days(word, self._today) for word in values]
            self.record(
                test, [f"{p.start}" if p.start == p.end else f"{p.start} to {p.end}" for p in periods]
            )
            return or_(*(self._calendar.within(source.times(column), period) for period in periods))
        else:
            values = [value for word in values for value in known.matching(word)]
        self.record(test, values)
        return one_of(source.values.exact(column), contents, test.name, values)


def _contains(column: Sql, word: str) -> Sql:
    text = as_text(column)
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in word):
        return text.icontains(word, autoescape=True)
    # SQLite, and PostgreSQL in the C locale, fold the case of ASCII only.
    cases = ("|".join(map(re.escape, {letter, letter.lower(), letter.upper()})) for letter in word)
    return text.regexp_match("".join(f"(?:{either})" for either in cases))
