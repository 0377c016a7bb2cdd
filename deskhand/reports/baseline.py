"""Resolves the two periods of a comparison. One may be relative to the other, as "the month before" is."""

import re
from datetime import date

from deskhand import periods
from deskhand.errors import InvalidInput, ToolError
from deskhand.metrics.model import spelling
from deskhand.periods.period import DAY, Period, containing, shift

_UNITS = {
    "day": "day|天|日",
    "week": "week|周|星期",
    "month": "month|月",
    "quarter": "quarter|季度",
    "year": "year|年",
}
_SAME = "same (?:period|time|day|week|month|quarter)"
_ONE_BACK = (
    f"(?:{_SAME} (?:the |a )?)?(?:(?:previous|prior|preceding) UNIT|UNIT (?:before(?: that| it)?|earlier))"
    f"|{_SAME} (?:last UNIT|a UNIT ago)|UNIT[ -](?:on|over)[ -]UNIT|再?前一个?UNIT|再上一?个?UNIT|[上去]一?个?UNIT同期"
)
_PREVIOUS_PERIOD = re.compile("|(?:previous|prior|preceding) period|(?:period|one) before|[环環]比|上一?期")
_SAYS_NOTHING = re.compile("^(?:the|an?|one) (?!before)|^the |(?:fiscal|financial) (?=year|quarter)|财")
_FROM_TO = re.compile("(?:from |between |从)(.+?)(?: to | and |到|至)(.+)")
_TO_DATE = re.compile("to[ -]date|so far|[wmqy]td|至今|以来|到现在|到目前")


def two_periods(period: str, baseline: str, today: date) -> tuple[Period, Period]:
    """Return the earlier and the later period, in whichever order they were named."""
    period = period or _implied_period(spelling(baseline))
    if not period:
        raise ToolError("A comparison needs a period. Name one, such as 'last month'.")
    try:
        if not baseline and (ends := _range_ends(period, today)):
            return ends
        named = periods.resolve(period, today)
        words = _SAYS_NOTHING.sub("", spelling(baseline))
        other = _relative(named, spelling(period), words) or periods.resolve(baseline, today)
    except InvalidInput as error:
        raise ToolError(str(error)) from None
    except (ValueError, OverflowError):
        raise ToolError(f"The calendar has no period before {period!r}. Name a later one.") from None
    if other == named:
        raise ToolError(f"Both periods are {named.start} to {named.end}. Name two different ones.")
    return (other, named) if (other.start, other.end) < (named.start, named.end) else (named, other)


def _implied_period(baseline: str) -> str:
    """Return the period that "year over year" or 环比 implies when none is named."""
    if not (match := periods.BASELINE.fullmatch(baseline)):
        return ""
    step = match["step"] or {"yoy": "year", "同比": "year", "环比": "month", "環比": "month"}.get(baseline)
    return {None: "", "year": "year to date", "day": "yesterday"}.get(step, f"last {step}")


def length(period: Period) -> int:
    return (period.end - period.start).days + 1


def _range_ends(period: str, today: date) -> tuple[Period, Period] | None:
    """Split "from May to June" into two months to compare, though the words also name one range."""
    if not (match := _FROM_TO.fullmatch(spelling(period))):
        return None
    whole = periods.resolve(period, today)
    for unit in list(_UNITS)[1:]:
        first = Period(whole.start, shift(whole.start, unit, 1) - DAY)
        last = Period(shift(whole.end + DAY, unit, -1), whole.end)
        # The range gives the years. Its first words tell months from quarters, and both from single days.
        if first != last and abs(length(periods.resolve(match[1], today)) - length(first)) <= 1:
            is_alike = abs(length(periods.resolve(match[2], today)) - length(last)) <= 1
            return (first, last) if is_alike else None
    return None


def _relative(period: Period, period_text: str, words: str) -> Period | None:
    if _PREVIOUS_PERIOD.fullmatch(words):
        return _previous_period(period, period_text)
    # Nobody who compares March with "last year" means all twelve months.
    if words in ("yoy", "同比") or (words in ("last year", "去年") and length(period) < 365):
        return _shift_back(period, "year", 1)
    for unit, names in _UNITS.items():
        if re.fullmatch(_ONE_BACK.replace("UNIT", f"(?:{names})"), words):
            return _shift_back(period, unit, 1)
    return None


def _previous_period(period: Period, period_text: str) -> Period:
    if _TO_DATE.search(period_text):
        fitting = [unit for unit in list(_UNITS)[1:] if containing(period.end, unit).start == period.start]
        # In January, the month, quarter and year to date are the same days.
        mentioned = [unit for unit in fitting if re.search(f"{_UNITS[unit]}|{unit[0]}td", period_text)]
        if unit := next(iter(mentioned or fitting), None):
            return _shift_back(period, unit, 1)
    if period.start.day == (period.end + DAY).day == 1:
        months = (period.end.year - period.start.year) * 12 + period.end.month - period.start.month + 1
        return _shift_back(period, "month", months)
    return _shift_back(period, "day", length(period))


def _shift_back(period: Period, unit: str, count: int) -> Period:
    end = shift(period.end, unit, -count)
    if unit not in ("day", "week") and period.start.day == (period.end + DAY).day == 1:
        end = containing(end, "month").end
    return Period(shift(period.start, unit, -count), end)
