"""A small cache for what a worker has made of uploads."""

import threading
import time
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

KEPT_SECONDS = 300


class Recent(Generic[T]):
    """Keeps the values that were last used, each for minutes only: its user may have been forgotten since."""

    def __init__(self, most: int, seconds: float = KEPT_SECONDS) -> None:
        self._most, self._seconds, self._lock = most, seconds, threading.RLock()
        self._entries: dict[Hashable, tuple[float, T]] = {}
        """Each value with when it expires, the soonest first."""
        self._timer: threading.Timer | None = None

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            return self.put(key, self._entries[key][1]) if key in self._entries else None

    def put(self, key: Hashable, value: T) -> T:
        with self._lock:
            self._entries.pop(key, None)
            self._entries[key] = time.monotonic() + self._seconds, value
            if len(self._entries) > self._most:
                del self._entries[next(iter(self._entries))]
            if self._timer is None:
                self._expire()
        return value

    def _expire(self) -> None:
        with self._lock:
            now, self._timer = time.monotonic(), None
            self._entries = {key: entry for key, entry in self._entries.items() if entry[0] > now}
            if self._entries:
                self._timer = threading.Timer(next(iter(self._entries.values()))[0] - now, self._expire)
                self._timer.daemon = True
                self._timer.start()
