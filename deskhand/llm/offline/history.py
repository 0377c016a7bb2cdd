"""What earlier messages of a thread tell about the present one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from deskhand.language import is_chinese, plain_answer
from deskhand.llm.offline.ids import TOKEN
from deskhand.llm.offline.slots import Slot, Values, flattened
from deskhand.llm.terms import words

_REMEMBERED = 10
_PAIR = re.compile(r"\w+ ?=.*")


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


def in_chinese(turns: Sequence[Turn]) -> bool:
    """The language of the last message that has one. A bare id or "ok" has none."""
    for turn in turns:
        if is_chinese(turn.text):
            return True
        said = words(TOKEN.sub(" ", _PAIR.sub(" ", turn.text[:200])))
        if len(said) > 1 or (said and not turn.memo and plain_answer(turn.text) is None):
            return False
    return False
