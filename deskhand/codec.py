"""JSON encoding for storage and the wire, and digests."""

import dataclasses
import json
import math
import re
from datetime import datetime
from hashlib import blake2b
from typing import Any

import orjson


def _json_default(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return vars(value)
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(f"{number} is not a finite number")
    return value


_STRICT_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite
)
_WIRE_ENCODER = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=_json_default
)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
_SORTED_ENCODER = json.JSONEncoder(sort_keys=True)


def dumps(value: Any) -> str:
    """Encode compactly, with Chinese unescaped. A lone surrogate, which UTF-8 cannot carry, is escaped."""
    text = _ENCODER.encode(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def strict_loads(text: str) -> Any:
    """Parse JSON that has one reading. Raise ValueError for a key given twice, or a number that is not finite."""
    try:
        return _STRICT_DECODER.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def encode(value: Any) -> bytes:
    """A faster `dumps` for the hot path, for a value that is known to be JSON."""
    try:
        return orjson.dumps(value)
    except TypeError:  # A lone surrogate, or a number past 64 bits.
        return dumps(value).encode()


def to_wire(value: Any) -> bytes:
    """Encode for HTTP: like `dumps`, but it also takes dataclasses and datetimes."""
    return _WIRE_ENCODER.encode(value).encode(errors="backslashreplace")


def digest(*parts: Any) -> str:
    return blake2b(_SORTED_ENCODER.encode(parts).encode(), digest_size=16).hexdigest()


def contains(whole: Any, part: Any) -> bool:
    """Whether one JSON value holds another, as PostgreSQL's `@>` has it."""
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(contains(each, wanted) for each in whole) for wanted in part)
    return bool(whole == part) and isinstance(whole, bool) == isinstance(part, bool)


def wire_name(tool: str) -> str:
    """Return a tool's name as a model sees it. Providers do not allow dots."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", tool)[:64]


SHEET_HINT = "x-sheet"
"""Marks a parameter that also takes names from a sheet that was sent on the thread."""


def wire_schema(schema: Any) -> Any:
    """A tool's schema as a model sees it: without our own hints, which strict providers refuse."""
    if isinstance(schema, list):
        return [wire_schema(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: wire_schema(value)
        for key, value in schema.items()
        if key not in ("x-synonyms", SHEET_HINT) and (key, value) != ("format", "period")
    }
