"""What a running tool or node knows about its caller. The model sees none of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from deskhand.errors import ConfigError, DeskhandError, ToolError
from deskhand.settings import settings
from deskhand.uploads import Upload, read_files

if TYPE_CHECKING:
    from deskhand.toolcalls.node_calls import NodeAttempt

MAX_FILE_BYTES = 64 * 2**20


@dataclass(kw_only=True)
class Context:
    user: str
    roles: frozenset[str]
    thread: str
    job_id: str
    idempotency_key: str
    """The same on every rerun of this call, and different for every other call."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """What the client gave to `submit(data=…)`."""
    state: dict[str, Any] = field(default_factory=dict)
    """JSON that is kept with the thread. Changes are stored when the call succeeds."""
    now: datetime = field(default_factory=lambda: datetime.now(settings().timezone))
    scratch: bool = False
    """True under Studio, where nothing should touch live records."""
    approved_by: str | None = None
    """Who approved this call, or the composite around it."""
    files: Sequence[Upload] = ()
    """What the user has sent on this thread, oldest first."""
    attached: dict[str, bytes] = field(default_factory=dict, repr=False)
    on_progress: Callable[[float, str], None] | None = field(default=None, repr=False)
    on_hand_off_resolved: Callable[[str, str, str], None] | None = field(default=None, repr=False)
    """Told the user, the thread and the ticket."""
    sign: Callable[[str], str] = field(default=lambda text: "unsigned", repr=False)

    @property
    def call_id(self) -> str:
        """By which `client.complete` answers this call, after it has raised `Pending`."""
        return self.idempotency_key

    @property
    def callback_url(self) -> str:
        """An address to which another system can POST that answer, with no key. It is good for this call alone."""
        if not (base := settings().public_url):
            raise ConfigError("`callback_url` needs DESKHAND_PUBLIC_URL; set it to the API's address.")
        return f"{base.rstrip('/')}/callbacks/{self.call_id}.{self.sign(self.call_id)}"

    def progress(self, fraction: float, note: str = "") -> None:
        """Tell whoever watches the job how far this call is, from 0 to 1."""
        if self.on_progress:
            self.on_progress(max(0.0, min(1.0, float(fraction))), str(note))

    def attach(self, name: str, content: bytes | str) -> None:
        """Hand a file to the caller, in `result.files`, if this call succeeds."""
        body = content.encode(errors="replace") if isinstance(content, str) else bytes(memoryview(content))
        is_plain = isinstance(name, str) and name.isprintable() and "/" not in name and "\\" not in name
        if not is_plain or name in ("", ".", ".."):
            raise ValueError(f"{name!r} is not a plain file name. Use one such as 'report.csv'.")
        if len(body) > MAX_FILE_BYTES:
            raise ToolError(f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB a file. Ask for less.")
        self.attached[name] = body


current: ContextVar[Context] = ContextVar("deskhand_context")
current_node: ContextVar["NodeAttempt | None"] = ContextVar("deskhand_node", default=None)


def innermost_node() -> "NodeAttempt | None":
    """Return the engine's node that is running. The variable may still name one in a subgraph that has returned."""
    node = current_node.get()
    while node and node.ended:
        node = node.parent
    return node


def running_node() -> "NodeAttempt | None":
    """The same, or else one that LangGraph's own server runs for Studio, where no write may be made."""
    if node := innermost_node():
        return node
    from langchain_core.runnables.config import var_child_runnable_config

    if var_child_runnable_config.get() is None:
        return None
    from deskhand.nodes.studio import studio_node

    return studio_node()


def context_in_job() -> Context | None:
    """Return the context of a tool call, or of a node on the engine. It imports nothing."""
    if found := current.get(None):
        return found
    node = innermost_node()
    return node.context if node else None


def context() -> Context:
    """The context of the tool call or the node that is running."""
    if found := current.get(None):
        return found
    if node := running_node():
        return node.context
    raise DeskhandError(
        "context() needs a running tool call or node. In a test, use `with deskhand.acting_as('ada'):`; "
        "in a thread of your own, run the function with `contextvars.copy_context().run`."
    )


@contextmanager
def acting_as(user: str, roles: Iterable[str] = ("customer",), **fields: Any) -> Iterator[Context]:
    """Give `context()` a caller outside a job, to test a tool as the plain function that it is."""
    key = uuid4().hex
    fields = {"thread": key, "job_id": key, "idempotency_key": key} | fields
    fields["files"] = read_files(fields.get("files"))
    token = current.set(Context(user=user, roles=frozenset(roles), **fields))
    try:
        yield current.get()
    finally:
        current.reset(token)
