"""Routes: the thread-centred protocol of `client.threads.stream` and `useStream`. Its commands start ordinary runs."""

from typing import Annotated, Any

from fastapi import Response
from pydantic import Field, ValidationError

from deskhand.api import routing
from deskhand.api.agent_server import views
from deskhand.api.agent_server.access import Access, Accessing, require_uuid
from deskhand.api.agent_server.bodies import Object, RunCreate
from deskhand.api.agent_server.following import Frame
from deskhand.api.agent_server.protocol_events import follow_events
from deskhand.api.agent_server.responses import event_stream
from deskhand.api.agent_server.starting import OPEN_MODES, place_of, start_run
from deskhand.api.replies import as_json, wrong_option
from deskhand.api.streams import Streaming
from deskhand.api.v1.shapes import Body
from deskhand.codec import encode
from deskhand.engine import keys
from deskhand.engine.run_options import run_id
from deskhand.engine.thread_info import ThreadInfo
from deskhand.errors import InvalidInput
from deskhand.toolcalls.ledger import DESK_GRAPH

router = routing.agent_server_router()

_MODES = ("values", "updates", "messages-tuple", "custom", "tools", "tasks")
_CHANNEL = r"^(values|updates|messages|tools|lifecycle|input|checkpoints|tasks|custom(:.+)?)$"


class Subscription(Body):
    channels: Annotated[list[Annotated[str, Field(pattern=_CHANNEL)]], Field(min_length=1, max_length=100)]
    namespaces: Annotated[list[list[str]], Field(max_length=1000)] | None = None
    depth: Annotated[int, Field(ge=0)] | None = None
    since: Annotated[int, Field(ge=0)] | None = None

    def wants(self, event: Object) -> bool:
        channel, params = event["method"].partition(".")[0], event["params"]
        named = f"custom:{params['data'].get('name')}" if channel == "custom" else channel
        return (channel in self.channels or named in self.channels) and (
            not self.namespaces or any(self._covers(each, params["namespace"]) for each in self.namespaces)
        )

    def _covers(self, prefix: list[str], namespace: list[str]) -> bool:
        """A node's name stands for each of its tasks."""
        below = len(namespace) - len(prefix)
        return 0 <= below <= (below if self.depth is None else self.depth) and all(
            wanted in (own, own.partition(":")[0]) for wanted, own in zip(prefix, namespace, strict=False)
        )


class Command(Body):
    id: int
    method: str
    params: Object = Field(default_factory=dict)


class RunSettings(Body):
    config: Object | None = None
    context: Object | None = None
    metadata: Object | None = None


class Start(RunSettings):
    assistant_id: str
    input: Any = None
    multitask_strategy: str | None = None
    multitaskStrategy: str | None = None  # The JavaScript SDK sends both spellings.


class Answer(Body):
    interrupt_id: str
    response: Any = None
    namespace: list[str] | None = None


class Respond(RunSettings):
    responses: Annotated[list[Answer], Field(min_length=1)]
    update: Any = None
    goto: Any = None
    strict_resume: bool | None = None
    """An answer to an interrupt that does not wait is refused in any case."""


class NoSuchInterrupt(InvalidInput):
    pass


@router.post("/threads/{thread_id}/stream/events")
async def stream_events(
    thread_id: str, body: Subscription, access: Accessing, streams: Streaming
) -> Response:
    """The SDKs may subscribe before the first run has made the thread."""
    streams.check_capacity(access.caller)
    thread = await access.find_thread(thread_id)
    id = thread.id if thread else keys.thread_id(access.user, require_uuid("thread id", thread_id))
    batches = (
        [Frame(str(each["seq"]), "", each["method"], encode(each)) for each in events if body.wants(each)]
        async for events in follow_events(access, streams, id, body.since)
    )
    return event_stream(access.caller, streams, batches, {})


@router.post("/threads/{thread_id}/commands")
async def send_command(thread_id: str, body: Command, access: Accessing) -> Response:
    """A fault of the command is told in the protocol's own way. One of access has its HTTP status, as elsewhere."""

    def refusal(code: str, message: object) -> Response:
        return as_json({"type": "error", "id": body.id, "error": code, "message": str(message)})

    if body.method not in _COMMANDS:
        return refusal(
            "unknown_command", f"There is no command {body.method[:60]!r}; use {' or '.join(_COMMANDS)}."
        )
    try:
        run = await _COMMANDS[body.method](access, thread_id, body.params)
        modes = [mode for mode in _MODES if access.is_trusted or mode in OPEN_MODES]
        fixed = {
            "stream_mode": modes,
            "stream_subgraphs": True,
            "stream_resumable": True,
            "if_not_exists": "create",
        }
        started = await start_run(access, thread_id, RunCreate.model_validate(run | fixed))
    except ValidationError as error:
        first = error.errors()[0]
        return refusal("invalid_argument", wrong_option(".".join(map(str, first["loc"])), first))
    except InvalidInput as error:
        return refusal(
            "no_such_interrupt" if isinstance(error, NoSuchInterrupt) else "invalid_argument", error
        )
    # With 0 the SDKs look for the run's own start in the stream.
    result, meta = {"run_id": run_id(started.job.id)}, {"applied_through_seq": 0}
    return as_json({"type": "success", "id": body.id, "result": result, "meta": meta})


async def _start(access: Access, thread_id: str, params: Object) -> Object:
    """On a thread that waits, the input is the answer. The desk tells for itself whether a message is one."""
    run = Start(**params).model_dump(exclude={"multitaskStrategy"})
    is_fork = place_of(RunCreate(**run))
    thread = await access.find_thread(thread_id)
    may_be_answer = run["input"] is not None and not is_fork
    if may_be_answer and thread and thread.graph != DESK_GRAPH and await _waiting(access, thread):
        run["command"] = {"resume": run.pop("input")}
    return run


async def _respond(access: Access, thread_id: str, params: Object) -> Object:
    if "responses" not in params:
        one = {name: params.pop(name) for name in Answer.model_fields if name in params}
        params["responses"] = [one]
    asked, thread = Respond(**params), await access.thread(thread_id)
    answers = {each.interrupt_id: each.response for each in asked.responses}
    job = await views.current_job(access, thread)
    if (unknown := answers.keys() - await _waiting(access, thread)) or job is None:
        raise NoSuchInterrupt(
            f"The interrupt {min(unknown)[:60]!r} does not wait; it may have been answered."
        )
    return asked.model_dump(include=set(RunSettings.model_fields)) | {
        "assistant_id": views.assistant_of(job),
        "command": {"resume": answers, "update": asked.update, "goto": asked.goto},
    }


async def _waiting(access: Access, thread: ThreadInfo) -> set[str]:
    """Return the ids of the thread's interrupts."""
    if thread.activity != "interrupted":
        return set()
    state = await views.shown_state(access, thread, await views.current_job(access, thread))
    return {each["id"] for each in state["interrupts"]}


_COMMANDS = {"run.start": _start, "input.respond": _respond}
