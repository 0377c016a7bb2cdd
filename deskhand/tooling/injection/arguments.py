"""Which arguments cannot carry code, because validation leaves only numbers, dates or the author's choices."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints
from uuid import UUID

from deskhand.tooling.hints import fields_of

_CLOSED = (int, float, Decimal, date, time, timedelta, UUID, Enum, NoneType)


def harmless(func: Callable[..., Any], schema: Mapping[str, Any]) -> Iterator[str]:
    """Their names, and those of such fields as `filters.limit`. The schema speaks for those with no type."""
    try:
        hints = get_type_hints(func)
    except NameError:  # An approval function's types need not be there at run time.
        hints = {}
    for name, rule in schema.get("properties", {}).items():
        if name in hints:
            if _closed(hints[name]):
                yield name
            for kind in (hints[name], *get_args(hints[name])):
                yield from (f"{name}.{field}" for field, hint in fields_of(kind).items() if _closed(hint))
        elif isinstance(rule, dict) and (
            "enum" in rule or rule.get("type") in ("integer", "number", "boolean")
        ):
            yield name


def _closed(hint: Any) -> bool:
    if get_origin(hint) is Literal:
        return True
    if parts := get_args(hint):
        return all(part is ... or _closed(part) for part in parts)
    return isinstance(hint, type) and issubclass(hint, _CLOSED)
