"""Reading the iterators in a project's value before it is serialised.

The serialiser would use one up, hide what it raises, and on an endless one never let another thread run.
"""

from collections.abc import Iterator
from dataclasses import is_dataclass
from itertools import islice
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

_MAX_ITEMS = 2_000_000
_PLAIN = frozenset({str, int, float, bool, type(None)})


def read_whole(value: Any) -> Any:
    """Return it with each iterator in it, at any depth, as a list."""
    return _read_whole(value, set())


def _read_whole(value: Any, seen: set[int]) -> Any:
    if type(value) in _PLAIN or id(value) in seen:
        return value
    if isinstance(value, Iterator):
        value = list(islice(value, _MAX_ITEMS + 1))
        if len(value) > _MAX_ITEMS:
            raise OverflowError(f"An iterator has over {_MAX_ITEMS:,} items.")
    seen.add(id(value))
    if isinstance(value, tuple):
        items = [_read_whole(each, seen) for each in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            return getattr(value, "_make", tuple)(items)
    elif isinstance(value, list | dict):
        _read_items(value, seen)
    elif isinstance(value, BaseModel | SimpleNamespace) or (
        is_dataclass(value) and hasattr(value, "__dict__")
    ):
        _read_items(vars(value), seen)
    return value


def _read_items(items: Any, seen: set[int]) -> None:
    for key, each in items.items() if isinstance(items, dict) else enumerate(items):
        if type(each) not in _PLAIN and (whole := _read_whole(each, seen)) is not each:
            items[key] = whole
