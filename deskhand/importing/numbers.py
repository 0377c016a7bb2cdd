"""Parses numbers as people write them: `$125,000.00`, `1.234,5 €`, `(12)`, `30%`, `1.2万`."""

import re
from decimal import Decimal
from typing import NamedTuple

from deskhand.importing.names import half_width

MAX_LENGTH = 60
_CURRENCY_SYMBOLS = {
    "usd": "$",
    "us$": "$",
    "美元": "$",
    "eur": "€",
    "欧元": "€",
    "gbp": "£",
    "cny": "¥",
    "rmb": "¥",
    "元": "¥",
}
_MONEY = r"(?:us|hk|nt|[acrs])?\$|[€£¥₹₩₽]|usd|eur|gbp|cny|rmb|jpy|hkd|chf|cad|aud|inr|sek|nok|dkk|pln"
# No single letters: 5G is a network, and 5M may be millions.
_UNITS = r"%|[美欧日港]?元|kr|zł|[km]g|[kc]m|ml|lbs?|pcs|units?|件|个|台|箱|公斤|千克"
_POWERS = {None: 0, "万": 4, "萬": 4, "亿": 8, "億": 8}
_NUMBER = re.compile(
    rf"([-+(]?) ?(?P<before>{_MONEY})? ?([-(]?)(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)"
    rf"(?:e(?P<exponent>[-+]?[0-9]{{1,2}}))? ?(?P<power>[万萬亿億])?([-)]?) ?(?P<after>{_MONEY}|{_UNITS})?([-)]?)"
)
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}([{group}' ])[0-9]{{3}}(?:\2[0-9]{{3}})*"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}(?!,))(?:[{mark}](?P<fraction>[0-9]+))?"
    )
    for mark, group in (".,", ",.")
}
_NO_GROUPS = str.maketrans("", "", ".,' ")
_DURATION = re.compile(r"([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9]))?")


class Number(NamedTuple):
    """A value for each decimal mark under which the text is well formed: none, one or both."""

    readings: dict[str, Decimal]
    unit: str


def read(text: str, marks: str = ".,") -> Number | None:
    if len(text) > MAX_LENGTH:
        return None
    match = _NUMBER.fullmatch(half_width(text).lower())
    if not match:
        return None
    outer, before, inner, digits, exponent, power, close, after, last = match.groups()
    signs = outer + inner + close + last
    # 12E3 is likelier an article's code than twelve thousand.
    if signs not in ("", "+", "-", "()") or (exponent and exponent.isdigit() and digits.isdigit()):
        return None
    unit = before or after or ""
    if before and after and _CURRENCY_SYMBOLS.get(before, before) != _CURRENCY_SYMBOLS.get(after, after):
        unit = f"{before} {after}"
    shift = int(exponent or 0) + _POWERS[power] - (2 if unit == "%" else 0)
    sign = "-" if signs in ("-", "()") else ""
    readings = {
        mark: Decimal(f"{sign}0{parts['whole'].translate(_NO_GROUPS)}.{parts['fraction'] or ''}e{shift}")
        for mark in marks
        if (parts := _DIGITS[mark].fullmatch(digits))
    }
    return Number(readings, _CURRENCY_SYMBOLS.get(unit, unit))


def seconds(text: str) -> int | None:
    """Parse `HH:MM` or `HH:MM:SS` as a number of seconds."""
    match = _DURATION.fullmatch(text)
    return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0) if match else None
