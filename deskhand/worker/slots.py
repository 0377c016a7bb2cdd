"""A worker's concurrency limits: many jobs, which mostly wait for a model, and few slow tools."""

from collections import Counter
from collections.abc import Collection, Mapping

from deskhand.engine.keys import JOB_QUEUE, TOOL_QUEUE
from deskhand.engine.lease import MOST_CLAIMED, Line, QueueRoom, Room
from deskhand.settings import settings


class Slots:
    """The last eighth is kept for live work: bulk units, of low priority or a user's second and later, get none of it.

    So that it cannot starve, low priority may have a sixteenth however busy the worker is.
    The counts change only on the engine's event loop, and the heartbeat only reads them, so they need no lock.
    """

    def __init__(self, concurrency: int, queues: Collection[str]) -> None:
        self.queues, self._concurrency = queues, concurrency
        slow_tools = min(settings().slow_tools, max(1, concurrency // len(queues)))
        # Slow calls come first, because each lets a job go on that has already begun.
        limits = {TOOL_QUEUE: slow_tools, JOB_QUEUE: concurrency}
        self._limits = {queue: limit for queue, limit in limits.items() if queue in queues}
        self._lines: list[Line] = []
        self._held: Counter[str | tuple[str, str]] = Counter()
        self.is_closed = False
        """Whether the worker takes no more, because it is stopping."""

    def occupy(self, line: Line) -> None:
        self._lines.append(line)
        self._held.update((line.queue, (line.queue, line.priority)))

    def release(self, line: Line) -> None:
        self._lines.remove(line)
        self._held.subtract((line.queue, (line.queue, line.priority)))

    def room(self, woken: Mapping[str, int]) -> Room:
        """`woken` has the queues whose wake-up has come, each with how often it was passed on."""
        queues = [
            QueueRoom(
                name=queue,
                free=limit - self._held[queue],
                bulk=_for_bulk(limit) - self._held[queue],
                low=max(1, limit // 16) - self._held[queue, "low"],
                suspects=1 - self._held[queue, "suspect"],
                woken=woken.get(queue),
            )
            for queue, limit in self._limits.items()
        ]
        free = 0 if self.is_closed else self._concurrency - len(self._lines)
        bulk = _for_bulk(self._concurrency) - len(self._lines)
        may_run_out = min([bulk, *(each.bulk for each in queues)]) < MOST_CLAIMED
        return Room(
            free, bulk, queues, list({each.name for each in self._lines.copy()}) if may_run_out else []
        )

    def advertised(self) -> list[str]:
        """Return the queues from which it could take more: `QUEUE`, or `QUEUE:live` if that must be live work."""
        room = self.room({})
        return [
            queue.name if min(room.bulk, queue.bulk) > 0 else f"{queue.name}:live"
            for queue in room.queues
            if min(room.free, queue.free) > 0
        ]


def _for_bulk(limit: int) -> int:
    return max(1, limit - max(1, limit // 8))
