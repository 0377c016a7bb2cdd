"""When a model has lost its way, and a person should take over."""

from collections import Counter
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage

from deskhand.codec import digest
from deskhand.llm.notes import OUTCOMES, is_put_off, kind_of
from deskhand.nodes.results import as_call
from deskhand.toolcalls.ledger import model_call_key
from deskhand.toolcalls.run import Run

MAX_ALIKE = 3
MAX_FAILURES = 5


def calls_in(messages: Sequence[AnyMessage], run: Run) -> list[ToolCall]:
    """Return the job's calls, without those that were put off, which the model was told to make again."""
    calls = _made_before(messages, run) if messages and kind_of(messages[0]) == OUTCOMES else []
    for message in messages:
        if isinstance(message, AIMessage):
            calls += message.tool_calls
        elif isinstance(message, ToolMessage) and is_put_off(message):
            last = max(
                (at for at, call in enumerate(calls) if call["id"] == message.tool_call_id), default=None
            )
            calls = [call for at, call in enumerate(calls) if at != last]
    return calls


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
            failed[-1] &= message.status == "error" and not is_put_off(message)
    if failed[-MAX_FAILURES:] == [True] * MAX_FAILURES:
        return f"The agent's tool calls failed {MAX_FAILURES} times in a row."
    return None


def _made_before(messages: Sequence[AnyMessage], run: Run) -> list[ToolCall]:
    """For a job that has been pending, whose earlier turns stand among other jobs'."""
    replies = (each for each in messages if isinstance(each, AIMessage))
    since = {model_call_key(reply.id, call["id"]) for reply in replies for call in reply.tool_calls}
    made = (each for each in run.entries.values() if each.is_models and each.status != "put_off")
    return [as_call(each) for each in made if each.key not in since]
