"""What a running tool knows about its caller. The model sees none of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import uuid4

from deskhand.errors import DeskhandError, ToolError
from deskhand.settings import settings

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
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    on_progress: Callable[[float, str], None] | None = field(default=None, repr=False)

    def progress(self, fraction: float, note: str = "") -> None:
        """Tell whoever watches the job how far this call is, from 0 to 1."""
        if self.on_progress:
            self.on_progress(max(0.0, min(1.0, float(fraction))), str(note))

    def attach(self, name: str, content: bytes | str) -> None:
        """Hand a file to the caller, in `result.files`, if this call succeeds."""
        body = content.encode() if isinstance(content, str) else bytes(content)
        if name in ("", ".", "..") or "/" in name or "\\" in name or not name.isprintable():
            raise ValueError(f"{name!r} is not a plain file name. Use one such as 'report.csv'.")
        if len(body) > MAX_FILE_BYTES:
            raise ToolError(f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB a file. Ask for less.")
        self.files[name] = body


current: ContextVar[Context] = ContextVar("deskhand_context")


def context() -> Context:
    """The context of the call that is running."""
    try:
        return current.get()
    except LookupError:
        raise DeskhandError(
            "context() needs a running tool call. In a test, use `with deskhand.acting_as('ada'):`; "
            "in a thread of your own, run the function with `contextvars.copy_context().run`."
        ) from None


@contextmanager
def acting_as(user: str, roles: Iterable[str] = ("customer",), **fields: Any) -> Iterator[Context]:
    """Give `context()` a caller outside a job, to test a tool as the plain function that it is."""
    key = uuid4().hex
    fields = {"thread": key, "job_id": key, "idempotency_key": key} | fields
    token = current.set(Context(user=user, roles=frozenset(roles), **fields))
    try:
        yield current.get()
    finally:
        current.reset(token)
