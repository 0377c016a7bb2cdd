"""Finds the figures in English or Chinese prose, skipping dates, ids and list numbering."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PLAIN = str.maketrans("０１２３４５６７８９．％＄￥−萬億", "0123456789.%$¥-万亿")
MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
           "november", "december")  # fmt: skip
_MONTH = rf"(?<![a-z])(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|sept)(?![a-z])\.?"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_TO = r" ?(?:[-–—~至到]|to) ?"
_ENDS = r"(?![\w%万亿]|[.,]\d)"
_CURRENCY = r"(?:[$€£¥]|(?<![a-z])(?:usd|eur|gbp|cny|rmb|jpy) ?)"
_COUNTED = "[元块件单笔个条张人次]"
_NOT_FIGURES = (
    r"^(?:[ \t>#*]|- ){0,12}\d{1,3}(?:\.(?!\d)|[)、])|[(（]\d[)）]",
    r"https?://[!-~]+|(?:utc|gmt)[+-][\d:]+|#\d+|0\d+(?![.,]?\d)",
    rf"\d\d?:\d\d(?::\d\d)?|\d{{4}}[-/.]\d\d?[-/.]\d\d?(?:t[\d:.]+z?|{_TO}\d\d-\d\d)?|\d\d?/\d\d?/\d{{2,4}}",
    rf"(?:19|20)\d\d(?:[-/]\d\d?)?(?![\da-z%万亿]|[.,]\d| ?{_COUNTED}| (?:dollars|usd|yuan|units))",
    rf"{_MONTH} {_DAY}(?:{_TO}{_DAY})?{_ENDS}(?! (?!to|and|is|was)[a-z]+s\b)|{_DAY}(?:{_TO}{_DAY})? (?:of )?{_MONTH}",
    rf"\d\d?(?:{_TO}\d\d?)? ?(?:[月日号]|季度)|第 ?\d+|\d+(?:st|nd|rd|th| ?[ap]m)\b",
    r"(?:\b(?:top|bottom|last|past|first|previous|next|other|week|step|option|no\.|number|rank(?:s|ed)?|position|place)"
    r"|前|最近|过去|其[余他]|排名|倒数)"
    r" ?\d{1,3}(?![\da-z%万亿元]|[.,]\d)",
    # Words with their digits: ids, file names and placeholders.
    rf"(?!{_CURRENCY}\d)[a-z_]\w*(?:[-_]\w+)*|\d+[a-z_]+\d[\w-]*|\d+(?:\.\d+){{2,}}",
)
_HAN_DIGITS = {char: at for at, char in enumerate("零一二三四五六七八九")} | {"两": 2}
_HAN_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
_SCALES = {
    "k": 1e3,
    "thousand": 1e3,
    "m": 1e6,
    "mn": 1e6,
    "million": 1e6,
    "b": 1e9,
    "bn": 1e9,
    "billion": 1e9,
}
_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,30})(?:\.\d{1,30})?"
_HAN = "[零一二两三四五六七八九十百千万亿]"
_TOKEN = re.compile(
    "|".join(_NOT_FIGURES)
    + rf"|(?P<figure>(?P<sign>(?<![\w%)])[-+])?(?P<money>{_CURRENCY})?(?P<minus>(?<=[$€£¥])-)?"
    rf"(?P<in_hundred>百分之)?(?P<number>{_NUMBER}(?: ?[百千万亿]{{1,2}}(?!分)(?:\d{{1,4}}[百千万]{{0,2}})?)?"
    rf"|(?<=百分之){_HAN}{{1,4}}(?:点{_HAN}{{1,4}})?|[一二两三四五六七八九十][十百千万亿]{_HAN}{{0,16}}(?={_COUNTED}))"
    r"(?P<scale>(?:k|mn|bn|(?-i:[MB])|(?(money)[mb]|(?!))| ?(?:thousand|million|billion))\b)?"
    r"(?:(?P<percent> ?(?:%|per ?cent(?:age points?)?\b|pp\b|个百分点))|(?P<times>x\b|×| times\b| ?倍))?)",
    re.ASCII | re.IGNORECASE | re.MULTILINE,
)
_ABOUT = r"\b(?:about|around|roughly|approx(?:imately|\.)?|some)|大?约为?|大概|[~≈]"
_OVER = r"\b(?:over|above|(?:more|higher|greater) than|at least|upwards of)|超过?|高于|突破|逾"
_UNDER = r"\b(?:under|below|(?:less|fewer|lower) than|nearly|almost|close to|shy of)|低于|不[到足]|[接将]?近"
HEDGE = re.compile(rf"(?:(?P<about>{_ABOUT})|(?P<over>{_OVER})|(?P<under>{_UNDER}))\s*$", re.IGNORECASE)
_HEDGE_AFTER = re.compile(
    r"[元块件单笔个人]?(?:(?P<about>左右|上下)|(?P<over>[多余+]|以上|出头)|(?P<under>以[下内]))"
)
UP = (
    r"(?<!made )(?<!make )(?<!makes )(?<!making )up|rose|ris(?:e[sn]?|ing)|grew|grow(?:s|n|th|ing)?|higher"
    r"|(?:increas|improv|surg)(?:e[sd]?|ing)|(?:gain|jump|climb)(?:s|ed|ing)?"
)
DOWN = (
    r"down|fell|fall(?:s|en|ing)?|drop(?:s|ped|ping)?|dip(?:s|ped)?|slipped|slid|shrank|lower"
    r"|(?:decreas|declin|plung)(?:e[sd]?|ing)"
)
_DIRECTION = re.compile(
    rf"(?:(?P<up>\b(?:{UP})|增[长加幅]|上[升涨]|[提回]升|提高|涨幅?|多(?=了))|\b(?:{DOWN})|下[降跌滑]|减少|降[低幅]|回落|跌幅?|少(?=了))"
    rf"(?:\s+(?:by|of|an?|just|only|another)\b|[了达]|{_ABOUT}|{_OVER}|{_UNDER}|\s)*$",
    re.IGNORECASE,
)
_DIRECTION_AFTER = re.compile(
    r"\s*(?:(?P<up>(?:increase|rise|growth|gain|jump|higher|more)\b|的(?:增[长幅]|涨幅))"
    r"|(?:decrease|decline|drop|fall|dip|lower|less)\b|的(?:下降|[降跌]幅))",
    re.IGNORECASE,
)
_SHARE = re.compile(r"(?:\bshare (?:of|is|was)|占[^，。,]{0,10})\s*$", re.IGNORECASE)
_START = re.compile(rf"(?:\bfrom|[从由])\s*(?:{_ABOUT})?\s*$", re.IGNORECASE)
_HEADING_UNIT = re.compile(
    r"[(（/][^()（）]*?(%|[千万亿]|(?<![a-z])(?:k|m|bn|thousand|million)(?=s?\b))|(%|percent)", re.I
)
_NEARBY = 40
_SLACK = 1e-4  # of the last digit, for the error of floating point


class Figure(NamedTuple):
    text: str
    start: int
    end: int
    kind: str
    """amount, percent or times."""
    size: float
    low: float
    high: float
    """It may be a rounding of any number from `low` up to `high`."""
    sign: int
    """As written, and 0 if it has none."""
    direction: int
    """1 in "rose 5%", -1 in "a 5% fall", and otherwise 0."""
    is_money: bool
    is_share: bool
    is_start: bool
    """It is where a change began, as in "up from 40"."""


def find_figures(text: str) -> Iterator[Figure]:
    for match in _TOKEN.finditer(text.translate(_PLAIN)):
        if not match["figure"]:
            continue
        start, end = match.span()
        before, after = text[max(start - _NEARBY, 0) : start], text[end : end + _NEARBY]
        size, step = _parse_number(match["number"].replace(",", ""))
        scale = _SCALES.get((match["scale"] or "").strip().lower(), 1)
        if match["percent"] or match["in_hundred"] or before.endswith("percent: "):
            kind = "percent"
        elif match["times"]:
            kind = "times"
        else:
            kind = "amount"
        low, high = _bounds(size, step, HEDGE.search(before) or _HEDGE_AFTER.match(after))
        direction = _DIRECTION.search(before) or _DIRECTION_AFTER.match(after)
        yield Figure(
            text[start:end],
            start,
            end,
            kind,
            size * scale,
            low * scale,
            high * scale,
            sign={"-": -1, "+": 1}.get(match["sign"] or match["minus"], 0),
            direction=(1 if direction["up"] else -1) if direction else 0,
            is_money=bool(match["money"] or re.match(" ?[美欧]?元", after)),
            is_share=kind == "percent"
            and not direction
            and bool(_SHARE.search(before) or after[:4] == " of "),
            is_start=bool(_START.search(before)) or after.lstrip().startswith(("→", "->")),
        )


def in_unit_of(heading: str, figure: Figure) -> Figure:
    """Read a bare number in a table in the unit of its column, as under "Share (%)" or 销售额（万元）."""
    match = _HEADING_UNIT.search(heading)
    if not match or figure.kind != "amount" or not figure.text[-1].isdecimal():
        return figure
    unit = (match[1] or match[2]).lower()
    if unit in ("%", "percent"):
        return figure._replace(kind="percent")
    scale = _SCALES.get(unit) or _HAN_UNITS[unit]
    return figure._replace(size=figure.size * scale, low=figure.low * scale, high=figure.high * scale)


def _bounds(size: float, step: float, hedge: re.Match[str] | None) -> tuple[float, float]:
    """Return the range of the numbers that round to `size`, which "over" or "about" makes wider."""
    below = above = step * (0.5 + _SLACK)
    if hedge:
        # "About 500" is rounded to hundreds, though a plain 500 is not.
        place = step * 10 if size and size % (step * 10) == 0 else step
        wide = max(step, min(place, size / 5))
        if hedge["under"]:
            below = wide * (1 + _SLACK)
        elif hedge["over"]:
            above = wide * (1 + _SLACK)
        else:
            below, above = max(below, wide / 2), wide * (1 - _SLACK)
    return size - below, size + above


def _parse_number(number: str) -> tuple[float, float]:
    """Parse a number. Return its value, and the place that it is rounded to."""
    number, _, decimals = number.partition("点")
    total = section = digits = 0.0
    step = unit = 1.0
    for part in re.findall(r"[\d.]+|\S", number):
        if part not in _HAN_UNITS:
            whole, _, places = str(_HAN_DIGITS.get(part, part)).partition(".")
            # 14,400 may be rounded to hundreds, but 10,000 does not stand for 14,432.
            zeros = min(len(whole) - len(whole.rstrip("0")), max(len(whole) - 2, 0))
            # A lone digit after a unit is of the next place down: 1万4 is 14,000.
            place = (
                unit / 10
                if unit > 10 and len(whole) == 1 and number.endswith(part) and "零" not in number
                else 1
            )
            digits, step = float(f"{whole}.{places}") * place, place * 10.0 ** (-len(places) or zeros)
            continue
        unit = _HAN_UNITS[part]
        step *= unit
        if unit < 10**4:
            section, digits = section + (digits or 1) * unit, 0
        elif section or digits:
            total, section, digits = total + (section + digits) * unit, 0, 0
        else:
            total *= unit
    places = "".join(str(_HAN_DIGITS.get(char, 0)) for char in decimals)
    return total + section + digits + float(f"0.{places}"), 10.0 ** -len(places) if places else step
