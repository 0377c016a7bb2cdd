"""The surroundings of a running function: its `context()`, its deadline, and the calls that it makes."""

import asyncio
import contextvars
import json
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from datetime import datetime
from functools import cached_property, partial
from typing import Any

import greenback

from deskhand import logs
from deskhand.codec import digest, dumps
from deskhand.errors import ToolError
from deskhand.settings import settings
from deskhand.toolcalls.attempt import Attempt, Outcome
from deskhand.toolcalls.context import Context, current
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.serializing import as_json
from deskhand.toolcalls.tool import AnyTool, inner_call

InnerCall = Callable[["Frame", AnyTool, dict[str, Any]], Coroutine[Any, Any, Outcome]]

MAX_DEPTH = 16
_PROGRESS_SECONDS = 0.1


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
        self._reported = (0.0, -1.0)
        self._state_before = dumps(run.state)
        request = run.request
        self.context: Context = Context(
            user=request.user,
            roles=request.roles,
            thread=request.thread,
            job_id=request.job_id,
            idempotency_key=entry.id,
            now=parent.context.now
            if parent
            else datetime.fromtimestamp(entry.started or time.time(), settings().timezone),
            data=request.data,
            state=parent.context.state if parent else json.loads(self._state_before),
            files=parent.context.files if parent else {},
            scratch=run.scratch,
            on_progress=self._on_progress,
        )

    def start(self, func: Callable[..., Any], arguments: dict[str, Any], is_async: bool) -> Attempt:
        variables = contextvars.Context()
        variables.run(current.set, self.context)
        variables.run(logs.job_id.set, self.context.job_id)
        variables.run(logs.redactor.set, self.run.vault.redact)
        variables.run(inner_call.set, self._call_from_tool)
        return Attempt(partial(func, **arguments), is_async, variables)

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
            raise
        finally:
            attempt.give_up()

    async def close(self) -> None:
        """Refuse further inner calls, and see that those under way have their outcome recorded."""
        if not self.over.done():
            self.over.set_result(None)
        self.context.on_progress = None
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
            for step in self.run.entries.values()
            if step.write
            and step.status in ("ok", "running")
            and step.id.rpartition(".")[0] + "." == self.entry.scope
        }

    def keep_changes(self) -> None:
        """Store the state and the files, once the outermost call has succeeded."""
        if self.parent is None:
            before, after = (
                json.loads(self._state_before),
                {str(key): as_json(value) for key, value in self.context.state.items()},
            )
            changed = {
                key: value for key, value in after.items() if key not in before or before[key] != value
            }
            self.run.keep(changed, before.keys() - after.keys(), self.context.files)

    def _call_from_tool(self, tool: AnyTool, arguments: dict[str, Any]) -> Any:
        def begin() -> Future[Outcome]:
            return asyncio.run_coroutine_threadsafe(self._call(tool, arguments), self._loop)

        async def outcome() -> Outcome:
            # Shielded: the inner call must reach the ledger even if its caller is cancelled.
            return await asyncio.shield(asyncio.wrap_future(begin()))

        async def value_of(known: Outcome | None) -> Any:
            return _value(known or await outcome())

        if tool.is_async:
            return value_of(None)
        known = greenback.await_(outcome()) if greenback.has_portal() else begin().result()
        return value_of(known) if known.awaited else _value(known)

    async def _call(self, tool: AnyTool, arguments: dict[str, Any]) -> Outcome:
        if self.over.done():
            return Outcome(error=ToolError(f"{tool.name} was not run: the call that asked for it is over."))
        if self.depth >= MAX_DEPTH:
            return Outcome(error=ToolError(f"{tool.name} was not run: tools nest {MAX_DEPTH} deep at most."))
        task = asyncio.create_task(self._on_inner(self, tool, arguments))
        self._inner.add(task)
        task.add_done_callback(self._inner.discard)
        return await task

    def _on_progress(self, fraction: float, note: str) -> None:
        # A tool may report on every row. Those who watch need a step of 1%, or ten reports a second.
        when, last = self._reported
        if (
            abs(fraction - last) >= 0.01
            or fraction == 1 != last
            or time.monotonic() - when >= _PROGRESS_SECONDS
        ):
            self._reported = (time.monotonic(), fraction)
            self._loop.call_soon_threadsafe(self._report, fraction, note)

    def _report(self, fraction: float, note: str) -> None:
        if not self.over.done():
            self.run.emit(
                "progress",
                id=self.entry.id,
                name=self.entry.name,
                fraction=fraction,
                note=self.run.vault.redact(note)[:500],
            )


def _value(outcome: Outcome) -> Any:
    if outcome.error is not None:
        raise outcome.error
    return outcome.value
