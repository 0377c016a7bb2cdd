"""The records of a job: the request, an entry for each tool call, and people's decisions on them."""

from dataclasses import dataclass, field
from typing import Any, Literal

EVERY_ROLE = "*"
"""Stands for all the roles that the project names. The machine's owner has it."""

Stage = Literal["new", "asking", "ready", "sent", "running", "ok", "error", "rejected", "unknown"]


@dataclass(frozen=True)
class JobRequest:
    job_id: str
    text: str
    user: str
    roles: frozenset[str]
    thread: str
    agent: str | None = None
    data: dict[str, Any] = field(default_factory=dict)
    forget: str | None = None
    """The user to remove, if that is the job."""


@dataclass
class Entry:
    """One call. Its id is its job and position, never the provider's id, and is its idempotency key."""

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
    """An inner write's result before masking, for its composite's code on a rerun."""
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


def job_of(call_id: str) -> str:
    return call_id.partition("-")[0]
