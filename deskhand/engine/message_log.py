"""The append-only list in which a thread's messages are stored, each one once."""

import json
from collections import OrderedDict
from operator import is_
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from deskhand.codec import encode

_KINDS: dict[str, type[BaseMessage]] = {
    "human": HumanMessage,
    "ai": AIMessage,
    "tool": ToolMessage,
    "system": SystemMessage,
}


class MessageLog:
    """One thread's list of messages, and where in it each message object of the running graph stands."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.newest = b""
        self._messages: list[BaseMessage] = []
        self._positions: dict[int, int] = {}
        self._last: tuple[list[Any], list[list[int]]] = ([], [])
        self.size = 0
        """In bytes, as stored."""

    def __len__(self) -> int:
        return len(self._messages)

    def load(self, stored: list[bytes]) -> None:
        for each in stored:
            kind, fields = json.loads(each)
            self._remember(_KINDS[kind](**fields), each)

    def read(self, ranges: list[list[int]]) -> list[BaseMessage]:
        messages = [message for start, stop in ranges for message in self._messages[start:stop]]
        self._last = messages.copy(), ranges
        return messages

    def append(self, messages: Any) -> tuple[list[list[int]] | None, list[bytes]]:
        """The ranges of these messages, or None if they are not messages; and those that are new, to be stored."""
        if not isinstance(messages, list):
            return None, []
        # Nearly always they are the last ones and a few more, and a long thread need not be gone through again.
        known, ranges = self._last
        if len(known) > len(messages) or not all(map(is_, known, messages)):
            known, ranges = [], []
        added, ranges, new = messages[len(known) :], [each.copy() for each in ranges], []
        if any(getattr(each, "type", None) not in _KINDS for each in added):
            return None, []
        for message in added:
            position = self._positions.get(id(message))
            if position is None:
                fields = {name: value for name, value in message if value or name == "content"}
                new.append(encode([fields.pop("type"), fields]))
                position = self._remember(message, new[-1])
            if ranges and ranges[-1][1] == position:
                ranges[-1][1] += 1
            else:
                ranges.append([position, position + 1])
        self._last = messages.copy(), ranges
        return ranges, new

    def _remember(self, message: BaseMessage, stored: bytes) -> int:
        self._positions[id(message)] = len(self._messages)
        self._messages.append(message)
        self.size, self.newest = self.size + len(stored), stored
        return len(self._messages) - 1


class RecentLogs:
    """The logs of the threads that a worker ran last, so that a thread's next turn reads only what is new."""

    def __init__(self, most_bytes: int = 4 * 2**20) -> None:
        self._logs: OrderedDict[str, MessageLog] = OrderedDict()
        self._room = most_bytes

    def take(self, history: str) -> MessageLog:
        """It is the caller's alone: what they add to it may never be stored."""
        log = self._logs.pop(history, None) or MessageLog()
        self._room += log.size
        return log

    def keep(self, history: str, log: MessageLog) -> None:
        self.take(history)
        self._logs[history] = log
        self._room -= log.size
        while self._room < 0:
            self.take(next(iter(self._logs)))
