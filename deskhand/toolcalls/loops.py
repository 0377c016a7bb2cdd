"""The event loops that run a project's own code, and calling from one loop or thread into another."""

import asyncio
import contextlib
import threading
from collections.abc import Coroutine
from functools import cache
from typing import Any, TypeVar

import greenback

from deskhand.toolcalls.threads import GroupedExecutor

T = TypeVar("T")

ASYNC_CODE = "async-code"
"""Async tools and async nodes all share this loop, so that a module's HTTP client or pool serves every call."""
SYNC_GRAPHS = "sync-graphs"
"""For graphs whose own functions all run in threads, so that an async function that blocks cannot delay them."""


class ProjectLoop(asyncio.SelectorEventLoop):
    """Each of its tasks can call a sync tool, and wait for it, without blocking the others."""

    def __init__(self) -> None:
        super().__init__()
        self.tasks_started = 0
        """It keeps rising on a loop that is busy, and stands still on one that is blocked."""
        self.set_default_executor(GroupedExecutor())

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        self.tasks_started += 1
        task = super().create_task(coro, **options)
        greenback.bestow_portal(task)
        return task


@cache
def shared_loop(name: str) -> ProjectLoop:
    loop = ProjectLoop()
    threading.Thread(target=_run_for_good, args=(loop,), name=f"deskhand-{name}", daemon=True).start()
    return loop


def _run_for_good(loop: ProjectLoop) -> None:
    while True:
        with contextlib.suppress(SystemExit, KeyboardInterrupt):  # A task that raises these stops its loop.
            loop.run_forever()


async def on_loop(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on `loop`, which may be this one."""
    if asyncio.get_running_loop() is loop:
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


def wait_on_loop(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """The same for sync code, in a thread or in a task of another loop."""
    future = asyncio.run_coroutine_threadsafe(work, loop)
    if greenback.has_portal():
        return greenback.await_(asyncio.wrap_future(future))
    return future.result()
