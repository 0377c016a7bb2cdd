"""Celery's pool. Our own task takes no thread: it only wakes the runner, which has its own event loop."""

import os
import time
from concurrent.futures import Future
from typing import Any

from celery.concurrency import thread

TASK = "deskhand.wake"


class Pool(thread.TaskPool):  # type: ignore[misc]
    """A task that a project adds to the app gets a thread, as usual."""

    def on_apply(self, target: Any, args: Any, kwargs: Any, **options: Any) -> Any:
        name, _, request, *_ = args
        if name != TASK:
            return super().on_apply(target, args, kwargs, **options)
        options["accept_callback"](os.getpid(), time.monotonic())
        self.app.tasks[TASK].run(*request["args"])
        options["callback"]((0, None, 0.0))
        done: Future[None] = Future()
        done.set_result(None)
        return thread.ApplyResult(done)

    def terminate_job(self, pid: int, signal: int | None = None) -> None:
        """Do nothing. A cold shutdown calls this; the process exits, and the sweeper recovers its work."""

    def on_stop(self) -> None:
        self.app.runner.drain()
        super().on_stop()
