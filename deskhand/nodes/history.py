"""Reading a thread's messages: this job's part, and what an agent is shown."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage

from deskhand.codec import dumps
from deskhand.errors import InvalidInput
from deskhand.nodes.sentences import unlabelled

_UNANSWERED = dumps({"error": "This call was interrupted, and its outcome was not recorded."})


def this_job(messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    """The user's last message, and all that follows it."""
    for index in range(len(messages) - 1, -1, -1):
        if isinstance(messages[index], HumanMessage):
            return messages[index:]
    raise InvalidInput("There is no message from the user; send one.")


def last_reply(messages: Sequence[BaseMessage]) -> AIMessage | None:
    return next((each for each in reversed(messages) if isinstance(each, AIMessage)), None)


def shown_to(agent: str, messages: Sequence[AnyMessage]) -> list[BaseMessage]:
    """The conversation's text and this agent's own calls, each with exactly one result.

    Another agent's calls are left out: their results may hold what this one's tools could not have read.
    """
    shown: list[BaseMessage] = []
    open_calls: dict[str, str] = {}
    for message in messages:
        if message.type == "tool":
            if open_calls.pop(message.tool_call_id, None):
                shown.append(message)
            continue
        if open_calls:
            shown += (
                ToolMessage(_UNANSWERED, tool_call_id=id, name=name, status="error")
                for id, name in open_calls.items()
            )
            open_calls = {}
        if message.type == "human":
            shown.append(message)
        elif message.type == "ai" and (message.name == agent or not message.tool_calls):
            open_calls = {str(call["id"]): call["name"] for call in message.tool_calls}
            text = unlabelled(message.content if isinstance(message.content, str) else str(message.text))
            shown.append(message if text == message.content else message.model_copy(update={"content": text}))
    return shown
