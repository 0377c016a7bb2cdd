"""A call that meets a passing fault waits, holding no worker, and is tried again for a while."""

import random
import time

from deskhand.errors import TryLater, Unavailable
from deskhand.settings import settings
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.run import Run

PASSING_FAULTS = (TryLater, Unavailable)
"""With the first, the tool says that nothing happened. The second, from the database, says nothing of that."""
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 15


def pause_after(seconds_failing: float) -> float:
    """With jitter, so that the jobs of one outage do not all come back together."""
    return min(max(seconds_failing / 2, _SHORTEST_PAUSE), _LONGEST_PAUSE) * random.uniform(0.5, 1)


def try_later(run: Run, entry: Entry, fault: BaseException | None) -> bool:
    """Have the call tried again. Return False if it cannot wait any longer."""
    now = time.time()
    since = entry.failing_since or now
    left, asked = since + settings().outage_seconds - now, getattr(fault, "after", 0)
    if not run.can_wait or run.stop or left <= asked:
        return False
    if not entry.failing_since:
        run.emit("delayed", reason="tool", id=entry.id, name=entry.name)
    entry.failing_since, entry.retry_at = since, now + min(max(asked, pause_after(now - since)), left)
    entry.retries += 1
    run.record(entry)
    return True


def is_due(run: Run, entry: Entry) -> bool:
    """If it is not, the job is woken when it is."""
    if entry.retry_at and (left := entry.retry_at - time.time()) > 0:
        run.wake_within(left)
        return False
    entry.retry_at = None
    return True
