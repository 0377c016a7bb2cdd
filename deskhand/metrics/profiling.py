"""Profiles what columns really hold. SQLite lets any column hold anything, and dates are often stored as text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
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

from deskhand.metrics.expression import Untyped
from deskhand.metrics.reflection import is_imported
from deskhand.records import tables
from deskhand.records.history import tables as history

LARGE = 100_000
_SAMPLED = 5000
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?", re.ASCII)
# No leading zeros, which mark a code.
_NUMERAL = r"^ *(-?((0|[1-9][0-9]*)([.][0-9]+)?|[.][0-9]+))? *$"

Clock = Literal["date", "bare", "utc", "zoned"]


@dataclass(frozen=True)
class Contents:
    kind: Literal["number", "time", "other"]
    clocks: frozenset[Clock] = frozenset()
    """How its times are written: with no time of day, with no zone, in UTC or with another offset."""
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
        if is_deskhand_table(column.table):
            return Contents("time", frozenset({"utc"})) if isinstance(column.type, DateTime) else declared
        if isinstance(column.type, Boolean) or not (self.on_sqlite or is_text(column)):
            return declared
        if found := column.info.get("contents") or self._seen.get(column):
            return found
        values = self.sample(column)
        found = _observed(values) or declared
        if len(values) == _SAMPLED and found.kind != "other":
            values += self._extremes(column, found)
            found = _observed(values) or declared
        found = self._seen[column] = replace(found, has_blanks="" in values)
        if values and self.is_large(column.table):
            column.info["contents"] = found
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
    return Contents("number" if is_numeric(column) else "other")


def _observed(values: Sequence[Any]) -> Contents | None:
    filled = [value for value in values if value not in ("", None)]
    if not filled:
        return None
    if all(isinstance(value, int | float) for value in filled):
        return Contents("number")
    try:
        return Contents("time", frozenset(map(_clock, filled)))
    except ValueError:
        return Contents("other")


def _clock(value: Any) -> Clock:
    if not (isinstance(value, str) and _ISO.fullmatch(value)):
        raise ValueError("not an ISO time")
    offset = datetime.fromisoformat(value).utcoffset()
    if offset is None:
        return "bare" if len(value) > len("2025-03-01") else "date"
    return "zoned" if offset else "utc"
