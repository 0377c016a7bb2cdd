"""Running a job in this process as a worker would, with no Redis, no write and nobody to ask."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from deskhand.codec import dumps
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import PAUSED, advance
from deskhand.engine.graphs.starting import Launch
from deskhand.engine.record import JobRecord
from deskhand.engine.trace import steps_of
from deskhand.llm.offline.gateway import without_footer
from deskhand.nodes import conversation
from deskhand.nodes.dry_run import DryRun, DryRunOptions
from deskhand.nodes.placeholders import KnownVault
from deskhand.results import Interrupt, Message, Step
from deskhand.serde.packing import Serializer
from deskhand.toolcalls.ledger import Decision, Entry, JobRequest
from deskhand.toolcalls.tool import AnyTool

_THREAD = "dry run"


class Unattended(DryRun):
    """Each approval is decided at once: as it was in the record, and otherwise as `approve` says."""

    def __init__(
        self,
        request: JobRequest,
        vault: KnownVault,
        options: DryRunOptions,
        *,
        live_reads: bool,
        decided: Mapping[str, Decision] | None = None,
    ) -> None:
        super().__init__(request, vault, options)
        self.scratch, self._decided, self.began = not live_reads, decided or {}, time.time()
        self.approve = True

    def resolve(self, entry: Entry, tool: AnyTool) -> AnyTool:
        resolved = super().resolve(entry, tool)
        if not self.approve:  # A call whose answer is known would otherwise not ask, and so not be declined.
            resolved.approval = tool.approval
        return resolved

    def record(self, entry: Entry) -> None:
        super().record(entry)
        if entry.status == "asking":
            known = self.options.answers(self, entry)
            then = self._decided.get(known.id) if known else None
            self.decisions[entry.id] = then or Decision("approved" if self.approve else "rejected", "dry run")


@dataclass(frozen=True)
class Played:
    run: Unattended
    launch: Launch
    agent: str | None
    status: str
    said: str
    """The answer, or the error of a job that failed."""
    interrupts: list[Interrupt]
    ended: float

    @property
    def calls(self) -> list[Entry]:
        """Those that a model or a node made."""
        return [each for each in self.run.entries.values() if each.parent is None]

    @property
    def output(self) -> Any:
        """An agent's validated output, with the real values."""
        record = _InMemory(self)
        return record.revealed(self.run.vault, record.output())[1]

    def trace(self) -> list[Step]:
        return steps_of(_InMemory(self))


class _InMemory(JobRecord):
    def __init__(self, played: Played) -> None:
        run = self._run = played.run
        self.request, self.entries, self.decisions = run.request, run.entries, run.decisions
        self.row = {"created": str(int(1000 * run.began)), "status": played.status}
        self.row |= {
            name: run.fields[name] for name in run.fields.keys() & {"output_digest", "output_numbers"}
        }
        if not run.request.text:
            self.row["input"] = dumps(played.launch.input)
        if not played.interrupts:
            self.row["ended"] = str(int(1000 * played.ended))
            self.row["error" if played.status == "failed" else "answer"] = played.said

    def steps(self) -> list[dict[str, Any]]:
        return self._run.steps


class _MemorySaver(InMemorySaver):
    def get_next_version(self, current: Any, channel: None) -> Any:
        """Whole numbers, as in the checkpoints from Redis that a replay starts from."""
        return (current or 0) + 1


class DryThread:
    """A thread of one graph, in memory, with an empty store."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._saver, self._store = graph, _MemorySaver(serde=Serializer()), InMemoryStore()
        self.memory: dict[str, str] = {}

    def restore(self, checkpoints: Sequence[CheckpointTuple]) -> None:
        """Start from the last of these, which come oldest first."""
        config: Any = {"configurable": {"thread_id": _THREAD, "checkpoint_ns": ""}}
        for each in checkpoints:
            # With no job's id, or a replay would take the state for its own.
            metadata: Any = {key: value for key, value in each.metadata.items() if key != "job_id"}
            config = self._saver.put(config, each.checkpoint, metadata, each.checkpoint["channel_versions"])
            by_task: dict[str, list[tuple[str, Any]]] = {}
            for task, channel, value in each.pending_writes or ():
                by_task.setdefault(task, []).append((channel, value))
            for position, (task, writes) in enumerate(by_task.items() if each is not checkpoints[-1] else ()):
                self._saver.put_writes(config, writes, task, f"{position:06}")

    async def play(self, run: Unattended, input: Any = None, missed: Sequence[Message] = ()) -> Played:
        run.memory = self.memory
        conversation.follow_language(run, missed)
        launch = Launch(self._saver, self._store, _THREAD, input, run.request.context)
        return await self._advance(run, conversation.prepare(self._graph, run, launch, missed))

    async def resume(self, played: Played, value: Any) -> Played:
        """Answer the job's first interrupt."""
        launch = replace(played.launch, resumes={played.interrupts[0].id: value}, has_run=True)
        return await self._advance(played.run, launch)

    async def _advance(self, run: Unattended, launch: Launch) -> Played:
        standing = await advance(self._graph, run, launch)
        status = "needs_input" if standing.status == PAUSED else standing.status
        said = standing.error or without_footer(conversation.answer_for(self._graph, run, standing))
        agent = standing.output.get("agent") if isinstance(standing.output, dict) else None
        return Played(run, launch, agent, status, said, standing.interrupts, time.time())
