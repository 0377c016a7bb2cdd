"""Running a tool's function away from the worker's event loop, so that no tool can stall it.

A sync function gets a daemon thread to itself, because a thread cannot be killed and a fixed pool would fill up
with hung ones. Async functions share one loop, so that a module's HTTP client or pool serves every call.
"""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import greenback

from deskhand.toolcalls.threads import in_thread

_STALLED_SECONDS = 1.0

abandoned: set["Attempt"] = set()
"""Those that were given up and still run."""


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: BaseException | None = None
    awaited: bool = False
    """Whether a function that looked sync gave an awaitable, as a decorated async one does."""


@cache
def _tool_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="deskhand-async-tools", daemon=True).start()
    return loop


def _whole(value: Any) -> Any:
    """A lazy result runs the tool's code as it is read, so it is read here, under the deadline."""
    return list(value) if isinstance(value, Iterator) else value


class Attempt:
    """One run of a function. `ended` is done when it has really ended, whatever it raised."""

    def __init__(self, call: Callable[[], Any], is_async: bool, variables: contextvars.Context) -> None:
        self._call, self._variables = call, variables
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
            value = self._variables.run(lambda: _whole(self._call()))
        except BaseException as error:
            return self._end(Outcome(error=error))
        if inspect.isawaitable(value):
            self._call, self._awaited = lambda: value, True
            self._home.call_soon_threadsafe(self._start_async)
        else:
            self._end(Outcome(value))

    def _start_async(self) -> None:
        asyncio.run_coroutine_threadsafe(self._run_async(), _tool_loop())
        fallback = self._home.call_later(_STALLED_SECONDS, self._leave_stalled_loop)
        self.ended.add_done_callback(lambda _: fallback.cancel())

    async def _run_async(self) -> None:
        if not self._unstarted.acquire(blocking=False):
            return
        self._task = asyncio.current_task()
        for variable, value in self._variables.items():
            variable.set(value)
        try:
            if self._given_up:
                raise asyncio.CancelledError
            # Inside a portal, a call of a sync tool waits without blocking the other tools on this loop.
            outcome = Outcome(_whole(await greenback.with_portal_run(self._call)), awaited=self._awaited)
        except BaseException as error:
            outcome = Outcome(error=error)
        self._end(outcome)

    def _leave_stalled_loop(self) -> None:
        """Another tool blocks the shared loop, so this call gets a loop of its own."""
        if not self._unstarted.locked():
            in_thread(lambda: asyncio.run(self._run_async()))

    def _end(self, outcome: Outcome) -> None:
        with contextlib.suppress(RuntimeError):  # The process is shutting down.
            self._home.call_soon_threadsafe(self.ended.set_result, outcome)
