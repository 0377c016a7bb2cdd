"""What a client gets back."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Status = Literal[
    "queued",
    "running",
    "waiting",
    "needs_approval",
    "needs_input",
    "done",
    "handed_off",
    "failed",
    "cancelled",
]
Priority = Literal["low", "normal", "high"]
ENDED = frozenset({"done", "handed_off", "failed", "cancelled"})
BREAKPOINT = "breakpoint-"
"""What the id of a static breakpoint starts with. LangGraph gives those none."""
AT_REST = ENDED | {"needs_approval", "needs_input"}


@dataclass(frozen=True)
class Call:
    """A finished tool call. `parent` is the id of the composite that made it."""

    id: str
    parent: str | None
    name: str
    arguments: dict[str, Any]
    status: Literal["ok", "error", "rejected", "withdrawn", "expired", "unknown"]
    result: Any
    error: str | None
    approved_by: str | None = None


@dataclass(frozen=True)
class ApprovalRequest:
    """A call that waits for a decision. `notes` are the messages that the user has sent meanwhile."""

    id: str
    tool: str
    arguments: dict[str, Any]
    summary: str
    user: str
    thread: str
    approver: str
    """A role, or `user` for the user's own confirmation."""
    job_id: str
    notes: list[str]
    omitted: dict[str, str]
    """The JSON type of each parameter that the model left out, and that an approver may add."""
    refusal: str | None = None
    """Why the tool refused the last edit, if that is why it waits again."""


@dataclass(frozen=True)
class Interrupt:
    """What a graph has asked with `interrupt()`, as JSON; or a breakpoint, whose value names the next nodes."""

    id: str
    value: Any


@dataclass(frozen=True)
class File:
    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Source:
    """A help article. `source` is its path in `knowledge/`, and `url` is an http or https address, if it has one."""

    source: str
    title: str
    url: str | None


@dataclass(frozen=True)
class Usage:
    """Calls to the model, and the tokens that its provider counted."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Result:
    job_id: str
    thread: str
    user: str
    text: str
    created: datetime
    status: Status
    answer: str | None
    agent: str | None
    model: str | None
    error: str | None
    calls: list[Call]
    approvals: list[ApprovalRequest]
    files: list[File]
    usage: Usage
    unsupported: list[str] = field(default_factory=list)
    """The figures in the answer that no tool's result bears out."""
    graph: str = "desk"
    output: Any = None
    """The graph's output, or the validated answer of an agent that has an `output`, as JSON."""
    interrupts: list[Interrupt] = field(default_factory=list)
    language: str = "en"
    """That of the conversation, in which the desk says its own sentences: `en` or `zh`."""
    sources: list[Source] = field(default_factory=list)
    """The help articles that the job's searches found, best first."""


class VisitorToken(str):
    """A short-lived customer key. As a string it is the key itself."""

    user: str
    expires: datetime

    @classmethod
    def of(cls, token: str, user: str, expires: datetime) -> "VisitorToken":
        made = cls(token)
        made.user, made.expires = user, expires
        return made


def json_in(answer: str | None) -> Any:
    """Return the value of an answer that is JSON, or else None."""
    try:
        return json.loads(answer or "")
    except (ValueError, RecursionError):
        return None


@dataclass(frozen=True)
class Event:
    id: str
    type: Literal[
        "token", "call", "progress", "custom", "approval", "interrupt", "delayed", "message", "ended", "held"
    ]
    data: dict[str, Any]
    job_id: str = ""


@dataclass(frozen=True)
class SentFile:
    """A file that came with a message. `client.file` gives its content."""

    id: str
    name: str
    media_type: str
    size: int


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "staff"]
    text: str
    job_id: str
    files: list[SentFile] = field(default_factory=list, hash=False)


@dataclass(frozen=True)
class Step:
    """One step of a job's trace. `at` is in ms since the job was submitted, and `ms` is how long it took."""

    kind: Literal[
        "input", "route", "node", "model", "retry", "call", "approval", "interrupt", "hand_off", "answer"
    ]
    name: str
    at: float | None
    ms: float | None
    data: dict[str, Any]
    steps: list["Step"] = field(default_factory=list)


@dataclass(frozen=True)
class ThreadSummary:
    """A row in a list of threads. `title` is how its first message begins, masked."""

    user: str
    thread: str
    title: str
    status: Status
    """That of its open job; else `handed_off` while it is with a person; else that of its last job."""
    updated: datetime
    graph: str = "desk"


@dataclass(frozen=True)
class Schedule:
    """A job that is submitted at set times. Its `text` is masked, and its times are in its `timezone`."""

    id: str
    cron: str
    timezone: str
    user: str
    roles: list[str]
    graph: str
    text: str
    input: Any
    thread: str | None
    next_run: datetime | None
    last_run: datetime | None
    last_job: str | None
    """The last job that it started."""
    error: str | None
    """Why the firing at `last_run` started no job."""


@dataclass(frozen=True)
class AuditRecord:
    """A write, or a call that waited for a decision. Once its user is forgotten, it has no thread and no details."""

    call_id: str
    created: datetime
    user: str
    thread: str | None
    tool: str
    status: str
    """A call's status, or `pending` until it has one."""
    approver: str | None
    verdict: str | None
    decided_by: str | None
    decided: datetime | None
    settled_by: str | None
    ended: datetime | None
    rules: str | None
    """A digest of the project's prompts and tools, as they were."""
    arguments: dict[str, Any] | None = None
    asked: dict[str, Any] | None = None
    """The arguments before an approver changed them."""
    edits: list[dict[str, Any]] | None = None
    """The earlier decisions after which it waited again."""
    summary: str | None = None
    reason: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class UnansweredQuestion:
    """A search that found no help article. `text` is the user's message and `query` the model's, both masked."""

    call_id: str
    job_id: str
    created: datetime
    user: str
    thread: str
    text: str
    query: str


@dataclass(frozen=True)
class Thread:
    """`since` is when it was passed to a person, and `holder` is who has taken it over."""

    user: str
    thread: str
    roles: list[str]
    since: datetime | None
    holder: str | None
    summary: str | None
    ticket: str | None
    graph: str = "desk"
    released_by: str | None = None
    """Who gave it back to the agent, until it is with a person again."""
