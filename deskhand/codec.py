"""JSON as Deskhand stores and sends it, and the digests that identify things."""

import dataclasses
import json
import re
from datetime import datetime
from hashlib import blake2b
from typing import Any

import orjson


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return vars(value)
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


_RECORDS = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=_plain)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def dumps(value: Any) -> str:
    """Compact, with Chinese unescaped. Half an emoji, which UTF-8 cannot carry, becomes its JSON escape."""
    text = _ENCODER.encode(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def encode(value: Any) -> bytes:
    """`dumps` for the hot path, of a value that is known to be JSON."""
    try:
        return orjson.dumps(value)
    except TypeError:  # Half an emoji, or a number past 64 bits.
        return dumps(value).encode()


def to_wire(value: Any) -> bytes:
    """For HTTP: like `dumps`, and with dataclasses and times too."""
    return _RECORDS.encode(value).encode(errors="backslashreplace")


def digest(*parts: Any) -> str:
    return blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


def wire_name(tool: str) -> str:
    """A tool's name as a model sees it. Providers take no dots."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", tool)[:64]
