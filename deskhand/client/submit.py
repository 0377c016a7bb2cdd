"""The flows that start a job or answer one. Whatever goes to the desk is masked here, before it reaches Redis."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from deskhand.engine import fleet, keys
from deskhand.engine.checks import MAX_INPUT_BYTES, json_object, json_value, name, role_names, sentence
from deskhand.engine.connection import Flow
from deskhand.engine.jobs import Handle, find_asked, wait
from deskhand.engine.queue import SYSTEM_USER, already_merged, answer_interrupt, enqueue
from deskhand.engine.quotas import NO_QUOTA
from deskhand.engine.vaults import hidden
from deskhand.errors import Forbidden, InvalidInput, Unavailable, suggest
from deskhand.language import opens_with_yes, plain_answer
from deskhand.results import Priority
from deskhand.toolcalls.ledger import ANONYMOUS, DESK_GRAPH, EVERY_ROLE
from deskhand.uploads import FileSource, Upload, as_text, read_files


@dataclass(frozen=True)
class Draft:
    """A job whose options have passed the checks that need no Redis. Nothing in it is masked yet."""

    request: dict[str, Any]
    text: str | None
    input: Any
    context: dict[str, Any] | None
    thread: str | None
    key: str | None
    priority: Priority
    files: Sequence[Upload] = ()


def submit(
    text: str | None = None,
    *,
    graph: str = DESK_GRAPH,
    input: Any = None,
    context: Mapping[str, Any] | None = None,
    thread: str | None = None,
    user: str = ANONYMOUS,
    roles: Iterable[str] | None = None,
    agent: str | None = None,
    key: str | None = None,
    data: Mapping[str, Any] | None = None,
    priority: Priority = "normal",
    files: Iterable[FileSource] | None = None,
) -> Flow[Handle]:
    """Send a message to the desk or to a graph that has `messages`, or `input` to any graph.

    It starts a new thread unless one is named. The same `key` gives the same job. A message that answers a
    confirmation or an interrupt gives the job that asked. Each of `files` is a path, or a name and its bytes.
    """
    draft = draft_of(
        text,
        graph=graph,
        input=input,
        context=context,
        thread=thread,
        user=user,
        roles=roles,
        agent=agent,
        key=key,
        data=data,
        priority=priority,
        files=files,
    )
    return (yield from send(draft))


def draft_of(
    text: str | None = None,
    *,
    graph: str = DESK_GRAPH,
    input: Any = None,
    context: Mapping[str, Any] | None = None,
    thread: str | None = None,
    user: str = ANONYMOUS,
    roles: Iterable[str] | None = None,
    agent: str | None = None,
    key: str | None = None,
    data: Mapping[str, Any] | None = None,
    priority: Priority = "normal",
    files: Iterable[FileSource] | None = None,
) -> Draft:
    uploads = read_files(files)
    if uploads and input is not None:
        raise InvalidInput("Files go with a text; leave `input` out.")
    if uploads and (text is None or not sentence("text", text).strip()):
        text = _names_of(uploads)
    if text is not None and input is not None:
        raise InvalidInput("Give a text or `input`, not both.")
    if text is not None and not sentence("text", text).strip():
        raise InvalidInput("The text is empty; say what you need.")
    if text is None and input is None and graph == DESK_GRAPH:
        raise InvalidInput("The text must be a string; say what you need, or name another `graph`.")
    held = role_names(["customer"] if roles is None else roles)
    request: dict[str, Any] = {"user": name("user", user), "roles": held, "graph": name("graph", graph)}
    if data is not None:
        request["data"] = json_object("data", data)
    input = json_value("input", input, MAX_INPUT_BYTES)
    context = None if context is None else json_object("context", context)
    thread = None if thread is None else name("thread", thread)
    key = None if key is None else name("key", key)
    if name("priority", priority) not in get_args(Priority):
        raise InvalidInput(f"There is no priority {priority!r}. {suggest(priority, get_args(Priority))}")
    if agent is not None:
        request["agent"] = name("agent", agent)
    return Draft(request, text, input, context, thread, key, priority, uploads)


def send(draft: Draft, quota: str = NO_QUOTA) -> Flow[Handle]:
    yield from check_agent(draft)
    return (yield from enqueue(**(yield from masked(draft)), quota=quota))


def masked(draft: Draft) -> Flow[dict[str, Any]]:
    """Return the arguments for `enqueue`."""
    text, input, context, user = draft.text, draft.input, draft.context, draft.request["user"]
    verdict = _verdict_in(text) if text and text != _names_of(draft.files) else None
    # Another graph's text is masked only in the job's record: its worker gives the graph the real values.
    if draft.request["graph"] == DESK_GRAPH:
        sent: Any = [text, input, context]
        (text, input, context), sealed = yield from hidden(user, sent)
    else:
        text, sealed = yield from hidden(user, text)
    confirmation = {"verdict": verdict, "by": user} if verdict else None
    if confirmation and verdict == "replied":
        confirmation["reason"] = str(text)
    return {
        "request": draft.request | ({} if context is None else {"context": context}),
        "text": text or "",
        "input": input,
        "thread": draft.thread,
        "key": draft.key,
        "confirmation": confirmation,
        "sealed": sealed,
        "priority": draft.priority,
        "files": draft.files,
    }


def resume(
    job: Handle,
    value: Any,
    interrupt: str | None = None,
    key: str | None = None,
    quota_for: Callable[[str], str] = lambda user: NO_QUOTA,
) -> Flow[None]:
    """Answer an interrupt, which must be named if there are several. The same job goes on.

    `quota_for` is given the job's user, and returns the quota that the answer counts against.
    """
    value, sealed = json_value("value", value, MAX_INPUT_BYTES), list[str]()
    interrupt = None if interrupt is None else name("interrupt", interrupt)
    key = None if key is None else name("key", key)
    asked = yield from find_asked(job.id)
    if asked.graph == DESK_GRAPH:
        value, sealed = yield from hidden(asked.user, value)
    yield from answer_interrupt(job.id, interrupt, value, key, sealed, quota_for(asked.user))


def forget(user: str, *, timeout: float | None = 60) -> Flow[None]:
    """Cancel a person's open jobs, then remove them from Redis and the records. A worker does it."""
    if name("user", user) == SYSTEM_USER:
        raise InvalidInput(f"{SYSTEM_USER!r} is the desk's own name; give a person's.")
    if (yield [("EXISTS", keys.merged(user))]) == [1]:
        raise already_merged()
    request = {"user": SYSTEM_USER, "roles": [], "graph": "", "forget": user}
    result = yield from wait((yield from enqueue(request, text="Forget a user.")), timeout)
    if result.status != "done":
        raise Unavailable(result.error or "Forgetting was cancelled; call it again.")


def _names_of(files: Sequence[Upload]) -> str:
    return as_text(each.name for each in files)


def _verdict_in(text: str) -> str | None:
    """Return the decision that a message would be, if a confirmation waits for it."""
    agrees = plain_answer(text)
    if agrees is None:
        return "replied" if opens_with_yes(text) else None
    return "approved" if agrees else "rejected"


def check_agent(draft: Draft) -> Flow[None]:
    """Refuse at once what the router would. Before any worker has started, it is left to the router."""
    graph, agent, roles = draft.request["graph"], draft.request.get("agent"), draft.request["roles"]
    if agent is None:
        return
    if graph != DESK_GRAPH:
        raise InvalidInput(f"`agent` is for the desk; leave it out for the graph {graph!r}.")
    agents = (yield from fleet.graphs()).get(graph, {}).get("agents")
    if agents is None:
        return
    if agent not in agents:
        raise InvalidInput(f"There is no agent {agent!r}. {suggest(agent, agents)}")
    if agents[agent] and not {EVERY_ROLE, *agents[agent]}.intersection(roles):
        raise Forbidden(f"The agent {agent!r} needs one of these roles: {', '.join(agents[agent])}.")
