"""The records of a job: the request, an entry for each tool call, and people's decisions on them."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from deskhand.codec import digest

EVERY_ROLE = "*"
"""Stands for all the roles that the project names. The machine's owner has it."""
ANONYMOUS = "anonymous"
DESK_GRAPH = "desk"

USER = "user"
"""The approver of a call that the user must confirm. Any other approver is a role."""

Ending = Literal["ok", "error", "rejected", "withdrawn", "expired", "unknown", "put_off"]
"""A call is `put_off` when the model must first read what the user has written, and then ask again or not."""
Stage = Literal["new", "asking", "ready", "sent", "running", "pending"] | Ending
_ENDINGS = frozenset(get_args(Ending))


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
    open_ticket: str | None = None
    """The job whose hand-off is to get its ticket, if that is the job."""
    covers: list[str] = field(default_factory=list)
    """For a retry: the jobs whose writes it must not repeat."""
    resolve: dict[str, Any] | None = None
    """The hand-off whose ticket is to be resolved, if that is the job."""
    schedule: str | None = None
    """The schedule that started it, if one did."""
    merge: dict[str, str] | None = None
    """The guest, and the user to give it to, if that is the job."""
    options: dict[str, Any] | None = None
    """For a run of the Agent Server API: see `RunOptions`."""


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
    read_for_model: bool = False
    """Whether it is a read that a node made for a model of its own, through `as_langchain`."""
    slow: bool = False
    """Whether it went to the `tools` queue, after which only the worker there may change it."""
    fingerprints: tuple[str, ...] = ()
    """Of the tool with its arguments: as the model asked, then as an approver edited them."""
    started: float | None = None
    """When a write was first tried. It is `context().now` on every rerun, so that arguments come out the same."""
    retry_of: str | None = None
    """The failed call whose inner writes this one takes over."""
    approver: str | None = None
    summary: str | None = None
    approved_by: str | None = None
    edits: list[dict[str, Any]] | None = None
    """The decisions after which it waited again: each passed it to another approver, or has a `refusal`."""
    omitted: dict[str, str] | None = None
    """For the approver: the JSON type of each parameter that the model left out."""
    result: Any = None
    sealed: str | None = None
    """The result before masking, for the code of a composite or a node that runs again."""
    error: str | None = None
    fault: Literal["logged", "cut_off"] | None = None
    """`logged` if its function raised or overran, which the log has; `cut_off` if its worker died under a read."""
    hand_off: str | None = None
    note: str | None = None
    """What the model is told beside the result."""
    asked: dict[str, Any] | None = None
    """The model's arguments, if an approver has changed them."""
    opened: float | None = None
    """When it came to wait for approval."""
    deadline: float | None = None
    """Until when another system may answer."""
    unmasked: list[str] | None = None
    """The tool's option, for that answer."""
    began: float | None = None
    ended: float | None = None
    retries: int = 0
    failing_since: float | None = None
    retry_at: float | None = None
    """When it is tried again, after a passing fault."""
    may_have_happened: bool = False
    """Whether an attempt at a write has broken off, so that only a success can tell its outcome."""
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
        return self.status in _ENDINGS

    @property
    def is_models(self) -> bool:
        """Whether one of the desk's agents asked for it, and not a composite or a node."""
        return not (self.parent or self.task)

    @property
    def passed_on(self) -> list[dict[str, Any]]:
        """The edits that have sent it to another approver."""
        return [each for each in self.edits or () if "refusal" not in each]

    @property
    def can_be_put_off(self) -> bool:
        """Not once somebody has been asked, or it may have had its effect."""
        return self.status in ("new", "ready") and not (self.approver or self.may_have_happened)

    @property
    def is_under_way(self) -> bool:
        """Whether another worker or another system has it."""
        return self.status == "pending" or (self.slow and not self.finished)

    @property
    def scope(self) -> str:
        """What the ids of its inner calls start with."""
        return f"{self.retry_of or self.id}."


@dataclass(frozen=True)
class Decision:
    verdict: Literal["approved", "rejected", "withdrawn", "expired", "replied"]
    """With `replied` the user has written a yes with more after it, which is the `reason`."""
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
