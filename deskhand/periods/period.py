"""Calendar arithmetic, with the first day of the week and first month of the year that the settings give."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta

from deskhand.settings import settings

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


def first_month() -> int:
    return settings().fiscal_year_start or 1


def containing(day: date, unit: str, *, fiscal: bool = True) -> Period:
    """Return the day, week, month, quarter, half or year that `day` is in. Unless `fiscal`, years start in January."""
    if unit in _DAYS:
        start = day - DAY * ((day.weekday() - settings().week_start) % _DAYS[unit])
    else:
        months_in = (day.month - (first_month() if fiscal else 1)) % _MONTHS[unit]
        start = shift(day.replace(day=1), "month", -months_in)
    return Period(start, shift(start, unit, 1) - DAY)


def fiscal_year(year: int) -> Period:
    """Return the fiscal year that ends in this calendar year."""
    return containing(date(year, 1, 1), "year")
