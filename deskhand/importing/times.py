"""Parses dates and times as people write them: `3/1/2026`, `21/Oct/26 9:12 AM`, `2026年3月1日 下午3:05`."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache

from deskhand.importing.names import half_width

ORDERS = ("dmy", "mdy", "ymd")
ANY = ""
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, 4, 9)}
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?")
_CLOCK_START = re.compile(
    r"(?:,? (?:at )?|(?<=\d)t|(?<=[日号]))(?=(?:[上中下]午|凌晨|早上|晚上) ?\d|\d\d?[:时点時點])"
)
_CLOCK = re.compile(
    r"(?P<part>[上中下]午|凌晨|早上|晚上)? ?(?P<hour>\d\d?)(?:[:时点時點](?P<minute>\d\d?)分?|[时点時點])"
    r"(?::?(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?秒?)? ?(?P<half>[ap])?(?(half)\.?m\.?) ?"
    r"(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | ?\(?(?:星期|周|週)[一二三四五六日天]\)?$")
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})\.?", r"(?P<y>\d{4}|\d\d)"
_UNAMBIGUOUS = [
    re.compile(form)
    for form in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?|[a-z]{3})\2(?P<d>\d\d?)",
        r"(?P<y>\d{4})[-/](?P<m>\d\d)",
        rf"{_YEAR} ?年 ?(?P<m>\d\d?) ?月(?: ?(?P<d>\d\d?) ?[日号號]?)?",
        rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"{_MONTH}[- ](?P<y>\d{{4}})",
        # Jira in Chinese: 21/10月/26.
        rf"{_DAY}[-/](?P<m>\d\d?)月[-/]{_YEAR}",
    )
]
# 1.2.10 is a version, so with dots a short year needs the other parts in full.
_AMBIGUOUS = re.compile(r"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_SERIAL_START = datetime.fromisoformat("1899-12-30")


def read(text: str) -> dict[str, datetime]:
    """Parse a time under each order of day, month and year that fits, or under ANY if it is unambiguous."""
    try:
        if _ISO.fullmatch(text):
            return {ANY: datetime.fromisoformat(text)}
        if len(text) > 60:
            return {}
        day, *rest = _CLOCK_START.split(half_width(text).lower(), maxsplit=1)
        clock = _clock(rest[0]) if rest else time()
        return {order: datetime.combine(found, clock) for order, found in _days(day)}
    except ValueError:
        return {}


def read_number(text: str) -> datetime | None:
    """Parse 20260301, or a spreadsheet's serial day. Use it only on a column that is known to hold dates."""
    if _SERIAL.fullmatch(text):
        return _SERIAL_START + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if _COMPACT.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    return None


@lru_cache(maxsize=20_000)
def _days(text: str) -> list[tuple[str, date]]:
    text = _WEEKDAY.sub("", text.strip())
    candidates: dict[str, dict[str, str]] = {}
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        parts = ambiguous.group(1, 3, 4)
        candidates = {order: dict(zip(order, parts, strict=True)) for order in ORDERS}
    elif unambiguous := next(filter(None, (form.fullmatch(text) for form in _UNAMBIGUOUS)), None):
        candidates = {ANY: unambiguous.groupdict()}
    return [(order, found) for order, fields in candidates.items() if (found := _date(**fields))]


def _date(y: str, m: str, d: str | None = None) -> date | None:
    year = int(y)
    if len(y) == 2:
        year += 2000 if year < 69 else 1900
    try:
        return date(year, _MONTHS.get(m) or int(m), int(d or 1)) if year >= 1000 else None
    except ValueError:
        return None


@lru_cache(maxsize=100_000)
def _clock(text: str) -> time:
    match = _CLOCK.fullmatch(text)
    if not match:
        raise ValueError(text)
    hour, half = int(match["hour"]), match["half"] or match["part"]
    if half in ("a", "上午", "凌晨") and hour == 12:
        hour = 0
    elif (half in ("p", "下午", "晚上") and hour < 12) or (half == "中午" and hour < 3):
        hour += 12
    zone = UTC if match["utc"] else None
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if match["sign"] == "-" else offset)
    microseconds = int((match["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(match["minute"] or 0), int(match["second"] or 0), microseconds, zone)
