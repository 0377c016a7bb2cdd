"""What earlier messages of a thread tell about the present one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from deskhand.language import is_chinese
from deskhand.models.classifier import is_content, words
from deskhand.models.offline.ids import TOKEN

_REMEMBERED = 10


@dataclass
class Turn:
    """A user's message and all that answered it."""

    text: str
    calls: list[ToolCall] = field(default_factory=list)
    replies: list[ToolMessage] = field(default_factory=list)
    memo: dict[str, Any] = field(default_factory=dict)
    """What the offline model noted on its last message of the turn."""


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
        said = words(TOKEN.sub(" ", turn.text[:200]))
        if len(said) > 1 or any(is_content(word) and not turn.memo for word in said):
            return False
    return False
