"""The records of a job: the request, an entry for each tool call, and people's decisions on them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from deskhand.codec import digest

EVERY_ROLE = "*"
"""Stands for all the roles that the project names. The machine's owner has it."""
ANONYMOUS = "anonymous"
DESK_GRAPH = "desk"

Stage = Literal["new", "asking", "ready", "sent", "running", "ok", "error", "rejected", "unknown"]


@dataclass(frozen=True)
class JobRequest:
    job_id: str
    text: str
    """Masked. Empty for a job that was given `input`."""
    user: str
    roles: frozenset[str]
    thread: str
    agent: str | None = None
    data: dict[str, Any] = field(default_factory=dict)
    graph: str = DESK_GRAPH
    context: dict[str, Any] | None = None
    forget: str | None = None
    """The user to remove, if that is the job."""


@dataclass
class Entry:
    """One call. Its id starts with its job's, is never the provider's id, and is its idempotency key."""

    id: str
    name: str
    arguments: dict[str, Any]
    order: int
    status: Stage = "new"
    parent: str | None = None
    write: bool = False
    slow: bool = False
    """Whether it went to the `tools` queue, after which only the worker there may change it."""
    fingerprints: tuple[str, ...] = ()
    """Of the tool with its arguments: as the model asked, then as an approver edited them."""
    started: float | None = None
    """When a write was first tried. It is `context().now` on every rerun, so that arguments come out the same."""
    retry_of: str | None = None
    """The failed call whose inner writes this one takes over."""
    approver: Literal["staff", "user"] | None = None
    summary: str | None = None
    omitted: dict[str, str] | None = None
    """For the approver: the JSON type of each parameter that the model left out."""
    result: Any = None
    sealed: str | None = None
    """The result before masking, for the code of a composite or a node that runs again."""
    error: str | None = None
    hand_off: str | None = None
    note: str | None = None
    """What the model is told beside the result."""
    asked: dict[str, Any] | None = None
    """The model's arguments, if an approver has changed them."""
    opened: float | None = None
    """When it came to wait for approval."""
    began: float | None = None
    ended: float | None = None
    retries: int = 0
    key: str | None = None
    """By which its caller finds it again."""
    task: str | None = None
    """The LangGraph task whose node made it as a function call."""
    outer_tasks: list[str] | None = None
    retried: str | None = None
    """The one of those that was being retried."""
    step: int | None = None
    """That node's step in the trace."""

    @property
    def finished(self) -> bool:
        return self.status in ("ok", "error", "rejected", "unknown")

    @property
    def scope(self) -> str:
        """What the ids of its inner calls start with."""
        return f"{self.retry_of or self.id}."


@dataclass(frozen=True)
class Decision:
    verdict: Literal["approved", "rejected", "expired"]
    by: str = ""
    arguments: dict[str, Any] | None = None
    reason: str = ""


def call_id(job_id: str, position: int) -> str:
    return f"{job_id}-{position}"


def model_call_key(message_id: str | None, tool_call_id: str | None) -> str:
    """A provider's id for a call is unique only within its message."""
    return digest(message_id, tool_call_id)[:12]


def job_of(call_id: str) -> str:
    return call_id.partition("-")[0]
