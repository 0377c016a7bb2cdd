"""Days, weeks and months on SQLite."""

import sqlite3
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import (
    Connection,
    Integer,
    Text,
    and_,
    case,
    cast,
    func,
    literal_column,
    or_,
    type_coerce,
)

from deskhand.metrics.expression import Sql
from deskhand.metrics.stored_times import epoch_within, parse_time
from deskhand.metrics.times import Times, fiscal_label, is_fiscal
from deskhand.periods import Period
from deskhand.periods.period import DAY
from deskhand.settings import settings

_WIDTHS = {"day": 10, "month": 7, "year": 4}
_YEARS_IN_SQL = 20


def _substr(text: Sql, start: int, length: int) -> Sql:
    return func.substr(text, literal_column(str(start)), literal_column(str(length)), type_=Text)


class SqliteCalendar:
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
        if is_fiscal(unit):
            return fiscal_label(cast(func.nullif(_substr(local, 1, 4), ""), Integer), month, unit)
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
        # Each step below would convert a number to text again.
        if not times.in_utc or times.epochs is not None:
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
