"""The append-only list in which a thread's messages are stored, each one once."""

import json
from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from deskhand.codec import dumps

_KINDS: dict[str, type[BaseMessage]] = {
    "human": HumanMessage,
    "ai": AIMessage,
    "tool": ToolMessage,
    "system": SystemMessage,
}


class MessageLog:
    """One thread's list of messages, and where in it each message object of the running graph stands."""

    def __init__(self, stage: Callable[..., None], key: str) -> None:
        self._stage, self.key = stage, key
        self._messages: list[BaseMessage] = []
        self._positions: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._messages)

    def load(self, stored: list[bytes]) -> None:
        for kind, fields in map(json.loads, stored):
            self._remember(_KINDS[kind](**fields))

    def read(self, ranges: list[list[int]]) -> list[BaseMessage]:
        return [message for start, stop in ranges for message in self._messages[start:stop]]

    def append(self, messages: Any) -> list[list[int]] | None:
        """Store the messages that are new, and give the ranges of all; None if these are not messages."""
        if not isinstance(messages, list) or any(
            getattr(each, "type", None) not in _KINDS for each in messages
        ):
            return None
        ranges: list[list[int]] = []
        for message in messages:
            position = self._positions.get(id(message))
            if position is None:
                fields = {name: value for name, value in message if value or name == "content"}
                self._stage("RPUSH", self.key, dumps([fields.pop("type"), fields]))
                position = self._remember(message)
            if ranges and ranges[-1][1] == position:
                ranges[-1][1] += 1
            else:
                ranges.append([position, position + 1])
        return ranges

    def _remember(self, message: BaseMessage) -> int:
        self._positions[id(message)] = len(self._messages)
        self._messages.append(message)
        return len(self._messages) - 1
