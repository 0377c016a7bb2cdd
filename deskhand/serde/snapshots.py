"""Noticing that a message was changed in place, without serializing it again.

A snapshot copies a message's dicts and lists and shares its strings, so a comparison reads no text.
"""

from collections.abc import Iterable
from contextvars import ContextVar
from copy import deepcopy
from operator import attrgetter
from typing import Any

from pydantic import BaseModel

Snapshot = tuple[dict[str, Any], dict[str, Any] | None]

may_change: ContextVar[bool] = ContextVar("deskhand_messages_may_change", default=True)
"""False in a graph that runs none of the project's code on its state. A message's identity then says it all."""

_IMMUTABLE = {str, int, float, bool, bytes, type(None)}
_contents = attrgetter("__dict__", "__pydantic_extra__")


def snapshot(message: BaseModel) -> Snapshot:
    fields, extra = _contents(message)
    return _copy(fields), _copy(extra)


def matches(message: BaseModel, known: Snapshot) -> bool:
    return all_match((message,), [known])


def all_match(messages: Iterable[BaseModel], known: list[Snapshot]) -> bool:
    try:
        return list(map(_contents, messages)) == known
    except (AttributeError, ValueError):  # No message; or an array in one, which has no truth value.
        return False


def restored(kind: type[BaseModel], known: Snapshot) -> Any:
    """A new message, as this one was."""
    fields, extra = known
    return kind.model_construct(**_copy(fields), **_copy(extra or {}))


def _copy(value: Any) -> Any:
    kind = type(value)
    if kind in (dict, list) and not value:
        return kind()
    if kind is dict:
        return {key: each if type(each) in _IMMUTABLE else _copy(each) for key, each in value.items()}
    if kind is list:
        return [_copy(each) for each in value]
    return value if kind in _IMMUTABLE else deepcopy(value)
