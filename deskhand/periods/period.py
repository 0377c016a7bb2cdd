"""Calendar arithmetic."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta

DAY = timedelta(days=1)
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "half": 6, "year": 12}


@dataclass(frozen=True)
class Period:
    """Whole days from `start` to `end`, both included."""

    start: date
    end: date


def shift(day: date, unit: str, count: int) -> date:
    """Return the same day `count` units later, or the last day of that month if it is shorter."""
    if unit in _DAYS:
        return day + DAY * _DAYS[unit] * count
    year, month = divmod(day.year * 12 + day.month - 1 + _MONTHS[unit] * count, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def containing(day: date, unit: str) -> Period:
    """Return the day, week (from Monday), month, quarter, half or year that `day` is in."""
    if unit in _DAYS:
        start = day - DAY * (day.weekday() % _DAYS[unit])
    else:
        start = date(day.year, day.month - (day.month - 1) % _MONTHS[unit], 1)
    return Period(start, shift(start, unit, 1) - DAY)
