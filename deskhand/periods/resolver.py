"""Resolves a whole phrase to its dates: a single period, a range, or "since"."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from deskhand.errors import InvalidInput
from deskhand.language import is_chinese
from deskhand.periods.grammar import DAY_OF_MONTH, TO, Unclear, Yearly, single
from deskhand.periods.period import DAY, Period, containing
from deskhand.periods.words import MONTHS, compiled, either, fold

_MAX_LENGTH = 120
_FULL_STOP = compiled(r"(?<!\.)[.?!。]$")
_FILLER = compiled(
    r"^(?:(?:in|on|for|during|over|within)\s)?(?:the\s)?(?:month\sof\s(?=\D+(?:\d{4})?$))?在?|(?:期间|之间|的)$"
)
_SINCE = [
    compiled(r"since\s(.+)"),
    compiled(r"(?:from\s)?(.+?)\s(?:on(?:wards?)?|(?:to|until|till) now)"),
    # "Last year to date" may well end a year ago.
    compiled(r"(?:from\s|(?!last|previous|prior))(.+?)\s(?:to date|so far)"),
    compiled(r"so far\s(?!last|previous|prior)(.+)"),
    compiled("(?:自从|自|从)?(.+?) (?:以来|至今|到现在|到目前为止|到目前|起|开始)"),
]
_AFTER = compiled(r"after\s(.+)|(.+?) [之以]后")
_WEEK = compiled(
    r"(?:the\s)?(?:week\s(?:of|containing|(?P<ends>end(?:ing|ed)))"
    r"|(?P<starts>week\s(?:starting|beginning|commencing)|w/c))\s(?P<day>.+)"
)
_HAN_WEEK = compiled("(?P<day>.+?)(?:所在的?那?|那|当)一?(?:周|个?星期)")
_OPENING = compiled(r"(?:from\s|between\s|从|自)?")
_MONTH = f"(?:{either(MONTHS)})"
# Ranges that name the month, or the word 月, once for both ends.
_SHORTHANDS = [
    (compiled(rf"({_MONTH}) (\d\d?) {TO} (\d\d?)(,?\s\d{{4}})?$"), r"\1 \2 to \1 \3\4"),
    (compiled(rf"(?<![\d-])(\d\d?) {TO} (\d\d?) ({_MONTH})"), r"\1 \3 to \2 \3"),
    (
        compiled(rf"({DAY_OF_MONTH} 月) ({DAY_OF_MONTH}) [日号]? {TO} ({DAY_OF_MONTH}) [日号]"),
        r"\1\2日到\1\3日",
    ),
    (compiled(rf"(?<![\d月])({DAY_OF_MONTH}) {TO} ({DAY_OF_MONTH} 月)"), r"\1月到\2"),
]
_ERRORS = {
    "unknown": ("I cannot read {!r} as a period.", "无法识别时间范围“{}”。"),
    "day or month": ("{!r} could be day first or month first.", "“{}”分不清哪个是月、哪个是日。"),
    "impossible": ("{!r} is not in the calendar.", "日历上没有“{}”。"),
    "backwards": ("{!r} ends before it starts.", "“{}”的结束早于开始。"),
}
_FISCAL_ERRORS = {
    "fiscal year": (
        "{!r} needs the fiscal year's first month. Name the months, or set DESKHAND_FISCAL_YEAR_START.",
        "不知道财年从几月开始，无法识别“{}”。请写出起止月份，或设置 DESKHAND_FISCAL_YEAR_START。",
    ),
    "fiscal or calendar": (
        "{!r} could be of the fiscal or the calendar year. Write it like 'Q3 FY2025' or 'Jul-Sep 2025'.",
        "“{}”分不清是财年还是自然年。可以这样写：2025财年第三季度、2025年7月到9月。",
    ),
}
_ENGLISH_ADVICE = (
    " Write it like 'last month', 'past 30 days', 'March 2025', '2025-03-01' or '2025-03-01 to 2025-03-15'."
)
_CHINESE_ADVICE = "可以这样写：上个月、最近30天、去年第四季度、2025年3月、2025-03-01到2025-03-15。"


def resolve(text: str, today: date) -> Period:
    """Return the days that `text` names. Raise InvalidInput unless all of it is understood."""
    try:
        words = _FULL_STOP.sub("", " ".join(fold(text).split()))
        period = _phrase(words, today) if len(text) <= _MAX_LENGTH else None
    except Unclear as doubt:
        problem = str(doubt)
    except (ValueError, OverflowError):
        problem = "impossible"
    else:
        if period and period.start <= period.end:
            return period
        problem = "backwards" if period else "unknown"
    english, chinese = _FISCAL_ERRORS.get(problem) or _ERRORS[problem]
    if problem in _ERRORS:
        english, chinese = english + _ENGLISH_ADVICE, chinese + _CHINESE_ADVICE
    raise InvalidInput((chinese if is_chinese(text) else english).format(text[:_MAX_LENGTH]))


def _phrase(text: str, today: date) -> Period | None:
    if whole := _single(text, today):
        return _latest(whole, today)
    for pattern in _SINCE:
        if (match := pattern.fullmatch(text)) and (first := _single(match[1], today)):
            return Period(_latest(first, today).start, today)
    if (match := _AFTER.fullmatch(text)) and (first := _single(match[1] or match[2], today)):
        return Period(_latest(first, today).end + DAY, today)
    return _range(text, today)


def _single(text: str, today: date) -> Period | Yearly | None:
    text = _FILLER.sub("", text.strip())
    return single(text, today) or _week(text, today)


def _week(text: str, today: date) -> Period | None:
    """Read a week that is named by one of its days."""
    match = _WEEK.fullmatch(text) or _HAN_WEEK.fullmatch(text)
    if not (match and (named := single(_FILLER.sub("", match["day"]), today))):
        return None
    day = _latest(named, today)
    if day.start != day.end:
        return None
    if match.groupdict().get("starts"):
        return Period(day.start, day.start + 6 * DAY)
    if match.groupdict().get("ends"):
        return Period(day.end - 6 * DAY, day.end)
    return containing(day.start, "week")


def _range(text: str, today: date) -> Period | None:
    link = compiled(f"(?:and|{TO})" if text.startswith("between ") else TO)
    text = _OPENING.sub("", text, count=1)
    for pattern, longhand in _SHORTHANDS:
        text = pattern.sub(longhand, text)
    for cut in link.finditer(text):
        first, last = _single(text[: cut.start()], today), _single(text[cut.end() :], today)
        if first and last:
            # An end with no year of its own takes the one that makes the range shortest.
            opening = _latest(first, last.end if isinstance(last, Period) else today)
            closing = _earliest(last, opening.start)
            if callable(first) != callable(last) and (_is_year(opening) or _is_year(closing)):
                # "2025 - Q3" and "March - 2025" are no ranges.
                return None
            if callable(last) and closing.start == closing.end and closing.end.month == opening.start.month:
                # "March 15-1" does not run into the next year.
                closing = last(opening.start.year)
            return Period(opening.start, closing.end)
    return None


def _is_year(period: Period) -> bool:
    return (period.end - period.start).days >= 364


def _latest(named: Period | Yearly, day: date) -> Period:
    """Return the last such period to begin by `day`."""
    if isinstance(named, Period):
        return named
    # A fiscal year may begin in the year before its number.
    return _first(period for period in _yearly(named, day.year + 1, -1) if period.start <= day)


def _earliest(named: Period | Yearly, day: date) -> Period:
    """Return the first such period to end on or after `day`."""
    if isinstance(named, Period):
        return named
    return _first(period for period in _yearly(named, day.year, 1) if period.end >= day)


def _yearly(named: Yearly, year: int, step: int) -> Iterator[Period]:
    # 29 February can be eight years away.
    for distance in range(10):
        with suppress(ValueError):
            yield named(year + distance * step)


def _first(periods: Iterator[Period]) -> Period:
    period = next(periods, None)
    if period is None:
        raise ValueError("no year has this day")
    return period
