"""Tool calls that a graph's own node makes, as it would call any function.

A node runs again from its first line after a crash, a pause or a retry. A call is therefore known by its task,
its tool, its arguments, and how often this attempt has made the same call; and one that has ended is answered from
the ledger.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.types import Interrupt

from deskhand.codec import digest
from deskhand.steps import Steps, drive, drive_async
from deskhand.toolcalls.attempt import Outcome
from deskhand.toolcalls.context import Context
from deskhand.toolcalls.job_context import JobContext
from deskhand.toolcalls.ledger import Decision, Entry, job_of
from deskhand.toolcalls.loops import on_loop, wait_on_loop
from deskhand.toolcalls.outcomes import finish, how_to_settle, mark_unknown
from deskhand.toolcalls.recorded_outcomes import recorded_outcome
from deskhand.toolcalls.run import FAILED, Run
from deskhand.toolcalls.serializing import as_json, fingerprint
from deskhand.toolcalls.tool import AnyTool
from deskhand.toolcalls.turn import Turn

_PAUSE = "0" * 24


class JobStopped(GraphBubbleUp):
    """Unwinds the graph of a job that must stop. No `RetryPolicy` or `ToolNode` handles it."""


def pause(run: Run, value: Any) -> GraphInterrupt:
    """Return the exception with which a node waits for the ledger or a timer. It then runs again.

    Unlike `interrupt()`, it uses up none of the node's answers, and no answer can end it.
    """
    id = f"{_PAUSE}{len(run.pauses):08x}"
    run.pauses.add(id)
    return GraphInterrupt([Interrupt(value, id)])


def is_pause(interrupt_id: str) -> bool:
    return interrupt_id.startswith(_PAUSE)


@dataclass(frozen=True)
class _Call:
    tool: AnyTool
    given: dict[str, Any]
    key: str
    from_model: bool


class NodeCalls:
    """The ledger's entries for all the nodes of one run."""

    def __init__(self, run: Run, inherited: Iterable[Entry] = ()) -> None:
        """`inherited` are the calls that earlier jobs made in the step that this job takes up."""
        self.run, self.closed = run, False
        """Once it is closed, nodes that were left behind can do nothing."""
        self.by_task: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in (*inherited, *run.entries.values()):
            if entry.task:
                self.by_task[entry.task].append(entry)
        self.retried_tasks = {
            each.retried for calls in self.by_task.values() for each in calls if each.retried
        }
        self.asked: set[str] = set()
        self.model_writes = asyncio.Lock()

    def wait_for_nothing(self) -> bool:
        """Whether the only open calls had waited for the same call in another branch, which has since ended."""
        open_calls = [each for each in self.run.entries.values() if not each.finished]
        return bool(open_calls) and all(
            each.status == "new" and each.id in self.asked and not each.retry_at for each in open_calls
        )

    def withdraw_unasked(self) -> None:
        """End the calls that waited for approval, and that their nodes did not make again in this run."""
        for calls in self.by_task.values():
            for entry in calls:
                if entry.status in ("new", "asking") and entry.id not in self.asked and not self.run.stop:
                    finish(
                        self.run, entry, "rejected", "Not run: its node ran again, and did not ask for it."
                    )


