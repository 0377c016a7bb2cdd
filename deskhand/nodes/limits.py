"""When a model has lost its way, and a person should take over."""

from collections import Counter
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage

from deskhand.codec import digest

MAX_ALIKE = 3
MAX_FAILURES = 5


def calls_in(messages: Sequence[AnyMessage]) -> list[ToolCall]:
    return [call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls]


def too_many(calls: Sequence[ToolCall], max_calls: int) -> str | None:
    """Why the last turn of these calls must not run. Transfers count, so agents cannot play ping-pong."""
    if len(calls) > max_calls:
        return f"The agent asked for more than {max_calls} tool calls."
    (name, _), times = Counter((call["name"], digest(call["args"])) for call in calls).most_common(1)[0]
    return f"The agent asked {times} times for the same call of {name}." if times > MAX_ALIKE else None


def keeps_failing(messages: Sequence[AnyMessage]) -> str | None:
    """Counted by turns of the model, which has not seen the failures of calls that it makes together."""
    failed: list[bool] = []
    for message in messages:
        if isinstance(message, AIMessage):
            failed.append(True)
        elif isinstance(message, ToolMessage) and failed:
            failed[-1] &= message.status == "error"
    if failed[-MAX_FAILURES:] == [True] * MAX_FAILURES:
        return f"The agent's tool calls failed {MAX_FAILURES} times in a row."
    return None
