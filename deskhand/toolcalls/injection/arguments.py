"""Finds the arguments that cannot carry code: validation allows only numbers, dates or fixed choices."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints
from uuid import UUID

from deskhand.toolcalls.hints import fields_of
from deskhand.toolcalls.injection.patterns import admits_only_a_word

_SAFE_TYPES = (int, float, Decimal, date, time, timedelta, UUID, Enum, NoneType)


def safe_arguments(func: Callable[..., Any], schema: Mapping[str, Any]) -> Iterator[str]:
    """Yield the safe arguments, and safe fields such as `filters.limit`. Untyped ones are judged by the schema."""
    try:
        hints = get_type_hints(func)
    except NameError:  # An approval function's types need not be there at run time.
        hints = {}
    for name, rule in schema.get("properties", {}).items():
        if name in hints:
            if _is_safe_type(hints[name]):
                yield name
            for kind in (hints[name], *get_args(hints[name])):
                yield from (
                    f"{name}.{field}" for field, hint in fields_of(kind).items() if _is_safe_type(hint)
                )
        elif isinstance(rule, dict) and (
            "enum" in rule or rule.get("type") in ("integer", "number", "boolean")
        ):
            yield name


def is_word(rule: Any) -> bool:
    """Whether this schema's `pattern` leaves only a word, or a list of words."""
    match rule:
        case {"anyOf": choices}:
            return all(map(is_word, choices))
        case {"type": "array", "items": item}:
            return "prefixItems" not in rule and is_word(item)
        case {"type": "string", "pattern": str(pattern)}:
            return admits_only_a_word(pattern)
    return bool(rule == {"type": "null"})


def _is_safe_type(hint: Any) -> bool:
    if get_origin(hint) is Literal:
        return True
    if parts := get_args(hint):
        return all(part is ... or _is_safe_type(part) for part in parts)
    return isinstance(hint, type) and issubclass(hint, _SAFE_TYPES)
