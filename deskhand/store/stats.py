"""Running totals of all workers, kept in Redis so that they outlive any one of them."""

import math

from deskhand.store import keys
from deskhand.store.link import Flow
from deskhand.store.record import pairs
from deskhand.store.scripts import Command


def timed(series: str, seconds: float) -> list[Command]:
    """Count a duration under the number of doublings from 1 ms that reach it, and add it to the sum."""
    ms = max(0, round(1000 * seconds))
    bucket = math.ceil(math.log2(max(ms, 1)))
    return [("HINCRBY", keys.STATS, f"{series} {bucket}", 1), ("HINCRBY", keys.STATS, f"{series} ms", ms)]


def totals() -> Flow[dict[str, int]]:
    (reply,) = yield [("HGETALL", keys.STATS)]
    return {series: int(total) for series, total in pairs(reply).items()}
