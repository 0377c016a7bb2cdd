"""The values of `format` that an agent's output is held to.

jsonschema needs further packages for several of these, and takes any text with an `@` for an address.
"""

import re
from collections.abc import Callable
from datetime import date
from functools import partial

from jsonschema import FormatChecker

_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60)(?:\.\d+)?(?:[Zz]|[+-](?:[01]\d|2[0-3]):[0-5]\d)"
_HOST = r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)(?:\.(?!-)[A-Za-z0-9-]{1,63}(?<!-))*\.?"
_EMAIL = r"[^\s@<>(),;:]+@[^\s@<>(),;:.]+(?:\.[^\s@<>(),;:.]+)*"
_URI = r"[A-Za-z][A-Za-z0-9+.-]*:[^\s<>]*"
_SHAPES = {
    "time": _TIME,
    "duration": r"P(?:\d+W|(?=.)(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?)?)",
    "email": _EMAIL,
    "idn-email": _EMAIL,
    "hostname": _HOST,
    "uri": _URI,
    "iri": _URI,
}


def _has_shape(shape: str, text: str) -> bool:
    return bool(re.fullmatch(shape, text, re.ASCII))


def _is_date_time(text: str) -> bool:
    return _has_shape(rf"\d{{4}}-\d\d-\d\d[Tt]{_TIME}", text) and bool(date.fromisoformat(text[:10]))


def _add(name: str, fits: Callable[[str], bool]) -> None:
    FORMATS.checks(name, raises=ValueError)(lambda value: not isinstance(value, str) or fits(value))


FORMATS = FormatChecker(["date", "ipv4", "ipv6", "uuid"])
_add("date-time", _is_date_time)
for _name, _shape in _SHAPES.items():
    _add(_name, partial(_has_shape, _shape))
