"""Buckets stored times into days, weeks, months, quarters and years, in the configured time zone."""

from datetime import date
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from deskhand.metrics.calendars.mysql import MysqlCalendar
from deskhand.metrics.calendars.postgres import PostgresCalendar
from deskhand.metrics.calendars.sqlite import SqliteCalendar
from deskhand.metrics.times import Calendar


def calendar(connection: Connection, zone: ZoneInfo, today: date) -> Calendar:
    if connection.dialect.name == "sqlite":
        return SqliteCalendar(connection, zone, today)
    if connection.dialect.name == "mysql":
        return MysqlCalendar(zone)
    return PostgresCalendar(connection, zone)
