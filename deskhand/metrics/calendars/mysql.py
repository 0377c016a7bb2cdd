"""Days, weeks and months on MySQL and MariaDB."""

from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from sqlalchemy import (
    Integer,
    Text,
    and_,
    case,
    func,
)

from deskhand.metrics import mysql_times
from deskhand.metrics.expression import Sql
from deskhand.metrics.profiling import is_text
from deskhand.metrics.stored import AsStored
from deskhand.metrics.stored_times import epoch_within
from deskhand.metrics.times import Times, fiscal_label, is_fiscal
from deskhand.periods import Period
from deskhand.periods.period import DAY
from deskhand.settings import settings


class MysqlCalendar:
    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone

    def bucket(self, times: Times, unit: str) -> Sql:
        day = func.date(self._local(times))
        if unit == "week":
            day = func.subdate(day, (func.weekday(day, type_=Integer) + 7 - settings().week_start) % 7)
        if is_fiscal(unit):
            return fiscal_label(func.year(day, type_=Integer), func.month(day, type_=Integer), unit)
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
