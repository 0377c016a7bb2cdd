"""Classifies single cells. A million cells have only a handful of distinct traits."""

import re
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from deskhand.importing import numbers, times


class Trait(NamedTuple):
    kind: str
    # The decimal marks, or the orders of day and month, under which the cell can be read. None means all.
    formats: frozenset[str] | None = None
    # Whether those formats give different values.
    ambiguous: bool = False
    # The formats under which it has a fraction, or a time of day.
    fractional: frozenset[str] = frozenset()
    unit: str = ""


EMPTY, TEXT, DURATION = Trait("empty"), Trait("text"), Trait("duration")
CODE, ZERO = Trait("number", unit="code"), Trait("number", unit="any")
MALFORMED = Trait("number", frozenset())
_DATE, _DATE_AND_TIME = Trait("time"), Trait("time", fractional=frozenset(times.ORDERS))
_MIDNIGHT = time()
_NULL_WORDS = {
    "",
    "-",
    "--",
    "—",
    "–",
    "/",
    "n/a",
    "na",
    "nan",
    "nat",
    "null",
    "none",
    "\\n",
    "无",
    "暂无",
    "$-",
    "$ -",
}
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}|\+[0-9]{8,}")
_SHAPE = bytes.maketrans(b"23456789", b"11111111")


def trait(text: str) -> Trait:
    if len(text) > numbers.MAX_LENGTH:
        return TEXT
    # Outside an exponent, only whether a digit is zero matters, and there are few such shapes.
    shape = text.encode()
    return _number(shape if b"e" in shape or b"E" in shape else shape.translate(_SHAPE)) or _other(text)


def dated_trait(text: str) -> Trait:
    """Classify a cell of a column with a date-like header, where a number may be a date."""
    moment = times.read_number(text)
    return _time({times.ANY: moment})._replace(unit="number") if moment else trait(text)


def is_null_word(text: str) -> bool:
    return text.lower() in _NULL_WORDS


def is_value(text: str) -> bool:
    return trait(text).kind not in ("text", "empty")


@lru_cache(maxsize=50_000)
def _number(shape: bytes) -> Trait | None:
    text = shape.decode()
    if is_null_word(text):
        return EMPTY
    if _CODE.fullmatch(text):
        return CODE
    number = numbers.read(text)
    if not number:
        return None
    if not number.readings:
        return MALFORMED if number.unit else None
    values = set(number.readings.values())
    if values == {0} and not number.unit:
        return ZERO
    formats = None if len(number.readings) > len(values) else frozenset(number.readings)
    fractional = frozenset(mark for mark, value in number.readings.items() if not _is_whole(value))
    return Trait("number", formats, len(values) > 1, fractional, number.unit)


def _is_whole(value: Decimal) -> bool:
    return value == value.to_integral_value() and value.adjusted() < 18


def _other(text: str) -> Trait:
    if readings := times.read(text):
        return _time(readings)
    return TEXT if numbers.seconds(text) is None else DURATION


def _time(readings: dict[str, datetime]) -> Trait:
    moment = next(iter(readings.values()))
    base = _DATE_AND_TIME if moment.tzinfo or moment.time() != _MIDNIGHT else _DATE
    if times.ANY in readings:
        return base
    return Trait("time", frozenset(readings), len(set(readings.values())) > 1, base.fractional)
