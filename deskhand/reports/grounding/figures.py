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
    r"^(?:[ \t>#*]|- ){0,12}\d{1,3}(?:\.(?!\d)|[)、])|[(（]\d[)）]|^\| ?\d{1,2} ?\|(?=[^|\d\n]*[^\W\d])",
    r"https?://[!-~]+|(?:utc|gmt)[+-][\d:]+|#\d+|0\d+(?![.,]?\d)",
    rf"\d\d?:\d\d(?::\d\d)?|\d{{4}}[-/.]\d\d?[-/.]\d\d?(?:t[\d:.]+z?|{_TO}\d\d-\d\d)?|\d\d?/\d\d?/\d{{2,4}}",
    rf"(?:19|20)\d\d(?:[-/]\d\d?)?(?![\da-z%万亿]|[.,]\d| ?{_COUNTED}| (?:dollars|usd|yuan|units))",
    rf"{_MONTH} {_DAY}(?:{_TO}{_DAY})?{_ENDS}(?! (?!to|and|is|was)[a-z]+s\b)|{_DAY}(?:{_TO}{_DAY})? (?:of )?{_MONTH}",
    rf"\d\d?(?:{_TO}\d\d?)? ?(?:[月日号]|季度)|第 ?\d+|\d+(?:st|nd|rd|th| ?[ap]m)\b",
    r"(?:\b(?:top|bottom|last|past|first|previous|next|other|week|step|option|no\.)|前|最近|过去)"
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
_HEDGE = re.compile(
    r"(?:\b(?:about|around|roughly|over|above|under|below|than|nearly|almost) |超过|高于|低于|不到|[约近逾~]) ?$",
    re.IGNORECASE,
)


class Figure(NamedTuple):
    text: str
    at: int
    size: float
    tolerance: float
    """Half of its last significant digit: how far it may be from the number that it rounds."""
    sign: int
    kind: str
    """amount, percent or times."""

    @property
    def values(self) -> list[float]:
        """The signed values that it may stand for: "fell by 5" may mean -5."""
        return [self.size * self.sign] if self.sign else [self.size, -self.size]


def find_figures(text: str) -> Iterator[Figure]:
    for match in _TOKEN.finditer(text.translate(_PLAIN)):
        if not match["figure"]:
            continue
        size, step = _parse_number(match["number"].replace(",", ""))
        scale = _SCALES.get((match["scale"] or "").strip().lower(), 1)
        if match["percent"] or match["in_hundred"]:
            kind = "percent"
        elif match["times"]:
            kind = "times"
        else:
            kind = "amount"
        sign = {"-": -1, "+": 1}.get(match["sign"] or match["minus"], 0)
        start, end = match.span()
        tolerance = step / 2
        # "Over 63k" is cut off, not rounded, and "about 500k" may be 514k.
        if _HEDGE.search(text, max(start - 10, 0), start) or text.startswith(("多", "余", "左右"), end):
            tolerance = max(tolerance, min(2 * step, size / 20))
        yield Figure(text[start:end], start, size * scale, tolerance * scale, sign, kind)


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
