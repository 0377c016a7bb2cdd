"""Running a project's function away from the worker's event loop, so that it cannot stall the worker.

A sync function gets a daemon thread to itself, because a thread cannot be killed and a fixed pool would fill up
with hung ones. An async function runs on a shared loop, or on one of its own while that loop is blocked.
"""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from deskhand.toolcalls.loops import ASYNC_CODE, ProjectLoop, shared_loop
from deskhand.toolcalls.threads import ThreadGroup, abandoned, in_thread, thread_group

_BLOCKED_SECONDS = 0.5


@dataclass(frozen=True)
class Rendered:
    """An outcome as the ledger keeps it."""

    result: Any = None
    """As masked JSON."""
    message: str = ""
    """Of an exception that is meant for the model or for staff."""
    refusal: str | None = None
    """The tool's own word that nothing happened."""
    sealed: str | None = None


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: BaseException | None = None
    awaited: bool = False
    """Whether a function that looked sync gave an awaitable, as a decorated async one does."""
    rendered: Rendered = Rendered()


class Attempt:
    """One run of a function. `ended` is done when it has really ended, whatever it raised."""

    def __init__(
        self,
        call: Callable[[], Any],
        is_async: bool,
        variables: contextvars.Context,
        loop: str = ASYNC_CODE,
        render: Callable[[Outcome], Outcome] | None = None,
    ) -> None:
        """`render` is run on the outcome in a thread, as a part of the attempt."""
        self._render = render
        self._call, self._variables, self._loop_name = call, variables, loop
        self._threads = ThreadGroup()
        variables.run(thread_group.set, self._threads)
        self._home = asyncio.get_running_loop()
        self._unstarted = threading.Lock()
        self._task: asyncio.Task[Any] | None = None
        self._given_up = False
        self.ended: asyncio.Future[Outcome] = self._home.create_future()
        self._awaited = False
        if is_async:
            self._start_async()
        else:
            in_thread(self._run_sync)

    def give_up(self) -> None:
        """Cancel an async function. A sync one runs on, and counts as abandoned until it ends."""
        self._threads.abandon()
        if self.ended.done() or self._given_up:
            return
        self._given_up = True
        abandoned.add(self)
        self.ended.add_done_callback(lambda _: abandoned.discard(self))
        if self._task:
            with contextlib.suppress(RuntimeError):  # Its loop has just closed.
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def _run_sync(self) -> None:
        try:
            value = self._variables.run(self._call)
        except BaseException as error:
            return self._render_and_end(Outcome(error=error))
        if inspect.isawaitable(value):
            self._call, self._awaited = lambda: value, True
            self._home.call_soon_threadsafe(self._start_async)
        else:
            self._render_and_end(Outcome(value))

    def _start_async(self) -> None:
        loop = shared_loop(self._loop_name)
        asyncio.run_coroutine_threadsafe(self._run_async(), loop)
        self._leave_if_blocked(loop, None)

    async def _run_async(self) -> None:
        if not self._unstarted.acquire(blocking=False):
            return
        self._task = asyncio.current_task()
        for variable, value in self._variables.items():
            variable.set(value)
        try:
            if self._given_up:
                raise asyncio.CancelledError
            outcome = Outcome(await self._call(), awaited=self._awaited)
        except BaseException as error:
            outcome = Outcome(error=error)
        if self._render:
            in_thread(partial(self._render_and_end, outcome))
        else:
            self._end(outcome)

    def _render_and_end(self, outcome: Outcome) -> None:
        try:
            outcome = self._variables.copy().run(self._render, outcome) if self._render else outcome
        except BaseException as error:
            # Not as it is: a ToolError from a generator comes after the function has done its work.
            unread = RuntimeError("The tool's result could not be read.")
            unread.__cause__, outcome = error, Outcome(error=unread)
        self._end(outcome)

    def _leave_if_blocked(self, loop: ProjectLoop, tasks_before: int | None) -> None:
        if self._unstarted.locked():
            return
        if loop.tasks_started == tasks_before:
            in_thread(self._run_on_own_loop)
        else:
            check = self._home.call_later(_BLOCKED_SECONDS, self._leave_if_blocked, loop, loop.tasks_started)
            self.ended.add_done_callback(lambda _: check.cancel())

    def _run_on_own_loop(self) -> None:
        try:
            with asyncio.Runner(loop_factory=ProjectLoop) as runner:
                runner.run(self._run_async())
        except (SystemExit, KeyboardInterrupt) as error:  # From one of its tasks, which stops the loop.
            self._end(Outcome(error=error))

    def _end(self, outcome: Outcome) -> None:
        with contextlib.suppress(RuntimeError):  # The process is shutting down.
            self._home.call_soon_threadsafe(self._set_outcome, outcome)

    def _set_outcome(self, outcome: Outcome) -> None:
        if not self.ended.done():
            self.ended.set_result(outcome)
