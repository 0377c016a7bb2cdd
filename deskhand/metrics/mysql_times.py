"""Time zones on MySQL, whose own tables of them are empty on most servers."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Date, DateTime, Integer, cast, func, literal_column

Sql = ColumnElement[Any]

_FIRST, _LAST = datetime(1900, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
# No zone has changed its clocks twice within this time.
_STEP = timedelta(days=3)


def shifted(moment: Sql, seconds: Sql) -> Sql:
    return func.timestampadd(literal_column("SECOND"), seconds, moment, type_=DateTime)


def in_zone(moment: Sql, zone: ZoneInfo) -> Sql:
    """Convert a time in UTC to the zone's."""
    changes, offsets = _offsets(zone)
    if not changes:
        return shifted(moment, literal_column(offsets))
    seconds = func.timestampdiff(literal_column("SECOND"), _FIRST.replace(tzinfo=None), moment)
    # INTERVAL is a binary search, and ELT picks by position.
    position = func.interval(seconds, literal_column(changes), type_=Integer) + 1
    return shifted(moment, func.elt(position, literal_column(offsets)))


def iso_time(value: Sql) -> Sql:
    """Read ISO text as a time, in UTC if it has an offset. A cast would ignore that, or fail."""
    if isinstance(value.type, Date | DateTime):
        return value
    written = func.timestamp(func.regexp_substr(value, "^[0-9-]+([T ][0-9][0-9:]+([.][0-9]{1,6})?)?"))
    after_date = func.substr(value, len("2025-03-01T"))
    # +08, +0800 and +08:00 all become 80000, which as a time is eight hours.
    offset = cast(
        func.rpad(func.replace(func.regexp_substr(after_date, "[+-][0-9:]+"), ":", ""), 7, "0"), Integer
    )
    return shifted(written, -func.coalesce(func.time_to_sec(offset), 0))


def has_offset(text: Sql) -> Sql:
    return text.regexp_match(":.*[ZU+-]")


@cache
def _offsets(zone: ZoneInfo) -> tuple[str, str]:
    """List, as SQL, the seconds from 1900 at which the zone's clocks change, and its offsets around them."""

    def offset(moment: datetime) -> int:
        return (moment.astimezone(zone).utcoffset() or timedelta()) // _SECOND

    changes, offsets = [], [offset(_FIRST)]
    for step in range((_LAST - _FIRST) // _STEP):
        start = _FIRST + step * _STEP
        if (following := offset(start + _STEP)) != offsets[-1]:
            seconds = range(_STEP // _SECOND + 1)
            passed = bisect_left(seconds, True, key=lambda at: offset(start + at * _SECOND) == following)
            changes.append((start - _FIRST) // _SECOND + passed)
            offsets.append(following)
    return ", ".join(map(str, changes)), ", ".join(map(str, offsets))
