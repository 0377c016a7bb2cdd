"""The patterns for a single period, each with the function that resolves it."""

import re
from collections.abc import Callable, Iterator
from datetime import date

from deskhand.periods.period import DAY, Period, containing, first_month, fiscal_year, shift
from deskhand.periods.words import COUNTS, MONTHS, ORDINALS, UNITS, compiled, either, number, offset
from deskhand.settings import settings

Yearly = Callable[[int], Period]
"""A period named without its year, such as March: it takes the year."""
Parts = dict[str, str]
Meaning = Callable[[Parts, date], Period | Yearly]

HAN_NUMBER = "(?:[二三四五六七八九]?十[一二三四五六七八九]?|[一二两三四五六七八九])"
DAY_OF_MONTH = rf"(?:\d\d?|{HAN_NUMBER})"
TO = r"(?:up to|to|through|thru|until|till|到|至|\.\.|--?|~)"

_COUNT = rf"(?P<count>\d{{1,4}}|{either(COUNTS)}|{HAN_NUMBER})"
_UNIT = "(?P<unit>day|week|month|quarter|year)"
_HAN_UNIT = "个?(?P<unit>天|日|周|星期|礼拜|月|季度|半年|年)"
_DIGIT_YEAR = r"(?P<year>(?:19|20)\d\d)"
_YEAR = rf"(?:{_DIGIT_YEAR}|(?P<offset>this|last) year)"
_MONTH = f"(?P<month>{either(MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_HAN_WHICH = "(?P<offset>上{1,6}|下{1,6}|[本这当今])"
_HAN_WHICH_YEAR = "(?P<offset>[今去明本前]|大前|上{1,6}(?:一个?|个)?)"
_HAN_YEAR_NUMBER = r"(?P<year>(?:19|20)\d\d|(?:一九|二[〇零])[〇零一二三四五六七八九]{2})"
_HAN_YEAR = f"(?:{_HAN_YEAR_NUMBER}|{_HAN_WHICH_YEAR}) 年度?"

_FISCAL = r"(?P<fiscal>fiscal\s|financial\s)"
_FISCAL_YEAR = r"(?P<fiscal>fy|(?:fiscal|financial)(?: year)?) '?(?P<year>(?:19|20)?\d\d)"
_HAN_FISCAL_YEAR = (
    r"(?:(?P<year>(?:20)?\d\d)|(?P<offset>[本这]个?|上{1,6}一?个?)) (?P<fiscal>财)(?:年|政年度)"
)

_ENGLISH_DATES = (_MONTH, rf"{_MONTH}\.? {_DAY}(?!\d)", rf"{_DAY}(?: of |-| ){_MONTH}")
_ENGLISH_QUARTERS = (
    "(?P<unit>[qh])(?P<nth>[1-4])",
    f"(?P<nth>{either(ORDINALS)})-? (?P<unit>quarter|half)(?: of the year)?",
)
_HAN_DATES = (
    f"(?P<month>{DAY_OF_MONTH}) 月份?",
    f"(?P<month>{DAY_OF_MONTH}) 月 (?P<day>{DAY_OF_MONTH}) [日号]",
)
_HAN_QUARTERS = (
    "第? (?P<nth>[1-4一二三四]) 个?(?P<unit>季度)",
    "(?P<half>[上下])(?P<unit>半年)",
    "(?P<unit>[qh])(?P<nth>[1-4])(?:季度)?",
)


def _in_english(year: str, parts: tuple[str, ...]) -> Iterator[str]:
    """Spell each part of a year alone, before the year and after it."""
    for part in parts:
        yield rf"{part}(?:(?:\.?,?| of| in|-) {year})?"
        yield f"{year}(?:'s|-)? {part}"


def _in_chinese(parts: tuple[str, ...]) -> Iterator[str]:
    for part in parts:
        yield f"(?:{_HAN_YEAR}的? )?{part}"
        yield f"{_DIGIT_YEAR} {part}"


def _unit(parts: Parts) -> str:
    word = parts.get("unit", "day")
    return UNITS.get(word, word)


def _relative(parts: Parts, today: date) -> Period:
    steps = -number(parts["count"]) if "count" in parts else offset(parts["offset"])
    period = containing(shift(today, _unit(parts), steps), _unit(parts), fiscal="calendar" not in parts)
    if "weekday" in parts:
        weekday = min("一二三四五六日天".index(parts["weekday"]), 6)
        return containing(period.start + DAY * ((weekday - period.start.weekday()) % 7), "day")
    return period


def _rolling(parts: Parts, today: date) -> Period:
    return Period(shift(today, _unit(parts), -number(parts.get("count", "1"))) + DAY, today)


def _to_date(parts: Parts, today: date) -> Period:
    return Period(containing(today, _unit(parts)).start, today)


def _calendar(parts: Parts, today: date) -> Period | Yearly:
    """Read a day, a month or a numbered year, none of which the fiscal year moves."""

    def within(year: int) -> Period:
        first = date(year, number(parts.get("month", "1")), number(parts.get("day", "1")))
        unit = "day" if "day" in parts else "month" if "month" in parts else "year"
        return containing(first, unit, fiscal=False)

    if "offset" in parts:
        return within(today.year + offset(parts["offset"]))
    return within(number(parts["year"])) if "year" in parts else within


