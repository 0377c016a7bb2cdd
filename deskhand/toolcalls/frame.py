"""The surroundings of a running function: its `context()`, its deadline, and the calls that it makes."""

import asyncio
import contextvars
from collections import Counter
from collections.abc import Callable, Coroutine
from functools import cached_property, partial
from typing import Any

from deskhand import logs
from deskhand.codec import digest
from deskhand.errors import HandOff, ToolError
from deskhand.toolcalls.attempt import Attempt, Outcome
from deskhand.toolcalls.context import Context, current
from deskhand.toolcalls.job_context import JobContext
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.loops import on_loop, wait_on_loop
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.tool import AnyTool, Pending, inner_call

InnerCall = Callable[["Frame", AnyTool, dict[str, Any]], Coroutine[Any, Any, Outcome]]

MAX_DEPTH = 16


class Frame:
    def __init__(
        self, run: Run, entry: Entry, parent: "Frame | None", on_inner: InnerCall, *, may_write: bool
    ) -> None:
        self.run, self.entry, self.parent, self.may_write = run, entry, parent, may_write
        self.depth: int = parent.depth + 1 if parent else 0
        self.approver: str | None = parent.approver if parent else entry.approver
        self.inner_unknown = False
        self._on_inner = on_inner
        self._loop = asyncio.get_running_loop()
        self.over: asyncio.Future[None] = self._loop.create_future()
        self._inner: set[asyncio.Task[Any]] = set()
        self._occurrences: Counter[str] = Counter()
        outer = parent.context if parent else None
        self._job_context = JobContext(
            run, self._loop, entry.id, entry.name, entry.started, outer, entry.approved_by
        )
        self.context: Context = self._job_context.context

    def start(
        self,
        func: Callable[..., Any],
        arguments: dict[str, Any],
        is_async: bool,
        render: Callable[[Outcome], Outcome],
    ) -> Attempt:
        def render_with_state(outcome: Outcome) -> Outcome:
            outcome = render(outcome)
            if self.parent is None and isinstance(outcome.error, HandOff | Pending | None):
                self._job_context.read_state()
            return outcome

        variables = contextvars.Context()
        variables.run(current.set, self.context)
        variables.run(logs.job_id.set, self.context.job_id)
        variables.run(logs.redactor.set, self.run.vault.redact)
        variables.run(inner_call.set, self._call_from_tool)
        return Attempt(partial(func, **arguments), is_async, variables, render=render_with_state)

    async def wait(self, attempt: Attempt, timeout: float) -> Outcome | None:
        """What came of it, or None if it was given up. A cancel ends a read at once, but never a write."""
        ends: list[asyncio.Future[Any]] = [attempt.ended]
        if not self.may_write:
            ends.append(self.run.stopped)
        if self.parent:
            ends.append(self.parent.over)
        try:
            await asyncio.wait(ends, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if attempt.ended.done() and self._inner:
                await asyncio.wait(self._inner)
            return attempt.ended.result() if attempt.ended.done() else None
        except asyncio.CancelledError:  # The lease is lost.
            self.over.cancel()
            self._job_context.close()
            raise
        finally:
            attempt.give_up()

    async def close(self) -> None:
        """Refuse further inner calls, and see that those under way have their outcome recorded."""
        if not self.over.done():
            self.over.set_result(None)
        self._job_context.close()
        if self._inner:
            await asyncio.wait(self._inner)

    def inner_id(self, fingerprint: str) -> str:
        """The same on every rerun of the function, whatever order its threads call in."""
        self._occurrences[fingerprint] += 1
        return self.entry.scope + digest(fingerprint, self._occurrences[fingerprint])[:12]

    @cached_property
    def not_yet_repeated(self) -> dict[str, str]:
        """The inner writes of earlier attempts that this one has not asked for yet: each one's tool, by id."""
        return {
            step.id: step.name
            for step in self.run.inner_calls(self.entry)
            if step.write
            and step.status in ("ok", "running")
            and step.id.rpartition(".")[0] + "." == self.entry.scope
        }

    async def is_overtaken(self) -> bool:
        """Whether it has changed the state, starting from one that another call has changed since.

        A slow call runs while the conversation goes on, so for it only the same keys count.
        """
        own = self._job_context.changed_keys() if self.parent is None else set()
        if not own:
            return False
        await self.run.reserve_state()
        others = self._job_context.keys_changed_by_others()
        if overtaken := bool(own & others if self.entry.slow else others):
            self.run.release_state()
        return overtaken

    def keep_changes(self) -> None:
        """Store the state and the files, once the outermost call has succeeded."""
        if self.parent is None:
            self._job_context.keep_changes()

    def _call_from_tool(self, tool: AnyTool, arguments: dict[str, Any]) -> Any:
        async def value_of(known: Outcome | None) -> Any:
            return _value(known or await on_loop(self._loop, self._call(tool, arguments)))

        if tool.is_async:
            return value_of(None)
        known = wait_on_loop(self._loop, self._call(tool, arguments))
        return value_of(known) if known.awaited else _value(known)

    async def _call(self, tool: AnyTool, arguments: dict[str, Any]) -> Outcome:
        if self.over.done():
            return Outcome(error=ToolError(f"{tool.name} was not run: the call that asked for it is over."))
        if self.depth >= MAX_DEPTH:
            return Outcome(error=ToolError(f"{tool.name} was not run: tools nest {MAX_DEPTH} deep at most."))
        task = asyncio.create_task(self._on_inner(self, tool, arguments))
        self._inner.add(task)
        task.add_done_callback(self._inner.discard)
        # The inner call must reach the ledger even if its caller is cancelled.
        return await asyncio.shield(task)


def _value(outcome: Outcome) -> Any:
    if outcome.error is not None:
        raise outcome.error
    return outcome.value
