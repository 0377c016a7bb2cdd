"""Resolves a whole phrase to its dates: a single period, a range, or "since"."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from deskhand.errors import InvalidInput
from deskhand.language import is_chinese
from deskhand.periods.grammar import DAY_OF_MONTH, TO, Ambiguous, Yearly, single
from deskhand.periods.period import DAY, Period
from deskhand.periods.words import MONTHS, compiled, either, fold

_MAX_LENGTH = 120
_FILLER = compiled(r"^(?:(?:in|on|for|during|over|within)\s)?(?:the\s)?(?:month\sof\s)?在?|(?:期间|之间|的)$")
_SINCE = [
    compiled(r"since\s(.+)"),
    compiled(r"(?:from\s)?(.+?)\s(?:onwards?|to date|so far|(?:to|until|till) now)"),
    compiled(r"so far\s(.+)"),
    compiled("(?:自从|自|从)?(.+?) (?:以来|至今|到现在|到目前为止|到目前|起|开始)"),
]
_AFTER = compiled(r"after\s(.+)|(.+?) [之以]后")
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
    "ambiguous": ("{!r} could be day first or month first.", "“{}”分不清哪个是月、哪个是日。"),
    "impossible": ("{!r} is not in the calendar.", "日历上没有“{}”。"),
    "backwards": ("{!r} ends before it starts.", "“{}”的结束早于开始。"),
}
_ENGLISH_ADVICE = (
    " Write it like 'last month', 'past 30 days', 'Q3 2025', '2025-03-01' or '2025-03-01 to 2025-03-15'."
)
_CHINESE_ADVICE = "可以这样写：上个月、最近30天、去年第四季度、2025年3月、2025-03-01到2025-03-15。"


def resolve(text: str, today: date) -> Period:
    """Return the days that `text` names. Raise InvalidInput unless all of it is understood."""
    try:
        period = (
            _phrase(" ".join(fold(text).split()).strip(".?!。"), today) if len(text) <= _MAX_LENGTH else None
        )
    except Ambiguous:
        problem = "ambiguous"
    except (ValueError, OverflowError):
        problem = "impossible"
    else:
        if period and period.start <= period.end:
            return period
        problem = "backwards" if period else "unknown"
    english, chinese = _ERRORS[problem]
    template = chinese + _CHINESE_ADVICE if is_chinese(text) else english + _ENGLISH_ADVICE
    raise InvalidInput(template.format(text[:_MAX_LENGTH]))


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
    return single(_FILLER.sub("", text.strip()), today)


def _range(text: str, today: date) -> Period | None:
    link = compiled(f"(?:and|{TO})" if text.startswith("between ") else TO)
    text = _OPENING.sub("", text, count=1)
    for pattern, longhand in _SHORTHANDS:
        text = pattern.sub(longhand, text)
    for cut in link.finditer(text):
        first, last = _single(text[: cut.start()], today), _single(text[cut.end() :], today)
        if first and last:
            # An end with no year of its own takes the one that makes the range shortest.
            start = _latest(first, last.end if isinstance(last, Period) else today).start
            return Period(start, _earliest(last, start).end)
    return None


def _latest(named: Period | Yearly, day: date) -> Period:
    """Return the last such period to begin by `day`."""
    if isinstance(named, Period):
        return named
    return _first(period for period in _yearly(named, day.year, -1) if period.start <= day)


def _earliest(named: Period | Yearly, day: date) -> Period:
    """Return the first such period to end on or after `day`."""
    if isinstance(named, Period):
        return named
    return _first(period for period in _yearly(named, day.year, 1) if period.end >= day)


def _yearly(named: Yearly, year: int, step: int) -> Iterator[Period]:
    # 29 February can be eight years away.
    for distance in range(9):
        with suppress(ValueError):
            yield named(year + distance * step)


def _first(periods: Iterator[Period]) -> Period:
    period = next(periods, None)
    if period is None:
        raise ValueError("no year has this day")
    return period