class NodeAttempt:
    """One run of a node's function."""

    def __init__(
        self,
        calls: NodeCalls,
        name: str,
        path: str,
        parent: "NodeAttempt | None" = None,
        *,
        durable: bool = True,
        is_retry: bool = False,
    ) -> None:
        """A node is not `durable` if its task gets another id when the job goes on. Its calls are then its parent's."""
        self.calls, self.run, self.name, self.path, self.parent = calls, calls.run, name, path, parent
        self.durable, self.is_retry = durable, is_retry
        self.step: int | None = None
        self.ended = False
        self.job_context: JobContext | None = None
        self.halt: GraphBubbleUp | None = None
        """A pause or a stop, which stands even if the node catches it."""
        self._occurrences: Counter[str] = Counter()

    @cached_property
    def task(self) -> str:
        return digest(self.path)[:12]

    @property
    def context(self) -> Context:
        if self.job_context is None:  # Only nodes that ask for it pay for it.
            key = f"task-{digest(self.run.request.user, self.run.request.thread, self.owner().path)}"
            self.job_context = JobContext(self.run, self.run.loop, key, self.name, self.run.now)
        return self.job_context.context

    def call(self, tool: AnyTool, given: dict[str, Any], *, from_model: bool = False) -> Any:
        return drive(self._steps(tool, given, from_model), lambda work: wait_on_loop(self.run.loop, work), ())

    async def call_async(self, tool: AnyTool, given: dict[str, Any], *, from_model: bool = False) -> Any:
        return await drive_async(
            self._steps(tool, given, from_model), lambda work: on_loop(self.run.loop, work), ()
        )

    def ask_approver(self, entry: Entry) -> Decision | None:
        """On a worker a decision comes through the ledger alone, so that no resume can give one."""
        return None

    def _steps(self, tool: AnyTool, given: dict[str, Any], from_model: bool) -> Steps[Any]:
        owner, mark = self.owner(), fingerprint(tool.name, given)
        entry, outcome = yield self.run.protect(owner._start(tool, given, mark, from_model, self))
        if entry.approver and (decision := self.ask_approver(entry)) and outcome is None:
            self.run.decisions[entry.id] = decision
            outcome = yield self.run.protect(self._advance(entry, _Call(tool, given, "", from_model)))
        if outcome is None or entry.status == "unknown" or self.run.stop:
            waits = outcome is None and not self.run.stop
            halt = pause(self.run, {"waits_for": entry.name}) if waits else JobStopped()
            for attempt in self._lineage():
                attempt.halt = halt
            raise halt
        if outcome.error is not None:
            raise outcome.error
        return outcome.value

    async def _start(
        self, tool: AnyTool, given: dict[str, Any], mark: str, from_model: bool, caller: "NodeAttempt"
    ) -> tuple[Entry, Outcome | None]:
        if self.calls.closed or self.run.stop:
            raise JobStopped
        self._occurrences[mark] += 1
        call = _Call(tool, given, f"{mark}-{self._occurrences[mark]}", from_model)
        earlier = self._earlier(call.key, mark)
        if earlier:
            self.calls.asked.add(earlier.id)
        # Code that has caught a pause must do no more. A model's calls were all asked for at once.
        if caller.halt and not from_model:
            raise caller.halt
        entry = earlier
        if entry is None or self._may_run_again(entry):
            entry = self._enter(call, earlier, caller.step)
        self.calls.asked.add(entry.id)
        outcome = await self._advance(entry, call)
        if entry.status == "unknown":
            self.run.end_as("failed", how_to_settle(entry))
            self.run.halt(FAILED)
        return entry, outcome

    async def _advance(self, entry: Entry, call: _Call) -> Outcome | None:
        """Return None if the call waits."""
        outcome = None
        if not entry.finished:
            turn = Turn(self.run, {entry.name: call.tool}, check_repeats=call.from_model)
            if call.from_model and entry.write:
                async with self.calls.model_writes:  # One at a time, so that each can be seen to be a repeat.
                    outcome = await turn.call(entry, call.given)
            else:
                outcome = await turn.call(entry, call.given)
        if outcome and not entry.write:  # The node may act on it, so it must get the same on its next run.
            await self.run.sync()
        if outcome is None and entry.finished:
            return recorded_outcome(self.run.vault, entry, call.tool)
        return outcome

    def _enter(self, call: _Call, failed: Entry | None, step: int | None) -> Entry:
        run, tool, calls = self.run, call.tool, self.calls.by_task[self.task]
        # Another worker or an approver needs the real arguments. Otherwise they are masked for good.
        mask = run.vault.hide if tool.slow or tool.approval else run.vault.redact
        id = f"{run.request.job_id}-{digest(self.task, call.key, failed and failed.id)[:12]}"
        entry = Entry(id, tool.name, mask(as_json(call.given)), len(run.entries), write=not tool.read_only)
        entry.read_for_model = call.from_model and tool.read_only
        outer = [each for each in self._lineage() if each is not self]
        entry.task, entry.key, entry.step = self.task, call.key, step
        entry.outer_tasks = [each.task for each in outer] or None
        entry.retried = next((each.task for each in outer if each.is_retry), None)
        if failed and job_of(failed.id) == run.request.job_id:
            entry.retry_of, entry.started = failed.retry_of or failed.id, failed.started
        is_changed = entry.write and not failed and self._wrote_differently(tool.name)
        calls.append(entry)

        run.record(entry)
        if is_changed:
            mark_unknown(
                run, entry, f"{tool.name} was not run: an earlier attempt called it with other arguments."
            )
        return entry

    def _earlier(self, key: str, mark: str) -> Entry | None:
        """Return this call's entry from an earlier attempt, and count it as repeated."""
        found = self._before.pop(key, None)
        for attempt in self._lineage():
            if found is None and attempt is not self:
                alike = (each for each in attempt._orphans.values() if str(each.key).startswith(mark))
                found = next(alike, None)
            if found:
                attempt._orphans.pop(found.id, None)
        return found

    def _may_run_again(self, entry: Entry) -> bool:
        """Whether to try a failed call anew. Never once a later write rests on its having failed."""
        retrying = any(each.is_retry for each in self._lineage())
        crashed = not entry.write and not entry.sealed  # The exception that it raised is not kept.
        if entry.status != "error" or not (retrying or crashed):
            return False
        calls = self.calls.by_task[str(entry.task)]
        return not any(each.write and each.status != "error" for each in calls[calls.index(entry) + 1 :])

    def _wrote_differently(self, tool: str) -> bool:
        """Whether a new write may be an earlier one again, with an argument that differs from run to run."""
        unrepeated = [
            *self._before.values(),
            *(each for one in self._lineage() for each in one._orphans.values()),
        ]
        return any(
            each.name == tool
            and (each.status in ("ok", "running", "sent", "pending") or each.may_have_happened)
            for each in unrepeated
        )

    @cached_property
    def _before(self) -> dict[str, Entry]:
        """The calls of this task's earlier attempts that this one has yet to repeat, by key."""
        return {str(each.key): each for each in self.calls.by_task.get(self.task, ())}

    @cached_property
    def _orphans(self) -> dict[str, Entry]:
        """The calls of inner tasks that will not run again under their own ids.

        When a node is retried, LangGraph starts its subgraphs and `@task`s afresh.
        """
        if not self.is_retry and self.task not in self.calls.retried_tasks:
            return {}
        every = (each for calls in self.calls.by_task.values() for each in calls)
        inside = (each for each in every if self.task in (each.outer_tasks or ()))
        return {each.id: each for each in inside if self.is_retry or each.retried == self.task}

    def _lineage(self) -> Iterator["NodeAttempt"]:
        attempt: NodeAttempt | None = self
        while attempt:
            yield attempt
            attempt = attempt.parent

    def owner(self) -> "NodeAttempt":
        """Return the attempt under whose task this one's calls are recorded."""
        return next(each for each in self._lineage() if each.durable)
