"""Days, weeks and months on PostgreSQL."""

from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from sqlalchemy import (
    Connection,
    Date,
    DateTime,
    Interval,
    Text,
    and_,
    cast,
    func,
    literal_column,
    select,
)
from sqlalchemy.exc import DataError

from deskhand.errors import ConfigError
from deskhand.metrics.expression import Sql
from deskhand.metrics.profiling import is_text
from deskhand.metrics.stored_times import epoch_within
from deskhand.metrics.times import Times, is_fiscal
from deskhand.periods import Period
from deskhand.periods.period import DAY, first_month
from deskhand.settings import settings

_FORMATS = {
    "day": "YYYY-MM-DD",
    "week": "YYYY-MM-DD",
    "month": "YYYY-MM",
    "quarter": 'YYYY-"Q"Q',
    "year": "YYYY",
}


class PostgresCalendar:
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
        if is_fiscal(unit):
            months = literal_column(f"interval '{13 - first_month()} months'", Interval)
            return func.date_trunc(unit, cast(moment, DateTime) + months)
        if unit == "week" and settings().week_start:
            days = literal_column(f"interval '{7 - settings().week_start} days'", Interval)
            return func.date_trunc(unit, cast(moment, DateTime) + days) - days
        return func.date_trunc(unit, moment)

    def label(self, bucket: Sql, unit: str) -> Sql:
        spelling = ('"FY"' if is_fiscal(unit) else "") + _FORMATS[unit]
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
