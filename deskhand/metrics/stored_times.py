"""Reads times as ORMs store them: as text, or as the seconds, milliseconds or microseconds since 1970."""

import re
from collections.abc import Collection
from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Double,
    Text,
    and_,
    case,
    cast,
    func,
    literal_column,
    or_,
    type_coerce,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from deskhand.periods.period import DAY, Period

Sql = ColumnElement[Any]

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?", re.ASCII)
# Sequelize writes `10:00:00.000 +00:00`, Rails `10:00:00 UTC`, and Go `10:00:00 +0800 CST m=+0.1`.
_SPACED_ZONE = re.compile(r"(.{10}[T ]\d\d:\d\d:[\d.]+) (?:UTC|([+-][\d:]+)(?: \S+(?: m=\S+)?)?)", re.ASCII)
# For each unit: how many make a second, and the range of numbers that are taken to be in it.
_UNITS = ((1, 1, 10**11), (10**3, 10**11, 10**14), (10**6, 10**14, 10**17))
# From 1979 to 2286. A smaller number is more likely an amount or a length of time.
_LIKELY_SECONDS = (3 * 10**8, 10**10)
# 2025030109, which as seconds would be in 2034.
_DATE_AND_HOUR = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])(?:[01]\d|2[0-3])")


def parse_time(text: str) -> datetime:
    """Parse an ISO date or time, or raise ValueError."""
    if not _ISO.fullmatch(text):
        raise ValueError("not an ISO time")
    spaced = _SPACED_ZONE.fullmatch(text)
    return datetime.fromisoformat(spaced[1] + (spaced[2] or "Z") if spaced else text)


def are_epochs(numbers: Collection[Any]) -> bool:
    """Whether the numbers are all likely times since 1970, or 0 for none."""
    low, high = _LIKELY_SECONDS
    times = [number for number in numbers if number]
    if times and all(_DATE_AND_HOUR.fullmatch(str(number)) for number in times):
        return False
    return all(any(low * unit <= number < high * unit for unit, _, _ in _UNITS) for number in times)


def epoch_within(number: Sql, period: Period, zone: ZoneInfo) -> Sql:
    """Compare the stored number itself, so that an index on it serves."""
    start, end = (
        int(datetime.combine(day, time(), zone).timestamp()) for day in (period.start, period.end + DAY)
    )
    number = type_coerce(number, BigInteger)
    return or_(
        *(
            and_(number >= max(start * unit, low), number < min(end * unit, high))
            for unit, low, high in _UNITS
        )
    )


class FromEpoch(FunctionElement[Any]):
    """A number since 1970 as a time: on SQLite and MySQL, one in UTC. 0 is NULL."""

    type = DateTime(timezone=True)
    inherit_cache = True


def _seconds(element: FromEpoch) -> Sql:
    (number,) = element.clauses
    number = type_coerce(number, BigInteger)
    return case(
        *(
            (number >= literal_column(str(low)), cast(number, Double) / literal_column(str(unit)))
            for unit, low, _ in reversed(_UNITS)
        )
    )


@compiles(FromEpoch)
def _on_postgresql(element: FromEpoch, compiler: Any, **options: Any) -> Any:
    return compiler.process(func.to_timestamp(_seconds(element)), **options)


@compiles(FromEpoch, "mysql")
def _on_mysql(element: FromEpoch, compiler: Any, **options: Any) -> Any:
    # FROM_UNIXTIME ends in 2038.
    seconds = compiler.process(_seconds(element), **options)
    return f"TIMESTAMPADD(MICROSECOND, ROUND({seconds} * 1000000), TIMESTAMP '1970-01-01 00:00:00')"


@compiles(FromEpoch, "sqlite")
def _on_sqlite(element: FromEpoch, compiler: Any, **options: Any) -> Any:
    (value,) = element.clauses
    # Whole seconds, since SQLite would round a fraction up into the next day.
    moment = func.datetime(cast(_seconds(element), BigInteger), literal_column("'unixepoch'"), type_=Text)
    # Prisma writes numbers, and the column's default writes text.
    is_text = func.typeof(value) == literal_column("'text'")
    return compiler.process(case((is_text, value), else_=moment.concat(literal_column("'Z'"))), **options)
