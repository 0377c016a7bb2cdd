"""A worker's concurrency limits: many jobs, which mostly wait for a model, and few slow tools."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from deskhand.engine.keys import JOB_QUEUE, TOOL_QUEUE
from deskhand.engine.lease import MOST_CLAIMED, Line, QueueRoom, Room
from deskhand.settings import settings


class Slots:
    """The last eighth is kept for live work: bulk units, of low priority or a user's second and later, get none of it.

    So that it cannot starve, low priority may have a sixteenth however busy the worker is.
    The counts change only on the engine's event loop, and the heartbeat only reads them, so they need no lock.
    """

    def __init__(
        self,
        concurrency: int,
        queues: Collection[str],
        is_paused: Callable[[str], bool] = lambda queue: False,
    ) -> None:
        self.queues, self._concurrency, self._is_paused = queues, concurrency, is_paused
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
                free=0 if self._is_paused(queue) else limit - self._held[queue],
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
        return Room(free, bulk, queues, list({each.name for each in self._lines}) if may_run_out else [])

    def advertised(self) -> list[str]:
        """Return the queues for which it has slots: `QUEUE`, or `QUEUE:live` if those are only for live work.

        A paused queue is among them, so that the health check tells of work that nobody takes.
        """
        held = len(self._lines)
        if self.is_closed or held >= self._concurrency:
            return []
        takes_bulk = held < _for_bulk(self._concurrency)
        return [
            queue if takes_bulk and self._held[queue] < _for_bulk(limit) else f"{queue}:live"
            for queue, limit in self._limits.items()
            if self._held[queue] < limit
        ]


def _for_bulk(limit: int) -> int:
    return max(1, limit - max(1, limit // 8))
