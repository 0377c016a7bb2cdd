"""One job, as nodes and the call path see it while a worker or a dry run has it."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from deskhand.privacy.vault import Vault
from deskhand.results import SentFile
from deskhand.toolcalls.ledger import Decision, Entry, JobRequest
from deskhand.toolcalls.tool import AnyTool

T = TypeVar("T")

# Why a job must stop.
CANCELLED = "cancelled"
CRASHED = "crashed"
TIMED_OUT = "timed_out"
FAILED = "failed"


class Run:
    """This one lives in memory. A worker's run overrides what must reach Redis.

    Its methods are for `loop` alone. Code that runs elsewhere goes through `deskhand.toolcalls.loops`.
    """

    loop: asyncio.AbstractEventLoop
    scratch = True
    can_wait = False
    """Whether it can pause, and be woken by a timer or by another system's answer."""
    follows_crash = False
    """Whether a worker has died while it had this work."""
    now: float | None = None
    """The time that the model is told, if not the clock's."""
    sent_files: Sequence[tuple[str, SentFile]] = ()
    """The thread's uploads, oldest first, each with the job in whose turn it was sent."""

    def __init__(self, request: JobRequest, vault: Vault) -> None:
        self.request, self.vault = request, vault
        self.entries: dict[str, Entry] = {}
        self._inner: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        self.decisions: dict[str, Decision] = {}
        self.completions: dict[str, dict[str, str]] = {}
        """What other systems have answered to pending calls, by call."""
        self.pending_elsewhere: list[Entry] = []
        """The calls for which the thread's other jobs wait."""
        self.done_elsewhere: list[Entry] = []
        """Other jobs' calls that have ended, and that this job's user cannot have known of."""
        self.declined: list[Entry] = []
        """The calls whose confirmation this job's message has declined."""
        self.state: dict[str, Any] = {}
        self.state_turn = asyncio.Lock()
        """For the reads that run again because another has changed the state."""
        self.memory: dict[str, str] = {}
        """What is kept with the thread for the desk's own use."""
        self.notes: list[str] = []
        """What the user wrote while staff were deciding."""
        self.muted = False
        """Whether a person holds the thread, so that the graph must say nothing."""
        self.has_unread = False
        """Whether, at the last sync, messages waited behind this job that it has not read."""
        self.may_read_ahead = True
        """False where each message must first pass a node of the project's."""
        self.steps: list[dict[str, Any]] = []
        self.fields: dict[str, str] = {}
        """What has been noted for the job's result."""
        self.running_nodes: set[str] = set()
        self.pauses: set[str] = set()
        """The ids of the interrupts that only wait for the ledger or a timer, and that nobody resumes."""
        self.wake_after = 0.0
        self.may_park = False
        """Whether the thread's later jobs may run while this one waits."""
        self.stop: str | None = None
        self._stopped: asyncio.Future[None] | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def stopped(self) -> asyncio.Future[None]:
        """Done once the job must stop."""
        if self._stopped is None:
            self._stopped = asyncio.get_running_loop().create_future()
        return self._stopped

    def halt(self, reason: str) -> None:
        if self.stop is None:
            self.stop = reason
            self.stopped.set_result(None)

    @property
    def language(self) -> str:
        return self.memory.get("language", "")

    def wake_within(self, seconds: float) -> None:
        self.wake_after = min(self.wake_after or math.inf, max(seconds, 0.001))

    def end_as(self, status: str, error: str = "") -> None:
        """Say how the job ends once its graph has. It is `done` otherwise."""
        self.note(outcome=status, outcome_error=error)

    async def protect(self, work: Coroutine[Any, Any, T]) -> T:
        """Await work that must reach the ledger even if its caller is cancelled."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return await asyncio.shield(task)

    async def drain(self) -> None:
        """Wait for all protected work."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def abandon(self) -> None:
        """Cancel all protected work: nothing more can be recorded."""
        self.halt(FAILED)
        for task in self._tasks:
            task.cancel()

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # Or asyncio would log it, where the caller has gone.

    # The ledger.

    def load(self, entries: Iterable[Entry]) -> None:
        """Add entries that are stored already."""
        for entry in entries:
            self.entries[entry.id] = entry
            if entry.parent:
                self._inner[entry.id.partition(".")[0]][entry.id] = entry

    def record(self, entry: Entry) -> None:
        """Put the entry, as it is now, in the ledger. It is durable after the next `sync`."""
        self.load([entry])

    def inner_calls(self, entry: Entry) -> list[Entry]:
        """Return the calls made inside this one, at any depth and in any attempt."""
        family = self._inner.get(entry.scope.partition(".")[0], {})
        return [each for each in family.values() if each.id.startswith(entry.scope)]

    def undecided(self) -> list[Entry]:
        """Return the calls that wait for a person."""
        return [
            each
            for each in self.entries.values()
            if each.status == "asking" and each.id not in self.decisions
        ]

    def resolve(self, entry: Entry, tool: AnyTool) -> AnyTool:
        """Return the tool, or its stub in a dry run."""
        return tool

    def keep(self, changed: Mapping[str, Any], removed: set[str], files: Mapping[str, bytes]) -> None:
        """Store what a call or a node did to the thread's state, and the files that it attached."""
        self.state = {key: value for key, value in (self.state | dict(changed)).items() if key not in removed}

    async def read_file(self, file_id: str) -> bytes:
        """Return the content of one of `sent_files`. Raise TryLater while the archive is away."""
        raise LookupError(file_id)

    async def reserve_state(self) -> None:
        """Bring `state` up to date, and let no other worker change it before the next `keep`."""

    def release_state(self) -> None:
        """End that with no change."""

    def remember(self, **memory: str) -> None:
        self.memory |= memory

    def reopen(self, entry: Entry) -> None:
        """Let a call that was decided wait for a new decision."""
        entry.status, entry.slow, entry.approved_by = "asking", False, None
        self.decisions.pop(entry.id, None)
        self.record(entry)

    async def sync(self) -> None:
        """Make all that is recorded durable, and learn whether the job must stop."""

    async def hear_news(self) -> None:
        """The same, also when nothing is recorded."""

    def queue_slow_call(self, entry: Entry, tool: AnyTool) -> bool:
        """Pass a slow call to the `tools` queue; False if it must run here."""
        return False

    async def take_back_slow_call(self, entry: Entry) -> bool:
        """Take a call off the `tools` queue; False if it is too late."""
        return False

    async def withdraw_pending(self, entry: Entry) -> Decision | None:
        """Withdraw one of `pending_elsewhere`. Return the decision that stands, or None if the call has started."""
        return None

    async def close_to_completion(self, entry: Entry) -> None:
        """Take no answer to a pending call from now on. One that has just come is then in `completions`."""

    async def read_queued(self) -> list[tuple[str, str]]:
        """Return the job and the text of the messages that wait behind this job. They count as read."""
        return []

    def end_hand_off(self, user: str, thread: str, ticket: str) -> None:
        """Take a thread off the list of hand-offs, since its ticket has been resolved."""

    async def is_closed(self, tool: str) -> bool:
        """Whether an unsettled call of this user's closes the tool."""
        return False

    def record_late(self, entry: Entry, result: Any) -> None:
        """Keep the result of a write that came after the call was given up."""

    # A model whose provider fails.

    async def seconds_until_probe(self, model: str, *, has_failed: bool) -> float:
        """Return 0 if the job may ask the model now."""
        return 0

    async def note_model_failed(self, model: str, retry_after: float) -> float:
        """Tell the other jobs. Return the seconds to wait for their sake."""
        return 0

    async def note_model_answered(self, model: str, *, has_waited: bool) -> None:
        """Wake the jobs that wait for it."""

    # The graph.

    async def before_node(self, namespace: str, *, defer: bool = False) -> None:
        """Make what earlier nodes did durable, before another starts in this (sub)graph.

        A node that only makes tool calls may `defer` that until a tool's code runs: a write syncs then anyway.
        """

    async def sync_deferred(self) -> None:
        """Sync if `before_node` has put that off."""

    @property
    def is_ledger_synced(self) -> bool:
        """Whether every call so far, and what `before_node` has put off, is durable."""
        return True

    def after_durable_node(self) -> None:
        """Note that a node has finished which must not run again. It may be called from any thread."""

    def stores_checkpoints(self, namespace: str) -> bool:
        """Whether the subgraph with this namespace goes on where it was, when the job does."""
        return True

    def forget_answer(self, interrupt: str) -> None:
        """Open an interrupt that the graph has raised anew."""

    # What the job reports.

    async def is_muted(self) -> bool:
        return self.muted

    def emit(self, type: str, /, **data: Any) -> None:
        """Send an event to whoever follows the job."""

    def emit_part(self, name: str, data: bytes) -> None:
        """Send a part of one of LangGraph's stream modes, as JSON, to whoever has asked for that mode."""

    def note(self, **fields: str) -> None:
        """Add to the job's result."""
        self.fields |= fields

    def start_step(self, kind: str, name: str, began: float, parent: int | None = None, **data: Any) -> int:
        """Add a step that is not a tool call to the trace, after the calls so far, and return its number."""
        place = {"began": began, "ended": None, "after": len(self.entries), "parent": parent}
        self.steps.append({"kind": kind, "name": name, "data": data} | place)
        return len(self.steps) - 1

    def end_step(self, number: int, **data: Any) -> None:
        self.steps[number]["ended"] = time.time()
        self.steps[number]["data"] |= data

    def trace(self, kind: str, name: str, began: float, parent: int | None = None, /, **data: Any) -> None:
        """Add a step that ends now."""
        self.end_step(self.start_step(kind, name, began, parent, **data))
