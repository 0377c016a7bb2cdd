"""What workers share about themselves, and the upkeep that they all take part in."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from deskhand.engine import keys
from deskhand.engine.connection import Flow
from deskhand.engine.record import pairs
from deskhand.engine.scripts import script

STALLED_SECONDS = 10
_MEMORY_LOW, _MEMORY_FULL = 0.8, 0.9
_MAKE_ROOM = "raise its maxmemory or see in the workers' log that archiving works"


@dataclass(frozen=True)
class Queue:
    waiting: int
    oldest_seconds: float
    workers: int
    stalled: bool
    """Whether work waits that a live worker has room for, and none has been taken for a while."""


@dataclass(frozen=True)
class Fleet:
    queues: dict[str, Queue]
    workers: list[str]
    open_jobs: int
    approvals: int
    hand_offs: int
    unsettled: int
    unsent_webhooks: int
    failing_models: list[str]
    memory_used: float
    """Redis's share of its `maxmemory`, or 0 if it has none."""
    unsaved_jobs: int
    """How many have changes that SQL lacks."""
    archiving_fails: bool

    def faults(self) -> list[str]:
        faults = [
            f"The workers on the {name} queue have stopped taking work; restart them."
            if queue.workers
            else f"No worker takes the {name} queue; start one with `deskhand worker`."
            for name, queue in self.queues.items()
            if queue.stalled or not queue.workers
        ]
        if self.failing_models:
            faults.append("A model's provider is failing, so jobs wait; see the workers' log.")
        if self.memory_used > _MEMORY_FULL:
            faults.append(f"Redis is nearly full, and takes no new job; {_MAKE_ROOM}.")
        return faults

    def warnings(self) -> list[str]:
        warnings = []
        if _MEMORY_LOW < self.memory_used <= _MEMORY_FULL:
            warnings.append(f"Redis is {self.memory_used:.0%} full, and takes no job past 90%; {_MAKE_ROOM}.")
        if self.archiving_fails:
            warnings.append(
                "Workers cannot write the history to the database, so Redis fills up; see their log."
            )
        return warnings


def worker_name(host: str, queues: Collection[str]) -> str:
    return f"{','.join(sorted(queues))} {host}"


def graphs() -> Flow[dict[str, dict[str, Any]]]:
    """Return what the workers have published about each graph."""
    (reply,) = yield [("HGETALL", keys.GRAPHS)]
    return {name: json.loads(description) for name, description in pairs(reply).items()}


def limiting_roles() -> Flow[set[str]]:
    """Return the roles that have a row filter."""
    described = yield from graphs()
    return {role for each in described.values() for role in each.get("limiting_roles", ())}


def leave(worker: str) -> Flow[None]:
    yield [
        ("ZREM", keys.WORKERS, worker),
        ("HDEL", keys.ROOM, worker),
        ("DEL", f"{keys.PREFIX}claim:{worker}"),
    ]


def sweep(approval_seconds: float) -> Flow[None]:
    yield [script("sweep", int(approval_seconds * 1000))]


def survey() -> Flow[Fleet]:
    """How the queues, the workers and the lists that wait for people stand."""
    (reply,) = yield [script("survey")]
    found = json.loads(reply)
    rooms: dict[str, str] = found["workers"] or {}
    queues = {}
    for name, (waiting, oldest_ms, quiet_ms) in sorted(found["queues"].items()):
        takers = [room.split() for worker, room in rooms.items() if name in worker.split()[0].split(",")]
        stalled = min(oldest_ms, quiet_ms) > 1000 * STALLED_SECONDS and any(name in room for room in takers)
        queues[name] = Queue(waiting, oldest_ms / 1000, len(takers), stalled)
    counts = (found[name] for name in ("open", "approvals", "hand_offs", "unsettled", "outbox"))
    rest: list[Any] = [
        *counts,
        sorted(found["down"]),
        found["memory"],
        found["unsaved"],
        found["archiving_fails"],
    ]
    return Fleet(queues, sorted(rooms), *rest)


def server_info() -> Flow[dict[str, str]]:
    (text,) = yield [("INFO",)]
    return dict(line.split(":", 1) for line in text.decode().splitlines() if ":" in line)


def sync_policy() -> Flow[str]:
    """Redis's `appendfsync`. Managed servers often refuse to tell."""
    ((_, policy),) = yield [("CONFIG", "GET", "appendfsync")]
    return str(policy.decode())
