"""The bodies of requests for threads and runs. An option that is not here is refused by its name."""

from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import Field

from deskhand.api.v1.shapes import Body

Object = dict[str, Any]
Name = Annotated[str, Field(max_length=10_000)]
StreamMode = Literal[
    "values",
    "updates",
    "messages",
    "messages-tuple",
    "custom",
    "tasks",
    "checkpoints",
    "debug",
    "events",
    "tools",
]
Nodes = Literal["*"] | list[str] | None
ThreadStatus = Literal["idle", "busy", "interrupted", "error"]
Limit = Annotated[int, Field(ge=1, le=1000)]
Offset = Annotated[int, Field(ge=0, le=10**9)]
RerunWrites = Annotated[bool, Query(description="Go back even past a write that has started.")]

_LONGEST_DELAY = 366 * 86400


class Checkpoint(Body):
    thread_id: str | None = None
    checkpoint_ns: Name | None = None
    checkpoint_id: Name | None = None
    checkpoint_map: dict[Name, Name] | None = None


class AtCheckpoint(Body):
    checkpoint: Checkpoint | None = None
    checkpoint_id: Name | None = None

    @property
    def place(self) -> Object:
        """The checkpoint as a config names it. The thread is the route's."""
        named = self.checkpoint.model_dump(exclude={"thread_id"}) if self.checkpoint else {}
        named["checkpoint_id"] = self.checkpoint_id or named.get("checkpoint_id")
        return {key: value for key, value in named.items() if value}


class Send(Body):
    node: str
    input: Any = None


class Command(Body):
    update: Any = None
    resume: Any = None
    goto: str | Send | list[str | Send] | None = None

    @property
    def asked(self) -> Object:
        return {key: value for key, value in self.model_dump().items() if value is not None}


class Config(Body):
    tags: list[str] | None = None
    recursion_limit: Annotated[int, Field(ge=1, le=2**31)] | None = None
    configurable: Object | None = None
    metadata: Object | None = None


class RunSettings(Body):
    """What a run and a cron both take."""

    input: Any = None
    metadata: Object | None = None
    config: Config | None = None
    context: Object | None = None
    webhook: str | None = None
    interrupt_before: Nodes = None
    interrupt_after: Nodes = None
    stream_mode: list[StreamMode] | StreamMode | None = None
    stream_subgraphs: bool | None = None
    stream_resumable: bool | None = None
    # Every step is stored before the next starts. With `exit`, a crash would make a write again.
    durability: Literal["sync", "async"] | None = None


class RunCreate(RunSettings, AtCheckpoint):
    assistant_id: str
    command: Command | None = None
    multitask_strategy: Literal["reject", "rollback", "interrupt", "enqueue"] | None = None
    if_not_exists: Literal["create", "reject"] | None = None
    on_disconnect: Literal["cancel", "continue"] | None = None
    on_completion: Literal["delete", "keep"] | None = None
    after_seconds: Annotated[float, Field(ge=0, le=_LONGEST_DELAY)] | None = None
    checkpoint_during: Literal[True] | None = None
    strict_resume: Literal[False] | None = None

    @property
    def modes(self) -> list[str]:
        asked = self.stream_mode or "values"
        return [asked] if isinstance(asked, str) else list(dict.fromkeys(asked))


class BatchedRun(RunCreate):
    thread_id: None = None


class RunsCancel(Body):
    thread_id: str | None = None
    run_ids: Annotated[list[str], Field(max_length=1000)] | None = None
    status: Literal["pending", "running", "all"] | None = None


class Update(Body):
    values: Any = None
    command: Command | None = None
    as_node: str | None = None


class Superstep(Body):
    updates: Annotated[list[Update], Field(min_length=1)]


class ThreadCreate(Body):
    thread_id: str | None = None
    metadata: Object | None = None
    if_exists: Literal["raise", "do_nothing"] | None = None
    supersteps: Annotated[list[Superstep], Field(max_length=1000)] | None = None


class ThreadPatch(Body):
    metadata: Object | None = None


class ThreadCount(Body):
    metadata: Object | None = None
    values: Object | None = None
    status: ThreadStatus | None = None


class ThreadSearch(ThreadCount):
    ids: Annotated[list[str], Field(max_length=1000)] | None = None
    limit: Limit = 10
    offset: Offset = 0
    sort_by: Literal["thread_id", "status", "created_at", "updated_at", "state_updated_at"] | None = None
    sort_order: Literal["asc", "desc"] | None = None
    select: list[str] | None = None
    extract: Annotated[dict[str, str], Field(max_length=10)] | None = None


class ThreadPrune(Body):
    thread_ids: Annotated[list[str], Field(max_length=1000)]
    strategy: Literal["delete"] = "delete"


class StateAt(AtCheckpoint):
    subgraphs: bool | None = None
    select: list[str] | None = None


class StateUpdate(AtCheckpoint):
    values: Any = None
    as_node: str | None = None


class HistorySearch(AtCheckpoint):
    limit: Limit = 1
    before: str | Object | None = None
    metadata: Object | None = None
    select: list[str] | None = None

    @property
    def before_id(self) -> str | None:
        """The SDKs send an id, a checkpoint or a config."""
        if not isinstance(self.before, dict):
            return self.before
        inner = self.before.get("configurable")
        found = (inner if isinstance(inner, dict) else self.before).get("checkpoint_id")
        return None if found is None else str(found)
