"""A run that makes no write, for `replay`, `eval` and Studio.

A write's function is never called, so nothing rests on its author having thought of dry runs. That covers the
writes inside composites too: one that may write is not started, and one that only reads is refused them.
"""

import asyncio
import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from deskhand.agent import Agent
from deskhand.errors import HandOff, ToolError
from deskhand.llm.model import Model, model_for
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.ledger import Entry, JobRequest
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.serializing import fingerprint
from deskhand.toolcalls.tool import AnyTool, Approval

NOT_RUN = "Not run, because this is a dry run. Go on as if it had succeeded."

Answers = Callable[[Run, Entry], Entry | None]
"""Gives the finished call that answers a new one, if there is one."""


def from_record(record: Iterable[Entry]) -> Answers:
    """Answers a call as the same call was answered then, and its repeats in their order."""
    alike: dict[str, list[Entry]] = {}
    for each in record:
        # One that was refused before it began must meet today's schema and checks instead.
        if each.parent is None and (each.began or each.approver):
            alike.setdefault(_mark(each), []).append(each)

    def answer(run: Run, entry: Entry) -> Entry | None:
        mark = _mark(entry)
        earlier = [each for each in run.entries.values() if each.parent is None and each.order < entry.order]
        known = alike.get(mark)
        return known[min(len(known) - 1, sum(_mark(each) == mark for each in earlier))] if known else None

    return answer


class Models:
    """The agents' models for many dry runs. Unlike a worker's, these can be changed, and closed."""

    def __init__(self) -> None:
        self._made: dict[tuple[Agent, str | None], Model] = {}

    async def of(self, agent: Agent, model: str | None) -> Model:
        if (agent, model) not in self._made:
            options = agent.options.model_copy(update={"model": model}) if model else agent.options
            # It reads certificates from disk, which `langgraph dev` refuses on its loop.
            self._made.setdefault((agent, model), await asyncio.to_thread(model_for, options))
        return self._made[agent, model]

    async def close(self) -> None:
        for model in self._made.values():
            await model.close()


@dataclass(frozen=True)
class DryRunOptions:
    answers: Answers = field(default_factory=lambda: from_record(()))
    model: str | None = None
    """For every agent, in place of its own."""
    now: float | None = None
    """The time for the model and for `context().now`, so that "last month" means what it did."""
    real: frozenset[str] = frozenset()
    """The writes that the user has let run all the same."""
    models: Models = field(default_factory=Models)


class DryRun(Run):
    def __init__(self, request: JobRequest, vault: Vault, options: DryRunOptions | None = None) -> None:
        super().__init__(request, vault)
        self.options = options or DryRunOptions()
        self.now = self.options.now

    async def model_for(self, agent: Agent) -> Model:
        return await self.options.models.of(agent, self.options.model)

    def resolve(self, entry: Entry, tool: AnyTool) -> AnyTool:
        entry.started = entry.started or self.now
        known = self.options.answers(self, entry)
        if known is None and (tool.read_only or tool.name in self.options.real):
            return tool
        stub = copy.copy(tool)
        stub.func, stub.is_async, stub.retries = lambda **_: _outcome(known, entry), False, 0
        if known:  # The tool's own check would see records that have moved on, such as a refund now made.
            stub.approval = lambda: Approval(known.approver, known.summary or "") if known.approver else None
        return stub


def _mark(entry: Entry) -> str:
    return fingerprint(entry.name, entry.asked or entry.arguments)


def _outcome(known: Entry | None, entry: Entry) -> Any:
    if known is None or fingerprint("", known.arguments) != fingerprint("", entry.arguments):
        return NOT_RUN  # An approver has changed it, then or now.
    if known.hand_off:
        raise HandOff(known.hand_off)
    if known.status == "unknown":
        raise RuntimeError("its outcome was unknown in the record")
    if known.status == "error":
        raise ToolError(known.error)
    return known.result if known.status == "ok" else NOT_RUN
