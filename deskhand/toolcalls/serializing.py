"""Python values as the ledger holds them."""

import json
import logging
from collections.abc import Mapping
from dataclasses import is_dataclass
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json, to_jsonable_python

from deskhand.codec import digest
from deskhand.privacy.named_rows import with_names
from deskhand.toolcalls.iterators import read_whole

log = logging.getLogger("deskhand.tools")

MAX_RESULT_BYTES = 16 * 2**20


def as_json(value: Any) -> Any:
    """Money becomes an exact string and a date its ISO form. What has no JSON form shows its type.

    A named tuple becomes a list that still knows its fields' names, for masking.
    """
    value = read_whole(value)
    try:
        text = json_bytes(value)
    except (ValueError, RecursionError):
        return _type_only(value)
    if len(text) > MAX_RESULT_BYTES:
        return f"<over {MAX_RESULT_BYTES >> 20} MB, too large to show; ask for less, or for a file>"
    return with_names(json.loads(text), value)


def json_bytes(value: Any) -> bytes:
    try:
        return to_json(value, inf_nan_mode="strings", bytes_mode="base64", fallback=_type_only)
    except ValueError:
        # Text that was cut inside an emoji has no UTF-8 form. That one character is given up.
        plain = to_jsonable_python(value, bytes_mode="base64", fallback=_type_only)
        text = json.dumps(plain, ensure_ascii=False, default=str).encode(errors="replace")
        return to_json(json.loads(text), inf_nan_mode="strings")


def fingerprint(tool: str, arguments: Mapping[str, Any]) -> str:
    """The same for calls that mean the same, in any process."""
    return digest(tool, as_json(_canonical(arguments)))[:16]


def _canonical(value: Any) -> Any:
    if isinstance(value, BaseModel) or (is_dataclass(value) and hasattr(value, "__dict__")):
        value = vars(value)
    match value:
        case Mapping():
            return {key: _canonical(each) for key, each in value.items()}
        case list() | tuple():
            return [_canonical(each) for each in value]
        case set() | frozenset():
            return sorted(map(_canonical, value), key=repr)
        case Decimal():
            return value.normalize()
        case float() if value.is_integer():
            return int(value)
    return value


def _type_only(value: Any) -> str:
    kind = type(value).__name__
    log.error("A tool gave a %s, which has no JSON form; return a dict, dataclass or model", kind)
    return f"<{kind} that cannot be shown>"