def _of_fiscal_year(parts: Parts, today: date) -> Period | Yearly:
    """Read a quarter, a half or the whole of a year, which is the fiscal year if one is set."""

    def within(year: int) -> Period:
        if "unit" not in parts:
            return fiscal_year(year)
        before = number(parts["nth"]) - 1 if "nth" in parts else "上下".index(parts["half"])
        start = shift(fiscal_year(year).start, _unit(parts), before)
        if start > fiscal_year(year).end:
            raise ValueError("a year has two halves")
        return containing(start, _unit(parts))

    if "offset" in parts:
        return within(containing(today, "year").end.year + offset(parts["offset"]))
    if "year" not in parts:
        return within
    if "fiscal" not in parts and first_month() != 1:
        raise Unclear("fiscal or calendar")
    return within(number(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0))


def _slashed(parts: Parts, today: date) -> Period | Yearly:
    month, day = sorted((parts["one"], parts["other"]), key=int)
    if int(month) != int(day) and int(day) <= 12:
        raise Unclear("day or month")
    return _calendar({"year": parts["year"], "month": month, "day": day}, today)


class Unclear(Exception):
    """The phrase has more than one meaning. The argument says what is in doubt."""


_SPELLINGS: dict[Meaning, tuple[str, ...]] = {
    _relative: (
        r"(?P<offset>today|yesterday|day\sbefore\syesterday|tomorrow)",
        f"(?P<offset>this|current|last|previous|prior|next) (?:(?P<calendar>calendar )|{_FISCAL})?{_UNIT}",
        rf"(?:the\s)?{_UNIT}\s(?P<offset>before\slast|after\snext)",
        f"{_COUNT} {_UNIT}s? ago",
        "(?P<offset>[今昨明前]|大前)(?P<unit>天)",
        "(?P<offset>[今昨本])(?P<unit>日)",
        f"{_HAN_WHICH}一?个?(?P<unit>周|星期|礼拜|月|季度?)份?",
        f"{_HAN_WHICH}个?(?P<unit>周|星期|礼拜)(?P<weekday>[一二三四五六日天])(?![共个般直些起均天大])",
        f"{_COUNT} 个?(?P<unit>天)前",
    ),
    _rolling: (
        f"(?:past|last|trailing) {_COUNT} {_UNIT}s?",
        f"past {_UNIT}",
        f"(?:最近|过去|近|这(?!一?个|一[周月季年]))的? {_COUNT} {_HAN_UNIT}(?:以?内|以?来)?",
        "(?:最近|过去|近)的?(?P<unit>半年)(?:以?内|以?来)?",
        f"{_COUNT} (?:个|(?!月))(?P<unit>天|周|星期|月)[以之]?内",
    ),
    _to_date: (
        f"(?:this )?{_FISCAL}?{_UNIT}-? to-? date",
        "(?P<fiscal>f)?(?P<unit>[wmqy])td",
        "(?:今|本)?(?P<unit>年|月)初(?:至今|到现在|以来)",
    ),
    _slashed: (rf"(?P<one>\d\d?)[-/.](?P<other>\d\d?)[-/.]{_DIGIT_YEAR}",),
    _calendar: (
        f"(?:(?:calendar )?year (?:of )?|calendar |cy )?{_DIGIT_YEAR}",
        rf"{_DIGIT_YEAR}[-/](?P<month>\d\d?)",
        rf"{_DIGIT_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"{_DIGIT_YEAR}\.(?P<month>0[1-9]|1[0-2])",
        rf"(?P<month>\d\d?)/{_DIGIT_YEAR}",
        rf"{_DIGIT_YEAR}(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)",
        f"{_HAN_YEAR_NUMBER} 年度?(?:全年)?",
        *_in_english(_YEAR, _ENGLISH_DATES),
        *_in_chinese(_HAN_DATES),
    ),
    _of_fiscal_year: (
        f"{_HAN_WHICH_YEAR} 年度?(?:全年)?",
        *_in_english(_YEAR, _ENGLISH_QUARTERS),
        *_in_chinese(_HAN_QUARTERS),
        _FISCAL_YEAR,
        _HAN_FISCAL_YEAR,
        *_in_english(_FISCAL_YEAR, _ENGLISH_QUARTERS),
        f"{_FISCAL}{_ENGLISH_QUARTERS[0]}(?: {_DIGIT_YEAR})?",
        *(f"{_HAN_FISCAL_YEAR}的? {part}" for part in _HAN_QUARTERS),
    ),
}
RULES: list[tuple[re.Pattern[str], Meaning]] = [
    (compiled(spelling), meaning) for meaning, spellings in _SPELLINGS.items() for spelling in spellings
]


def single(text: str, today: date) -> Period | Yearly | None:
    """Parse folded text as one period. Raise ValueError for a day that does not exist."""
    for pattern, meaning in RULES:
        if match := pattern.fullmatch(text):
            parts = {name: part for name, part in match.groupdict().items() if part}
            if "fiscal" in parts and not settings().fiscal_year_start:
                raise Unclear("fiscal year")
            return meaning(parts, today)
    return None
