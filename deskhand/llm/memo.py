"""Remembering what was worked out for a message, since every turn sends the whole thread again."""

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

from langchain_core.messages import BaseMessage

T = TypeVar("T")


class PerMessage(Generic[T]):
    """Like `functools.cache`, by identity and for as long as the message lives. A thread's messages never change."""

    def __init__(self, work_out: Callable[[BaseMessage], T]) -> None:
        self._work_out = work_out
        self._known: dict[int, tuple[T, object]] = {}

    def __call__(self, message: BaseMessage) -> T:
        key = id(message)
        if (known := self._known.get(key)) is None:
            forget = weakref.ref(message, lambda _: self._known.pop(key, None))
            known = self._known[key] = self._work_out(message), forget
        return known[0]
