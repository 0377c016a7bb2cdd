"""What earlier messages of a thread tell about the present one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from deskhand.language import CHINESE, language_of
from deskhand.llm.notes import REPLY, kind_of
from deskhand.llm.offline.slots import Slot, Values, flattened

_REMEMBERED = 10
_MOST_FOR_LANGUAGE = 50


@dataclass
class Turn:
    """A user's message and all that answered it."""

    text: str
    calls: list[ToolCall] = field(default_factory=list)
    replies: list[ToolMessage] = field(default_factory=list)
    memo: dict[str, Any] = field(default_factory=dict)
    """What the offline model noted on its last message of the turn."""

    def used(self, slots: Mapping[str, Slot]) -> Values:
        """The arguments of the turn's calls to its last tool, which has these slots."""
        used: Values = {}
        for call in self.calls:
            arguments = call["args"] if call["name"] == self.calls[-1]["name"] else {}
            for name, value in flattened(slots, arguments).items():
                seen = used.setdefault(name, [])
                seen += [item for item in (value if isinstance(value, list) else [value]) if item not in seen]
        return {name: seen for name, seen in used.items() if seen}


def in_chinese(messages: Sequence[BaseMessage]) -> bool:
    said = [
        each.text for each in messages if isinstance(each, HumanMessage) and kind_of(each) in (None, REPLY)
    ]
    return language_of(said[-_MOST_FOR_LANGUAGE:]) == CHINESE


def recent_turns(messages: Sequence[BaseMessage]) -> list[Turn]:
    """The last few turns, newest first."""
    starts = [n for n, message in enumerate(messages) if isinstance(message, HumanMessage)][-_REMEMBERED:]
    turns: list[Turn] = []
    for message in messages[starts[0] :] if starts else ():
        if isinstance(message, HumanMessage):
            turns.insert(0, Turn(message.text))
        elif isinstance(message, AIMessage):
            turns[0].calls += message.tool_calls
            turns[0].memo = message.additional_kwargs.get("offline", {})
        elif isinstance(message, ToolMessage):
            turns[0].replies.append(message)
    return turns
