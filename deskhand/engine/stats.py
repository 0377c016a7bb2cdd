"""Running totals of all workers, kept in Redis so that they outlive any one of them."""

import math
from collections import Counter

from deskhand.engine import keys
from deskhand.engine.connection import Flow
from deskhand.engine.record import pairs
from deskhand.engine.scripts import Command


class Tally(Counter[str]):
    """What one run adds to them."""

    def time(self, series: str, seconds: float) -> None:
        """Count a duration under the number of doublings from 1 ms that reach it, and add it to the sum."""
        ms = max(0, round(1000 * seconds))
        self[f"{series} {math.ceil(math.log2(max(ms, 1)))}"] += 1
        self[f"{series} ms"] += ms

    def commands(self) -> list[Command]:
        return [("HINCRBY", keys.STATS, field, amount) for field, amount in self.items() if amount]


def totals() -> Flow[dict[str, int]]:
    (reply,) = yield [("HGETALL", keys.STATS)]
    return {series: int(total) for series, total in pairs(reply).items()}
