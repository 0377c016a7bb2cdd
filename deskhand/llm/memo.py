"""A cache by message, since every turn sends the whole thread to the model again."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from langchain_core.messages import BaseMessage

from deskhand.serde.snapshots import all_match, matches, may_change, snapshot

T = TypeVar("T")


class PerMessage(Generic[T]):
    """Like `functools.cache`, by identity, for as long as the message lives and is not changed in place."""

    def __init__(self, compute: Callable[[BaseMessage], T]) -> None:
        self._compute = compute
        self._known: dict[int, tuple[T, Any, object]] = {}

    def of(self, messages: Sequence[BaseMessage]) -> list[T]:
        entries = [self._known.get(id(each)) or self._add(each) for each in messages]
        if may_change.get() and not all_match(messages, [known for _, known, _ in entries]):
            entries = [
                entry if matches(each, entry[1]) else self._add(each)
                for each, entry in zip(messages, entries, strict=True)
            ]
        return [value for value, _, _ in entries]

    def _add(self, message: BaseMessage) -> tuple[T, Any, object]:
        key = id(message)
        forget = weakref.ref(message, lambda _: self._known.pop(key, None))
        self._known[key] = self._compute(message), snapshot(message) if may_change.get() else None, forget
        return self._known[key]
