"""What a run of the Agent Server API asks for, beyond what any job has."""

from dataclasses import dataclass, field
from typing import Any

from deskhand.codec import dumps
from deskhand.errors import Conflict

MESSAGE_MODES = ("messages", "messages-tuple")
RERUN_WRITES = "rerun_writes"
_SERVERS_OWN = (
    "thread_id",
    "run_id",
    "graph_id",
    "assistant_id",
    "checkpoint_id",
    "checkpoint_ns",
    "checkpoint_map",
)
_SERVERS_PREFIXES = ("__", "langgraph_")


@dataclass(frozen=True)
class RunOptions:
    """A job's request holds those that differ from the defaults, so the names are part of the format."""

    assistant_id: str = ""
    """Empty for a job that did not come through that API."""
    is_trusted: bool = False
    """Whether its sender may see the graph's insides, and set what the graph takes on trust."""
    thread_id: str = ""
    """What the sender calls the thread, if not by its name."""
    message_id: str = ""
    """What the sender calls their message to the desk."""
    metadata: dict[str, Any] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    recursion_limit: int | None = None
    command: dict[str, Any] | None = None
    checkpoint: dict[str, Any] | None = None
    """Where it forks."""
    supersteps: list[list[dict[str, Any]]] | None = None
    """Updates to the state, which are then all that the job does."""
    interrupt_before: list[str] | str | None = None
    interrupt_after: list[str] | str | None = None
    stream_mode: list[str] = field(default_factory=list)
    part_modes: list[str] = field(default_factory=list)
    """Those of its modes that the worker streams. The API makes the others from the job's events."""
    subgraphs: bool = False
    resumable: bool = False
    multitask_strategy: str = "enqueue"
    after_seconds: float = 0
    temporary: bool = False
    """Whether its thread is left out of the API's lists."""
    rewinds_to: str | None = None
    """The checkpoint whose step, and any later one, would run again under new task ids."""
    rerun_writes: bool = False

    @property
    def wants_tokens(self) -> bool:
        """Streaming a model's reply costs more than getting it whole, so a run has it only if it asks."""
        return not self.assistant_id or any(mode in MESSAGE_MODES for mode in self.stream_mode)

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != getattr(NO_OPTIONS, name)}

    def admission(self, *, has_input: bool) -> str:
        """Return the rules for `lua/_admission.lua`."""
        strategy = self.multitask_strategy
        rules = {
            "if_busy": strategy != "enqueue" and strategy,
            "rollback": strategy == "rollback" and rollback_kind(self.rerun_writes),
            "rewinds_to": not self.rerun_writes and self.rewinds_to,
            "delay_ms": int(1000 * self.after_seconds),
            "takes_up": not has_input and not self.checkpoint,
            "temporary": self.temporary,
        }
        return dumps({name: value for name, value in rules.items() if value})

    def for_retry(self) -> dict[str, Any]:
        """Return those that set how the graph runs, and none that say where or when it starts."""
        kept = ("assistant_id", "is_trusted", "thread_id", "metadata", "tags", "recursion_limit")
        stored = self.stored()
        return {
            name: stored[name] for name in (*kept, "interrupt_before", "interrupt_after") if name in stored
        }


NO_OPTIONS = RunOptions()


def options_in(stored: dict[str, Any] | None) -> RunOptions:
    return RunOptions(**stored) if stored else NO_OPTIONS


def own_keys(given: dict[str, Any] | None) -> dict[str, Any]:
    """`RemoteGraph` passes on what its own server has set, which says nothing of this run or of who asks."""
    return {
        key: value
        for key, value in (given or {}).items()
        if key not in _SERVERS_OWN and not key.startswith(_SERVERS_PREFIXES)
    }


def run_id(job_id: str) -> str:
    """Return a job's id as the UUID that LangGraph's clients expect."""
    return f"{job_id[:8]}-{job_id[8:12]}-8000-8000-0000{job_id[12:]}"


def job_in(id: str) -> str:
    """The reverse. A job's own id stands for itself."""
    job_id = id[:8] + id[9:13] + id[28:]
    return job_id if run_id(job_id) == id else id


def rollback_kind(rerun_writes: bool) -> str:
    return "even_writes" if rerun_writes else "unless_written"


def would_rerun_write() -> Conflict:
    return Conflict(
        "A tool's write has started since that point, and going back could make it again. "
        f"If you mean that, add the query parameter `{RERUN_WRITES}=true`."
    )
