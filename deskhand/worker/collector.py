"""When a worker collects its garbage.

A graph's run may leave cycles behind, and Python would let thousands pile up among its old objects. But a collection
searches every job in flight, so it is made seldom while it finds little.
"""

import gc

_OFTEN, _SELDOM = 300, 3000
"""Runs between two collections."""


class Collector:
    def __init__(self) -> None:
        self._runs_left = _OFTEN

    def start(self) -> None:
        """Call this once the project is loaded."""
        gc.freeze()
        gc.set_threshold(300_000)

    def after_run(self) -> None:
        self._runs_left -= 1
        if self._runs_left == 0:
            self._runs_left = _OFTEN if gc.collect() >= _OFTEN else _SELDOM
