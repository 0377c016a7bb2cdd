"""Cutting stored times into the desk's own days, weeks, months, quarters and years."""

import sqlite3
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Date, DateTime, Text, and_, func, literal, or_, select, type_coerce
from sqlalchemy.exc import DataError

from deskhand.errors import ConfigError
from deskhand.metrics.expression import Sql, Untyped
from deskhand.periods import Period
from deskhand.periods.period import DAY

_LABELS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - DAY * day.weekday()).isoformat(),
    "month": lambda day: day.isoformat()[:7],
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
    "year": lambda day: day.isoformat()[:4],
}
_FORMATS = {
    "day": "YYYY-MM-DD",
    "week": "YYYY-MM-DD",
    "month": "YYYY-MM",
    "quarter": 'YYYY-"Q"Q',
    "year": "YYYY",
}


class Calendar(Protocol):
    def can_read(self, column: Sql) -> bool: ...

    def moment(self, column: Sql) -> Sql:
        """The column's time, or NULL where it has none."""

    def label(self, moment: Sql, unit: str) -> Sql: ...

    def within(self, column: Sql, period: Period) -> Sql: ...


def calendar(connection: Connection, zone: ZoneInfo, stored_in_utc: bool) -> Calendar:
    kind = _SqliteCalendar if connection.dialect.name == "sqlite" else _PostgresCalendar
    return kind(connection, zone, stored_in_utc)


class _SqliteCalendar:
    """SQLite keeps times as text and knows no zones, so Python does the cutting."""

    def __init__(self, connection: Connection, zone: ZoneInfo, stored_in_utc: bool) -> None:
        self._connection, self._zone, self._stored_in_utc = connection, zone, stored_in_utc
        driver = connection.connection.driver_connection
        assert isinstance(driver, sqlite3.Connection)
        driver.create_function("deskhand_label", 2, self._label, deterministic=True)

    def can_read(self, column: Sql) -> bool:
        text = type_coerce(column, Untyped())
        for edge in (func.min, func.max):
            value = self._connection.scalar(select(edge(text)).where(text != ""))
            try:
                if value is not None and not value.startswith(
                    datetime.fromisoformat(value).date().isoformat()
                ):
                    return False
            except (AttributeError, ValueError):
                return False
        return True

    def moment(self, column: Sql) -> Sql:
        return func.nullif(column, literal("", Untyped()), type_=Text)

    def label(self, moment: Sql, unit: str) -> Sql:
        return func.deskhand_label(moment, unit, type_=Text)

    def within(self, column: Sql, period: Period) -> Sql:
        # Comparing the text lets an index work, and leaves Python only the days near each end.
        text, start, end = type_coerce(column, Text), period.start, period.end
        surely = and_(text >= str(start + 2 * DAY), text < str(end - DAY))
        exactly = self.label(column, "day").between(str(start), str(end))
        return and_(text >= str(start - 2 * DAY), text < str(end + 3 * DAY), or_(surely, exactly))

    def _label(self, text: Any, unit: str) -> str | None:
        if not text:
            return None
        moment = datetime.fromisoformat(text)
        if moment.tzinfo is None and self._stored_in_utc and len(text) > len("2025-03-01"):
            moment = moment.replace(tzinfo=UTC)
        return _LABELS[unit]((moment.astimezone(self._zone) if moment.tzinfo else moment).date())


class _PostgresCalendar:
    def __init__(self, connection: Connection, zone: ZoneInfo, stored_in_utc: bool) -> None:
        self._zone, self._stored_in_utc = zone, stored_in_utc
        try:
            # AT TIME ZONE would take a name such as CET for a fixed offset, with no summer time.
            connection.execute(select(func.set_config("TimeZone", str(zone), True)))
        except DataError:
            raise ConfigError(
                f"PostgreSQL does not know the time zone {zone}; set DESKHAND_TIMEZONE, as in Asia/Shanghai."
            ) from None

    def can_read(self, column: Sql) -> bool:
        return isinstance(column.type, Date | DateTime)

    def moment(self, column: Sql) -> Sql:
        return func.timezone("UTC", column) if self._is_bare_utc(column) else column

    def label(self, moment: Sql, unit: str) -> Sql:
        return func.to_char(func.date_trunc(unit, moment), _FORMATS[unit], type_=Text)

    def within(self, column: Sql, period: Period) -> Sql:
        return and_(
            column >= self._start(column, period.start), column < self._start(column, period.end + DAY)
        )

    def _start(self, column: Sql, day: date) -> date:
        if not isinstance(column.type, DateTime):
            return day
        midnight = datetime.combine(day, time(), self._zone)
        if column.type.timezone:
            return midnight
        return (midnight.astimezone(UTC) if self._stored_in_utc else midnight).replace(tzinfo=None)

    def _is_bare_utc(self, column: Sql) -> bool:
        return self._stored_in_utc and isinstance(column.type, DateTime) and not column.type.timezone
