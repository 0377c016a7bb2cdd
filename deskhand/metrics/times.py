"""Buckets stored times into days, weeks, months, quarters and years, in the configured time zone."""

import sqlite3
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple, Protocol
from zoneinfo import ZoneInfo

from sqlalchemy import (
    Connection,
    Date,
    DateTime,
    Integer,
    Interval,
    Text,
    and_,
    case,
    cast,
    func,
    literal,
    literal_column,
    or_,
    select,
    type_coerce,
)
from sqlalchemy.exc import DataError

from deskhand.errors import ConfigError
from deskhand.metrics import mysql_times
from deskhand.metrics.expression import Sql
from deskhand.metrics.profiling import Clock, is_text
from deskhand.metrics.stored import AsStored
from deskhand.metrics.stored_times import epoch_within, parse_time
from deskhand.periods import Period
from deskhand.periods.period import DAY, first_month
from deskhand.settings import settings

_WIDTHS = {"day": 10, "month": 7, "year": 4}
_FORMATS = {
    "day": "YYYY-MM-DD",
    "week": "YYYY-MM-DD",
    "month": "YYYY-MM",
    "quarter": 'YYYY-"Q"Q',
    "year": "YYYY",
}
_YEARS_IN_SQL = 20


class Times(NamedTuple):
    """A column of times, and how to read it."""

    column: Sql
    clocks: frozenset[Clock]
    bare_is_utc: bool
    has_blanks: bool
    epochs: Sql | None = None
    """The numbers that the times are stored as, if they all are."""

    @property
    def as_written(self) -> bool:
        return self.clocks <= ({"date"} if self.bare_is_utc else {"date", "bare"})

    @property
    def in_utc(self) -> bool:
        return self.clocks <= ({"utc", "bare"} if self.bare_is_utc else {"utc"})


class Calendar(Protocol):
    def bucket(self, times: Times, unit: str) -> Sql:
        """Return the expression to group by, NULL where there is no time. It runs for every row: keep it cheap."""

    def label(self, bucket: Sql, unit: str) -> Sql: ...

    def within(self, times: Times, period: Period) -> Sql: ...


def calendar(connection: Connection, zone: ZoneInfo, today: date) -> Calendar:
    if connection.dialect.name == "sqlite":
        return _SqliteCalendar(connection, zone, today)
    if connection.dialect.name == "mysql":
        return _MysqlCalendar(zone)
    return _PostgresCalendar(connection, zone)


