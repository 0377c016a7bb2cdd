"""Reading a thread's messages: this job's part, and what an agent is shown."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage

from deskhand.codec import dumps
from deskhand.llm import notes

_UNANSWERED = dumps({"error": "This call was interrupted, and its outcome was not recorded."})


def this_job(messages: Sequence[AnyMessage], job_id: str) -> Sequence[AnyMessage]:
    """Return the job's own message, or the outcomes that it goes on with, and all that follows.

    If a node has replaced that message, start from the user's last one.
    """
    asked = None
    for index in range(len(messages) - 1, -1, -1):
        if messages[index].id == job_id or notes.kind_of(messages[index]) == notes.OUTCOMES:
            return messages[index:]
        if asked is None and isinstance(messages[index], HumanMessage):
            asked = index
    return messages[asked:]


def outcomes_at(messages: Sequence[BaseMessage]) -> BaseMessage | None:
    """Return the note of pending calls' outcomes, if the conversation ends with one."""
    for message in reversed(messages):
        if notes.kind_of(message) not in (notes.UNREAD, notes.REPLY):
            return message if notes.kind_of(message) == notes.OUTCOMES else None
    return None


def last_text(messages: Sequence[AnyMessage]) -> str:
    return next((str(each.text) for each in reversed(messages) if isinstance(each, HumanMessage)), "")


def last_reply(messages: Sequence[BaseMessage]) -> AIMessage | None:
    return next((each for each in reversed(messages) if isinstance(each, AIMessage)), None)


def shown_to(agent: str, messages: Sequence[AnyMessage], job_id: str = "") -> list[BaseMessage]:
    """The conversation's text and this agent's own calls, each with exactly one result.

    Another agent's calls are left out: their results may hold what this one's tools could not have read.
    A message that a job has read ahead is shown to that job alone: it comes again in its turn.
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
        elif message.type == "system":
            kind = notes.kind_of(message)
            is_unread = kind == notes.UNREAD and str(message.id).startswith(job_id)
            if is_unread or (kind == notes.OUTCOMES and message.name == agent):
                shown.append(notes.as_shown(message))
        elif message.type == "ai" and (message.name == agent or not message.tool_calls):
            open_calls = {str(call["id"]): call["name"] for call in message.tool_calls}
            if footer := message.additional_kwargs.get("footer"):
                message = message.model_copy(update={"content": message.text.removesuffix(f"\n\n{footer}")})
            shown.append(message)
    return shown
