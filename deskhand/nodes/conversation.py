"""A job as a turn of a conversation, for any graph that has `messages`: text goes in, and an answer comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages

from deskhand.codec import dumps
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import PAUSED, Standing
from deskhand.engine.graphs.starting import Launch
from deskhand.language import language_of
from deskhand.language.sentences import say
from deskhand.nodes.endings import CANCEL_NOTE, what_happened
from deskhand.nodes.files import has_only_files
from deskhand.nodes.footers import with_footer
from deskhand.nodes.history import last_reply
from deskhand.nodes.questions import question_for, with_reason
from deskhand.nodes.state import State
from deskhand.nodes.studio import Caller
from deskhand.results import BREAKPOINT, Message
from deskhand.toolcalls.ledger import DESK_GRAPH
from deskhand.toolcalls.run import Run

_UNSENT = "[Staff took over, so the user never saw my last answer.]"
"""Stands for an answer that was dropped, which the engine keeps with no text."""


def follow_language(run: Run, missed: Sequence[Message] = ()) -> None:
    """A job's own message counts once, however much later the job goes on."""
    if run.request.text and "language" not in run.fields and not has_only_files(run):
        texts = [*(each.text for each in missed if each.role == "user"), run.request.text]
        run.remember(language=language_of(texts, run.language))
    if run.request.text:
        run.note(language=run.language or "en")


def prepare(
    graph: Graph,
    run: Run,
    launch: Launch,
    missed: Sequence[Message] = (),
    *,
    closing: Sequence[BaseMessage] = (),
    outcomes: Sequence[BaseMessage] = (),
) -> Launch:
    """Make the job's text, or else its pending calls' `outcomes`, its graph's input.

    Before that come the messages `closing` a waiting job's turn, and what the graph has `missed`.
    The desk gets placeholders. Another graph's own tools could not use those, so it gets the real values.
    """
    request, is_desk = run.request, graph.name == DESK_GRAPH

    def reveal(value: Any) -> Any:
        return value if is_desk else run.vault.reveal(value)

    input, context = launch.input, launch.context
    if outcomes or request.text:
        input = {"messages": list(outcomes) or [HumanMessage(reveal(request.text), id=request.job_id)]}
    if (missed or closing) and isinstance(input, dict):
        own = input.get("messages", [])
        earlier = [*closing, *(_as_message(each, reveal(each.text)) for each in missed)]
        input = input | {"messages": earlier + (own if isinstance(own, list) else [own])}
    schema = graph.compiled.context_schema if graph.compiled else None
    if isinstance(schema, type) and issubclass(schema, Caller):
        # Who asks is the job's to say, whatever `context` holds.
        context = (context or {}) | {"user": request.user, "roles": sorted(request.roles)}
    return replace(launch, input=input, context=context, resumes=reveal(launch.resumes))


def answer_for(graph: Graph, run: Run, standing: Standing) -> str:
    """Return what to show the user, masked: the graph's last message, or what the job waits for.

    Unless the model has answered, the desk says first what has happened.
    """
    said = _last_said(graph, run, standing)
    has_model_told = "answered" in run.fields and said and standing.status == "done"
    told = "" if has_model_told else told_for(graph, run, standing)
    if told and standing.status == "failed":
        may_have_written = any(
            each.write and each.status in ("ok", "unknown") for each in run.entries.values()
        )
        said = say(
            "failed_afterwards" if may_have_written else "failed", run.language, job=run.request.job_id
        )
    return "\n\n".join(filter(None, [told, said]))


def told_for(graph: Graph, run: Run, standing: Standing) -> str:
    """Return what the user must be told of a job that has ended, even if its answer is dropped."""
    return (
        what_happened(run, standing.status) if graph.name == DESK_GRAPH and standing.status != PAUSED else ""
    )


def _last_said(graph: Graph, run: Run, standing: Standing) -> str:
    if not graph.takes_text or standing.status == "failed":
        return ""
    messages = _messages(standing.output)
    if standing.status == PAUSED:
        return _question(run, standing, messages)
    last = _last_message(messages)
    if last is None or last.type in ("human", "system") or last.content == CANCEL_NOTE:
        return ""
    text = str(last.text)
    return text if graph.is_cooperative else run.vault.hide(text)  # The desk's own nodes have masked it.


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
        return with_footer(with_reason(run, question_for(undecided, run.language)), last_reply(messages))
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