def _fiscal_label(year: Sql, month: Sql, unit: str) -> Sql:
    """Spell FY2026 or FY2026-Q1 from a calendar year and month."""
    first = first_month()
    label = literal("FY").concat(cast(year + case((month >= first, 1), else_=0), Text))
    if unit == "year":
        return label
    return label.concat("-Q").concat(cast((month + 12 - first) % 12 // 3 + 1, Text))


def _is_fiscal(unit: str) -> bool:
    return unit in ("quarter", "year") and first_month() != 1


def _substr(text: Sql, start: int, length: int) -> Sql:
    return func.substr(text, literal_column(str(start)), literal_column(str(length)), type_=Text)


class _SqliteCalendar:
    """SQLite stores times as text and has no time zones. Python is slow, so it does only what SQL cannot."""

    def __init__(self, connection: Connection, zone: ZoneInfo, today: date) -> None:
        self._zone, self._year = zone, today.year
        driver = connection.connection.driver_connection
        assert isinstance(driver, sqlite3.Connection)
        driver.create_function("deskhand_day", 2, self._day, deterministic=True)
        driver.create_function("deskhand_iso", 1, _iso, deterministic=True)

    def bucket(self, times: Times, unit: str) -> Sql:
        local = self._local(times)
        if unit not in ("day", "week") and not self._is_local(times):
            # No zone moves the middle of a month out of it.
            local = case(
                (_substr(times.column, 9, 2).between("03", "26"), type_coerce(times.column, Text)),
                else_=local,
            )
        if unit == "week":
            first_day = f"weekday {(settings().week_start + 1) % 7}"
            return func.date(_substr(local, 1, 10), "-6 days", first_day, type_=Text)
        month = cast(func.nullif(_substr(local, 6, 2), ""), Integer)
        if _is_fiscal(unit):
            return _fiscal_label(cast(func.nullif(_substr(local, 1, 4), ""), Integer), month, unit)
        if unit == "quarter":
            return _substr(local, 1, 4).concat("-Q").concat(cast((month + 2) // 3, Text))
        if unit == "day" and not self._is_local(times):
            return local
        prefix = _substr(local, 1, _WIDTHS[unit])
        return func.nullif(prefix, "", type_=Text) if times.has_blanks else prefix

    def label(self, bucket: Sql, unit: str) -> Sql:
        return bucket

    def within(self, times: Times, period: Period) -> Sql:
        if times.epochs is not None:
            return epoch_within(times.epochs, period, self._zone)
        text, start, end = type_coerce(times.column, Text), period.start, period.end
        if self._is_local(times):
            return and_(text >= str(start), text < str(end + DAY))
        # Comparing the text lets an index work, and leaves only the days near each end to be converted.
        well_inside = and_(text >= str(start + 2 * DAY), text < str(end - DAY))
        inside_locally = self._local(times).between(str(start), str(end))
        return and_(text >= str(start - 2 * DAY), text < str(end + 3 * DAY), or_(well_inside, inside_locally))

    def _is_local(self, times: Times) -> bool:
        return times.as_written or (times.in_utc and str(self._zone) in ("UTC", "Etc/UTC"))

    def _local(self, times: Times) -> Sql:
        """Return the local date or, where no conversion is needed, the text that starts with it."""
        text = type_coerce(times.column, Text)
        if self._is_local(times):
            return text
        in_python = func.deskhand_day(text, times.bare_is_utc, type_=Text)
        if not times.in_utc:
            return in_python
        # Without the fraction, which SQLite may round up into the next day.
        to_the_second = _substr(text, 1, 19)
        steps = (
            (
                text >= str(day),
                in_python if offset is None else func.date(to_the_second, f"{offset} seconds", type_=Text),
            )
            for day, offset in _offsets(self._zone, self._year)
        )
        return case(*steps, else_=in_python)

    def _day(self, text: Any, bare_is_utc: bool) -> str | None:
        if not text:
            return None
        moment = parse_time(text)
        if moment.tzinfo is None and bare_is_utc and len(text) > len("2025-03-01"):
            moment = moment.replace(tzinfo=UTC)
        return (moment.astimezone(self._zone) if moment.tzinfo else moment).date().isoformat()


def _iso(text: Any) -> str | None:
    """Rewrite a time whose zone SQLite cannot read, such as +0800."""
    try:
        return parse_time(text).isoformat()
    except (ValueError, TypeError):
        return None


@cache
def _offsets(zone: ZoneInfo, year: int) -> list[tuple[date, int | None]]:
    """List the UTC day from which each offset holds, newest first. None on a day of change, and in the future."""

    def offset(day: date) -> int:
        return int(
            (datetime.combine(day, time(), UTC).astimezone(zone).utcoffset() or timedelta()).total_seconds()
        )

    def steps(day: date, last: date) -> Iterator[tuple[date, int | None]]:
        current = offset(day)
        yield day, current
        while (day := day + DAY) < last:
            if (changed := offset(day)) != current:
                yield from ((day - DAY, None), (day, current := changed))
        yield last, None

    return list(steps(date(max(1, year - _YEARS_IN_SQL), 1, 1), date(year + 1, 1, 1)))[::-1]


class _PostgresCalendar:
    def __init__(self, connection: Connection, zone: ZoneInfo) -> None:
        self._zone = zone
        try:
            # AT TIME ZONE would take a name such as CET for a fixed offset, with no summer time.
            connection.execute(select(func.set_config("TimeZone", str(zone), True)))
        except DataError:
            raise ConfigError(
                f"PostgreSQL does not know the time zone {zone}; set DESKHAND_TIMEZONE, as in Asia/Shanghai."
            ) from None

    def bucket(self, times: Times, unit: str) -> Sql:
        moment = self._typed(times)
        if isinstance(moment.type, Date):
            # It would be cast to a time with a zone, which is slower to truncate.
            moment = cast(moment, DateTime)
        elif self._is_bare_utc(times):
            moment = func.timezone("UTC", moment)
        # Moved on until the step starts as PostgreSQL's does, on a Monday or in January.
        if _is_fiscal(unit):
            months = literal_column(f"interval '{13 - first_month()} months'", Interval)
            return func.date_trunc(unit, cast(moment, DateTime) + months)
        if unit == "week" and settings().week_start:
            days = literal_column(f"interval '{7 - settings().week_start} days'", Interval)
            return func.date_trunc(unit, cast(moment, DateTime) + days) - days
        return func.date_trunc(unit, moment)

    def label(self, bucket: Sql, unit: str) -> Sql:
        spelling = ('"FY"' if _is_fiscal(unit) else "") + _FORMATS[unit]
        # 'infinity' would be NULL, and so a second row of the undated.
        return func.coalesce(func.to_char(bucket, spelling, type_=Text), cast(bucket, Text))

    def within(self, times: Times, period: Period) -> Sql:
        if times.epochs is not None:
            return epoch_within(times.epochs, period, self._zone)
        moment = self._typed(times)

        def start(day: date) -> date:
            if not isinstance(moment.type, DateTime):
                return day
            midnight = datetime.combine(day, time(), self._zone)
            if moment.type.timezone:
                return midnight
            return (midnight.astimezone(UTC) if self._is_bare_utc(times) else midnight).replace(tzinfo=None)

        return and_(moment >= start(period.start), moment < start(period.end + DAY))

    def _typed(self, times: Times) -> Sql:
        if not is_text(times.column):
            return times.column
        text: Sql = func.nullif(times.column, "")
        if times.bare_is_utc:
            text = func.regexp_replace(text, r"([T ]\d\d:[\d:.]+)$", r"\1Z")
        return cast(text, DateTime(timezone=not times.as_written))

    def _is_bare_utc(self, times: Times) -> bool:
        return times.bare_is_utc and "bare" in times.clocks and not is_text(times.column)


class _MysqlCalendar:
    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone

    def bucket(self, times: Times, unit: str) -> Sql:
        day = func.date(self._local(times))
        if unit == "week":
            day = func.subdate(day, (func.weekday(day, type_=Integer) + 7 - settings().week_start) % 7)
        if _is_fiscal(unit):
            return _fiscal_label(func.year(day, type_=Integer), func.month(day, type_=Integer), unit)
        if unit == "quarter":
            return func.concat(func.date_format(day, "%Y-Q"), func.quarter(day), type_=Text)
        return func.date_format(day, {"month": "%Y-%m", "year": "%Y"}.get(unit, "%Y-%m-%d"), type_=Text)

    def label(self, bucket: Sql, unit: str) -> Sql:
        return bucket

    def within(self, times: Times, period: Period) -> Sql:
        if times.epochs is not None:
            return epoch_within(times.epochs, period, self._zone)
        start, end = (datetime.combine(day, time()) for day in (period.start, period.end + DAY))
        if is_text(times.column):
            return and_(self._local(times) >= start, self._local(times) < end)
        if not times.as_written:
            start, end = (
                at.replace(tzinfo=self._zone).astimezone(UTC).replace(tzinfo=None) for at in (start, end)
            )
        return and_(AsStored(times.column) >= start, AsStored(times.column) < end)

    def _local(self, times: Times) -> Sql:
        moment = mysql_times.iso_time(times.column)
        if times.as_written:
            return moment
        converted = mysql_times.in_zone(moment, self._zone)
        if not is_text(times.column):
            return converted
        has_zone = times.column.contains(":") if times.bare_is_utc else mysql_times.has_offset(times.column)
        return case((has_zone, converted), else_=moment)
