"""A job as a turn of a conversation, for any graph that has `messages`: text goes in, and an answer comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages

from deskhand.codec import dumps
from deskhand.engine.graphs.execution import BREAKPOINT, Launch
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import PAUSED, Standing
from deskhand.nodes.history import last_reply
from deskhand.nodes.sentences import CANCEL_NOTE, say, with_footer
from deskhand.nodes.state import State
from deskhand.nodes.studio import Caller
from deskhand.results import Message
from deskhand.toolcalls.ledger import DESK_GRAPH
from deskhand.toolcalls.run import Run

_UNSENT = "[Staff took over, so the user never saw my last answer.]"
"""Stands for an answer that was dropped, which the engine keeps with no text."""


def prepare(graph: Graph, run: Run, launch: Launch, missed: Sequence[Message] = ()) -> Launch:
    """Make the job's text its graph's input, after what the graph `missed` while a person held the thread.

    The desk gets placeholders. Another graph's own tools could not use those, so it gets the real values.
    """
    request, is_desk = run.request, graph.name == DESK_GRAPH

    def reveal(value: Any) -> Any:
        return value if is_desk else run.vault.reveal(value)

    input, context = launch.input, launch.context
    if request.text:
        input = {"messages": [HumanMessage(reveal(request.text), id=request.job_id)]}
    if missed:
        own = input["messages"] if isinstance(input["messages"], list) else [input["messages"]]
        input = input | {"messages": [*(_as_message(each, reveal(each.text)) for each in missed), *own]}
    schema = graph.compiled.context_schema if graph.compiled else None
    if isinstance(schema, type) and issubclass(schema, Caller):
        # Who asks is the job's to say, whatever `context` holds.
        context = (context or {}) | {"user": request.user, "roles": sorted(request.roles)}
    return replace(launch, input=input, context=context, resumes=reveal(launch.resumes))


def answer_for(graph: Graph, run: Run, standing: Standing) -> str:
    """Return what to show the user, masked: the graph's last message, or what the job waits for."""
    if not graph.takes_text or standing.status == "failed":
        return ""
    messages = _messages(standing.output)
    if standing.status == PAUSED:
        return _question(run, standing, messages)
    last = _last_message(messages)
    if last is None or last.type == "human" or last.content == CANCEL_NOTE:
        return ""
    text = str(last.text)
    return text if graph.is_cooperative else run.vault.hide(text)  # The desk's own nodes have masked it.


def notice_for(graph: Graph, run: Run, standing: Standing) -> str:
    """Return the reply to a message that comes while staff decide. With none, the message waits its turn."""
    if graph.name != DESK_GRAPH or not run.undecided():
        return ""
    return with_footer(say("notice", run.request.text), last_reply(_messages(standing.output)))


def output_for(graph: Graph, run: Run, standing: Standing) -> Any:
    """Return the result's `output`. The desk's own channels are left out: they hold tools' results."""
    if standing.status == PAUSED and run.pauses:  # It may hold what a node wrote after it had caught a pause.
        return None
    if graph.name == DESK_GRAPH and isinstance(standing.output, Mapping):
        return {
            key: value for key, value in standing.output.items() if key not in State.__annotations__
        } or None
    return standing.output


def _question(run: Run, standing: Standing, messages: Sequence[Any]) -> str:
    if undecided := run.undecided():
        summaries = "\n".join(_quoted(each.summary or "") for each in undecided if each.approver == "user")
        text = say("confirm" if summaries else "staff", run.request.text, summary=summaries)
        return with_footer(text, last_reply(messages))
    if not standing.interrupts or standing.interrupts[0].id.startswith(BREAKPOINT):
        return ""
    value = run.vault.hide(standing.interrupts[0].value)
    return value if isinstance(value, str) and value else dumps(value)


def _messages(output: Any) -> Sequence[Any]:
    messages = output.get("messages") if isinstance(output, Mapping) else None
    return messages if isinstance(messages, list) else []


def _last_message(messages: Sequence[Any]) -> BaseMessage | None:
    try:
        return convert_to_messages(messages[-1:])[0] if messages else None
    except (
        ValueError,
        TypeError,
        LookupError,
        NotImplementedError,
    ):  # The graph's `messages` are of its own kind.
        return None


def _as_message(said: Message, text: str) -> BaseMessage:
    if said.role == "user":
        return HumanMessage(text, id=said.job_id)
    if said.role == "staff":
        return AIMessage(f"[Written by a member of staff] {text}", id=said.job_id)
    return AIMessage(text or _UNSENT, id=said.job_id)


def _quoted(summary: str) -> str:
    """As an indented block, where Markdown leaves the user's words as text."""
    return "\n".join(f"    {line}" for line in summary.splitlines() or ["?"])
