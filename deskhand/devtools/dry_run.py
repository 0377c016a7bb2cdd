"""Running the graph in this process, with no Redis, no write and nobody to ask."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.constants import CONFIG_KEY_CHECKPOINTER

from deskhand.engine.record import JobRecord
from deskhand.engine.trace import steps_of
from deskhand.errors import DeskhandError
from deskhand.nodes.dry_run import DryRun, DryRunOptions
from deskhand.nodes.placeholders import KnownVault
from deskhand.nodes.sentences import unlabelled
from deskhand.nodes.state import MAX_STEPS, RUN
from deskhand.results import Step
from deskhand.toolcalls.ledger import Decision, Entry, JobRequest

log = logging.getLogger("deskhand.devtools")


class Unattended(DryRun):
    """Each approval is decided at once: as it was in the record, and otherwise with a yes."""

    def __init__(
        self,
        request: JobRequest,
        vault: KnownVault,
        staging: DryRunOptions,
        *,
        live_reads: bool,
        decided: Mapping[str, Decision] | None = None,
    ) -> None:
        super().__init__(request, vault, staging)
        self.scratch, self._decided = not live_reads, decided or {}

    def record(self, entry: Entry) -> None:
        super().record(entry)
        if entry.status == "asking":
            known = self.staging.answers(self, entry)
            then = self._decided.get(known.id) if known else None
            self.decisions[entry.id] = then or Decision("approved", "rehearsal")


@dataclass(frozen=True)
class Played:
    run: Unattended
    messages: list[AnyMessage]
    agent: str | None
    status: str
    said: str
    """The answer, or the error of a job that failed."""
    began: float
    ended: float

    @property
    def calls(self) -> list[Entry]:
        """Those that the model made."""
        return [each for each in self.run.entries.values() if each.parent is None]

    def trace(self) -> list[Step]:
        return steps_of(_InMemory(self))


class _InMemory(JobRecord):
    def __init__(self, played: Played) -> None:
        run = self._run = played.run
        self.request, self.entries, self.decisions = run.request, run.entries, run.decisions
        self.row = {
            "created": str(int(1000 * played.began)),
            "ended": str(int(1000 * played.ended)),
            "status": played.status,
            "error" if played.status == "failed" else "answer": played.said,
        }

    def steps(self) -> list[dict[str, Any]]:
        return [dict(each) for each in self._run.steps]


async def play(graph: Any, run: Unattended, before: Sequence[AnyMessage], agent: str | None) -> Played:
    """One job, on a thread with these messages, in which this agent spoke last."""
    began, request = time.time(), run.request
    config: dict[str, Any] = {"configurable": {RUN: run}, "recursion_limit": MAX_STEPS}
    options = {}
    if agent:  # The graph's input is messages alone, so the rest has to come from a checkpoint.
        config["configurable"] |= {"thread_id": request.job_id, CONFIG_KEY_CHECKPOINTER: InMemorySaver()}
        await graph.aupdate_state(config, {"agent": agent}, as_node="router")
        options = {"durability": "exit"}
    messages = [*before, HumanMessage(request.text, id=request.job_id)]
    try:
        state = await graph.ainvoke({"messages": messages}, config, **options)
    except DeskhandError:
        raise
    except Exception:
        log.exception("The graph failed")
        return Played(run, messages, None, "failed", "The job failed inside the graph.", began, time.time())
    said = unlabelled(str(state["messages"][-1].text))
    status = state.get("status") or "done"
    return Played(run, state["messages"], state.get("agent"), status, said, began, time.time())
