"""Reads a stored column in the form that compares and adds up exactly, or refuses it."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Integer,
    Numeric,
    Text,
    cast,
    extract,
    func,
    literal,
    type_coerce,
)
from sqlalchemy.types import NullType

from deskhand.metrics.expression import Sql, Untyped
from deskhand.metrics.profiling import Profiler, is_duration, is_money, is_numeric, is_text
from deskhand.metrics.schema import SchemaMismatch
from deskhand.metrics.stored_times import FromEpoch


class Values:
    def __init__(self, profiler: Profiler, stored: Mapping[Sql, Column[Any]]) -> None:
        self._profiler, self._stored = profiler, stored
        self.notes: list[str] = []

    def value(self, column: Sql, as_number: bool) -> Sql:
        stored = self._stored[column]
        # SQLite would add up "$1,200" as 0.
        if is_numeric(stored) and self._profiler.contents(stored).kind == "other":
            raise SchemaMismatch(
                f"{stored} holds text among its numbers. Fix those rows, or leave them out in a view."
            )
        if as_number:
            return self.number(column)
        if isinstance(stored.type, Date | DateTime | NullType):
            clocks = self._profiler.contents(stored).clocks
            if clocks == {"epoch"}:
                # As a number, so that a comparison with a date knows to convert it.
                return type_coerce(self.exact(column), BigInteger)
            if "epoch" in clocks:
                return FromEpoch(self.exact(column))
        # A length of time can be compared with text such as '2 hours'.
        return column if is_duration(stored) else self.exact(column)

    def number(self, column: Sql) -> Sql:
        """Read the column as a number, or raise. SQLite would sum anything, and read a date as its year."""
        stored = self._stored[column]
        if isinstance(stored.type, Boolean):
            return cast(column, Integer)
        if self._profiler.holds_numerals(stored):
            return cast(func.nullif(func.trim(column), ""), Numeric)
        # A server's type that SQLAlchemy does not know may well be a number.
        is_unknown = isinstance(stored.type, NullType) and not self._profiler.on_sqlite
        if not (is_numeric(stored) or is_unknown):
            contents = self._profiler.contents(stored)
            if contents.kind == "time" and contents.clocks != {"epoch"}:
                raise SchemaMismatch(
                    f"{stored} does not hold numbers. For the time between two, use days_between."
                )
            if contents.kind == "other" and self._profiler.sample(stored, 1):
                raise SchemaMismatch(
                    f"{stored} does not hold numbers, or not only plain ones such as 1200.50. "
                    "Choose a numeric column, or convert this one in a view."
                )
        return self.exact(column)

    def exact(self, column: Sql) -> Sql:
        """Return the column in the form that sums and compares exactly."""
        stored: Any = self._stored.get(column, column)
        if is_duration(stored):
            self.notes.append(f"{stored} is a length of time, and was read in seconds.")
            on_mysql = self._profiler.connection.dialect.name == "mysql"
            return cast(func.time_to_sec(column) if on_mysql else extract("epoch", column), Numeric)
        if not self._profiler.on_sqlite:
            if is_money(column):
                return cast(column, Numeric)
            # PostgreSQL adds up `real` in single precision, which loses cents. Its text is what was stored.
            return cast(cast(column, Text), Numeric) if isinstance(column.type, REAL) else column
        if not is_text(stored) and self._profiler.contents(stored).has_blanks:
            return func.nullif(column, literal("", Untyped()), type_=column.type)
        return column
