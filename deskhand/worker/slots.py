"""Keeping slow tools from taking all the threads of a worker that also runs jobs."""

from collections.abc import Collection
from typing import Any

from celery import signals

from deskhand.store.keys import TOOL_QUEUE


def room(queues: Collection[str], concurrency: int, units: Collection[str]) -> list[str]:
    """The queues from which a worker that holds these units should be taking more."""
    slow = sum(unit.startswith(TOOL_QUEUE) for unit in units)
    full = {TOOL_QUEUE} if len(queues) > 1 and slow >= _share(concurrency) else set()
    return [queue for queue in queues if queue not in full and len(units) < concurrency]


def _share(concurrency: int) -> int:
    return max(1, concurrency // 2)


class SlowToolSlots:
    """With half of its threads in slow tools, the worker stops taking from the `tools` queue.

    The count changes only on the consumer's thread, so it needs no lock.
    """

    def __init__(self, worker: Any, *, shared: bool) -> None:
        self._worker, self._shared = worker, shared
        self._limit = _share(worker.concurrency)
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
