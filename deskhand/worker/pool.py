"""Celery's pool. Our own task takes no thread, because it runs on the engine's event loop."""

import logging
import os
import time
from concurrent.futures import Future, wait
from typing import Any

from celery.concurrency import thread

log = logging.getLogger("deskhand.worker")

TASK = "deskhand.work"


class Pool(thread.TaskPool):  # type: ignore[misc]
    """A task that a project adds to the app gets a thread, as usual."""

    def on_start(self) -> None:
        self._running: set[Future[None]] = set()

    def on_apply(self, target: Any, args: Any, kwargs: Any, **options: Any) -> Any:
        name, _, request, *_ = args
        if name != TASK:
            return super().on_apply(target, args, kwargs, **options)
        began = time.monotonic()
        options["accept_callback"](os.getpid(), began)
        running = self.app.tasks[TASK].run(*request["args"])
        self._running.add(running)

        def end(ended: Future[None]) -> None:
            self._running.discard(ended)
            if not ended.cancelled() and (error := ended.exception()):
                log.error("The work on %s failed, and will be sent again", *request["args"], exc_info=error)
            # Acknowledged only now, so the worker never takes more than its concurrency.
            options["callback"]((0, None, time.monotonic() - began))

        running.add_done_callback(end)
        return thread.ApplyResult(running)

    def terminate_job(self, pid: int, signal: int | None = None) -> None:
        """Do nothing. A cold shutdown calls this; the process exits, and the sweeper recovers its work."""

    def on_stop(self) -> None:
        wait(self._running.copy())
        super().on_stop()
