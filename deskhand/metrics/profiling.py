"""Profiles what columns really hold. SQLite lets any column hold anything, and dates are often stored as text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Date,
    DateTime,
    Enum,
    Float,
    Integer,
    Numeric,
    String,
    Table,
    func,
    literal_column,
    select,
    type_coerce,
)

from deskhand.metrics.expression import Untyped, is_interval
from deskhand.metrics.reflection import is_imported
from deskhand.metrics.stored_times import are_epochs, parse_time
from deskhand.records import tables
from deskhand.records.history import tables as history

LARGE = 100_000
_SAMPLED = 5000
_TIME_NAME = re.compile(
    r"(?:(?:_|\b)(?i:at|on|ts)|[a-z](?:At|On|Ts)|(?i:time|date|stamp|created|updated)|时间|日期)(?i:_?ms)?$"
)
# No leading zeros, which mark a code.
_NUMERAL = r"^ *(-?((0|[1-9][0-9]*)([.][0-9]+)?|[.][0-9]+))? *$"

Clock = Literal["date", "bare", "utc", "zoned", "epoch"]


@dataclass(frozen=True)
class Contents:
    kind: Literal["number", "time", "other"]
    clocks: frozenset[Clock] = frozenset()
    """How its times are written: with no time of day, with no zone, in UTC, with another offset or as a number."""
    has_blanks: bool = False
    """Whether '' stands for a missing value."""


def is_deskhand_table(table: Table) -> bool:
    """Whether Deskhand wrote it, so its types are reliable and its times UTC."""
    return is_imported(table) or table.name in tables.metadata.tables or table.name in history.metadata.tables


def is_text(column: Any) -> bool:
    return isinstance(column.type, String) and not isinstance(column.type, Enum)


def is_numeric(column: Any) -> bool:
    return isinstance(column.type, Integer | Numeric | Float) or is_money(column)


def is_money(column: Any) -> bool:
    """Whether it has PostgreSQL's MONEY type, which reads as text such as $1,200.50."""
    return type(column.type).__name__ == "MONEY"


def is_duration(column: Any) -> bool:
    """Whether it is PostgreSQL's `interval`, or MySQL's TIME, which serves as one."""
    return is_interval(column) or bool(column.info.get("duration"))


class Profiler:
    """Profiles columns. A small table is sampled for each query; a large one's results are cached in `info`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.on_sqlite = connection.dialect.name == "sqlite"
        self._small: set[Table] = set()
        self._seen: dict[Column[Any], Contents] = {}

    def is_large(self, table: Table) -> bool:
        """Whether an extra scan would be slow. A view always counts, since it may hide any amount of work."""
        if not table.info.get("large") and table not in self._small:
            beyond = select(literal_column("1", Integer)).select_from(table).offset(LARGE).limit(1)
            if table.info.get("view") or self.connection.scalar(beyond):
                table.info["large"] = True
            else:
                self._small.add(table)
        return table not in self._small

    def sample(self, column: Column[Any], size: int = _SAMPLED) -> list[Any]:
        raw = type_coerce(column, Untyped())
        return list(self.connection.scalars(select(raw).where(raw.is_not(None)).limit(size)))

    def contents(self, column: Column[Any]) -> Contents:
        declared = _declared(column)
        expects_times = declared.kind == "time" or bool(_TIME_NAME.search(column.name))
        may_be_epochs = expects_times and isinstance(column.type, Integer | Numeric | Float)
        if is_deskhand_table(column.table) and not (may_be_epochs and is_imported(column.table)):
            return Contents("time", frozenset({"utc"})) if isinstance(column.type, DateTime) else declared
        if isinstance(column.type, Boolean) or not (self.on_sqlite or is_text(column) or may_be_epochs):
            return declared
        if found := column.info.get("contents") or self._seen.get(column):
            return found
        values = self.sample(column)
        found = _observed(values, expects_times) or declared
        if len(values) == _SAMPLED and found.kind != "other" and (self.on_sqlite or is_text(column)):
            values += self._extremes(column, found)
            found = _observed(values, expects_times) or declared
        if may_be_epochs and not any(values):
            found = declared
        found = self._seen[column] = replace(found, has_blanks="" in values)
        if values and self.is_large(column.table):
            column.info["contents"] = found
        return found

    def as_times(self, column: Column[Any]) -> Contents:
        """Profile a column that the metrics file uses as a time. Its numbers may be times whatever its name."""
        found = self.contents(column)
        if found.kind == "number" and not is_duration(column) and not is_money(column):
            values = self.sample(column)
            found = _observed(values, expects_times=True) or Contents("time", frozenset({"epoch"}))
            return replace(found, has_blanks="" in values)
        return found

    def holds_numerals(self, column: Column[Any]) -> bool:
        """Whether it is text, all of it plain numbers or blank. SQLite would read any other text as 0."""
        if not is_text(column):
            return False
        if (known := column.info.get("numerals")) is not None:
            return bool(known)
        other = select(column).where(~column.regexp_match(_NUMERAL))
        found = not self.connection.scalar(select(other.exists()))
        if self.is_large(column.table):
            column.info["numerals"] = found
        return found

    def _extremes(self, column: Column[Any], found: Contents) -> list[Any]:
        """Return the values that sort first and last, where those that do not fit end up.

        Text sorts after every number, and other date formats before or after the ISO ones.
        """
        raw = type_coerce(column, Untyped())
        ends = [self.connection.scalar(select(func.max(raw)).where(raw >= ""))]
        if found.kind == "time":
            ends.append(self.connection.scalar(select(func.min(raw))))
            if ends[-1] == "":
                ends.append(self.connection.scalar(select(func.min(raw)).where(raw != "")))
        return ends


def _declared(column: Column[Any]) -> Contents:
    if isinstance(column.type, DateTime):
        return Contents("time", frozenset({"utc" if column.type.timezone else "bare"}))
    if isinstance(column.type, Date):
        return Contents("time", frozenset({"date"}))
    is_number = is_numeric(column) or is_duration(column) or column.info.get("number")
    return Contents("number" if is_number else "other")


def _observed(values: Sequence[Any], expects_times: bool) -> Contents | None:
    filled = [value for value in values if value not in ("", None)]
    if not filled:
        return None
    numbers = [value for value in filled if isinstance(value, int | float | Decimal)]
    if numbers and not (expects_times and are_epochs(numbers)):
        return Contents("number" if len(numbers) == len(filled) else "other")
    try:
        return Contents("time", frozenset(map(_clock, filled)))
    except (ValueError, TypeError):
        return Contents("other")


def _clock(value: Any) -> Clock:
    if isinstance(value, int | float | Decimal):
        return "epoch"
    offset = parse_time(value).utcoffset()
    if offset is None:
        return "bare" if len(value) > len("2025-03-01") else "date"
    return "zoned" if offset else "utc"
