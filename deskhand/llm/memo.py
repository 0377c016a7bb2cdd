"""A cache by message, since every turn sends the whole thread to the model again."""

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

from langchain_core.messages import BaseMessage

from deskhand.serde.snapshots import Snapshot, matches, snapshot

T = TypeVar("T")


class PerMessage(Generic[T]):
    """Like `functools.cache`, by identity, for as long as the message lives and is not changed in place."""

    def __init__(self, compute: Callable[[BaseMessage], T]) -> None:
        self._compute = compute
        self._known: dict[int, tuple[T, Snapshot, object]] = {}

    def __call__(self, message: BaseMessage) -> T:
        key = id(message)
        known = self._known.get(key)
        if known is None or not matches(message, known[1]):
            forget = weakref.ref(message, lambda _: self._known.pop(key, None))
            known = self._known[key] = self._compute(message), snapshot(message), forget
        return known[0]
