"""Python values as the ledger holds them."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json, to_jsonable_python

from deskhand.codec import digest
from deskhand.errors import ToolError
from deskhand.privacy.named_rows import with_names
from deskhand.toolcalls.iterators import read_whole
from deskhand.toolcalls.tables import has_more_cells, plain_form, without_nat

log = logging.getLogger("deskhand.tools")

MAX_RESULT_BYTES = 16 * 2**20
MAX_CELLS = 500_000
"""In one table or array. Converting more takes seconds, only to pass `MAX_RESULT_BYTES` as a rule."""
_TOO_LARGE = "too large to show; ask for less, or for a file"


def as_json(value: Any, faults: list[str] | None = None) -> Any:
    """Money becomes an exact string and a date its ISO form. What cannot be shown says so, and is added to `faults`.

    A named tuple becomes a list that still knows its fields' names, for masking.
    """
    value = read_whole(value)
    try:
        text = json_bytes(value, faults, MAX_CELLS)
    except (ValueError, RecursionError):
        return _type_only(value, faults)
    if len(text) > MAX_RESULT_BYTES:
        return _fault(f"over {MAX_RESULT_BYTES >> 20} MB, {_TOO_LARGE}", faults)
    return with_names(json.loads(text), value)


def json_bytes(
    value: Any,
    faults: list[str] | None = None,
    max_cells: int | None = None,
    convert: Callable[[Any], Any] | None = None,
) -> bytes:
    """`convert` is asked first about a value with no JSON form, and may return NotImplemented."""

    def fallback(each: Any) -> Any:
        if convert and (converted := convert(each)) is not NotImplemented:
            return converted
        if max_cells and has_more_cells(each, max_cells):
            return _fault(f"over {max_cells:,} cells, {_TOO_LARGE}", faults)
        plain = plain_form(each)
        return _type_only(each, faults) if plain is NotImplemented else plain

    try:
        return to_json(value, inf_nan_mode="strings", bytes_mode="base64", fallback=fallback)
    except ValueError:
        # pandas' NaT has no ISO form. Text that was cut inside an emoji has no UTF-8 form, and loses that character.
        plain = to_jsonable_python(without_nat(value), bytes_mode="base64", fallback=fallback)
        text = json.dumps(plain, ensure_ascii=False, default=str).encode(errors="replace")
        return to_json(json.loads(text), inf_nan_mode="strings")


def result_for_model(tool: str, value: Any, *, is_write: bool) -> Any:
    """Return it as JSON. A read that cannot be shown raises `ToolError`; a write has happened all the same."""
    faults: list[str] = []
    plain = as_json(value, faults)
    if faults and not is_write:
        raise ToolError(f"{tool} gave no usable result: {'; '.join(dict.fromkeys(faults))}.")
    return plain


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


def _type_only(value: Any, faults: list[str] | None) -> str:
    kind = type(value).__name__
    log.error("A tool gave a %s, which has no JSON form; return a dict, dataclass or model", kind)
    return _fault(f"{kind} that cannot be shown", faults)


def _fault(what: str, faults: list[str] | None) -> str:
    if faults is not None:
        faults.append(what)
    return f"<{what}>"
