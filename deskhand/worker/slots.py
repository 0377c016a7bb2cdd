"""Keeping slow tools from taking all the threads of a worker that also runs jobs."""

from typing import Any

from celery import signals

from deskhand.store.keys import TOOL_QUEUE


class SlowToolSlots:
    """With half of its threads in slow tools, the worker stops taking from the `tools` queue.

    The count changes only on the consumer's thread, so it needs no lock.
    """

    def __init__(self, worker: Any, *, shared: bool) -> None:
        self._worker, self._shared = worker, shared
        self._limit = max(1, worker.concurrency // 2)
        self._taken = 0
        if shared:
            signals.task_received.connect(self._take)

    def free(self, unit: str) -> None:
        if self._shared and unit.startswith(TOOL_QUEUE):
            self._worker.consumer.call_soon(self._give_back)

    def _take(self, sender: Any, request: Any, **_: Any) -> None:
        if request.args[0].startswith(TOOL_QUEUE):
            self._taken += 1
            if self._taken == self._limit:
                sender.cancel_task_queue(TOOL_QUEUE)

    def _give_back(self) -> None:
        self._taken -= 1
        if self._taken == self._limit - 1:
            self._worker.consumer.add_task_queue(TOOL_QUEUE)
