"""A worker's concurrency limits: many jobs, which mostly wait for a model, and few slow tools."""

from collections.abc import Collection
from concurrent.futures import Future
from typing import Any

from deskhand.engine.keys import TOOL_QUEUE
from deskhand.settings import settings


class Slots:
    """At its limit of slow tools, the worker stops taking from the `tools` queue.

    The count changes only on the consumer's thread, so it needs no lock.
    """

    def __init__(self, worker: Any, queues: Collection[str]) -> None:
        self._worker, self.queues = worker, queues
        self._limit = min(settings().slow_tools, max(1, worker.concurrency // len(queues)))
        self._taken = 0

    def occupy(self, unit: str, running: Future[None]) -> None:
        if unit.startswith(TOOL_QUEUE):
            self._taken += 1
            if self._taken == self._limit:
                self._worker.consumer.cancel_task_queue(TOOL_QUEUE)
            running.add_done_callback(lambda _: self._worker.consumer.call_soon(self._release))

    def room(self, held: int) -> list[str]:
        """Return the queues that the worker should still be consuming while it holds `held` units."""
        full = {TOOL_QUEUE} if self._taken >= self._limit else ()
        return [queue for queue in self.queues if queue not in full and held < self._worker.concurrency]

    def _release(self) -> None:
        self._taken -= 1
        if self._taken == self._limit - 1:
            # Declaring it again needs Redis, and an error here would drop the loop's other callbacks.
            self._worker.app.amqp.queues[TOOL_QUEUE].no_declare = True
            self._worker.consumer.add_task_queue(TOOL_QUEUE)
