"""What workers share about themselves, and the upkeep that they all take part in."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.connection import Flow
from deskhand.engine.record import pairs
from deskhand.engine.scripts import script

STALLED_SECONDS = 10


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

    def faults(self) -> list[str]:
        return [
            f"The workers on the {name} queue have stopped taking work; restart them."
            if queue.workers
            else f"No worker takes the {name} queue; start one with `deskhand worker`."
            for name, queue in self.queues.items()
            if queue.stalled or not queue.workers
        ]


def worker_name(host: str, queues: Collection[str]) -> str:
    return f"{','.join(sorted(queues))} {host}"


def announce(
    graphs: Mapping[str, Mapping[str, Any]], max_queue: int, hooks: Mapping[str, Collection[str]]
) -> Flow[None]:
    """Publish each graph's description, the limit on open jobs, and the targets of each type of webhook."""
    described = (part for name, description in graphs.items() for part in (name, dumps(description)))
    fields = {f"hooks:{type}": " ".join(targets) for type, targets in hooks.items()}
    every_target = " ".join({target for targets in hooks.values() for target in targets})
    yield [script("announce", dumps(fields | {"hooks": every_target, "limit": str(max_queue)}), *described)]


def graphs() -> Flow[dict[str, dict[str, Any]]]:
    """Return what the workers have published about each graph."""
    (reply,) = yield [("HGETALL", keys.GRAPHS)]
    return {name: json.loads(description) for name, description in pairs(reply).items()}


def leave(worker: str) -> Flow[None]:
    yield [("ZREM", keys.WORKERS, worker), ("HDEL", keys.ROOM, worker)]


def sweep(retention_seconds: float, approval_seconds: float) -> Flow[None]:
    yield [script("sweep", int(retention_seconds * 1000), int(approval_seconds * 1000))]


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
    return Fleet(queues, sorted(rooms), *counts)


def server_info() -> Flow[dict[str, str]]:
    (text,) = yield [("INFO",)]
    return dict(line.split(":", 1) for line in text.decode().splitlines() if ":" in line)


def sync_policy() -> Flow[str]:
    """Redis's `appendfsync`. Managed servers often refuse to tell."""
    ((_, policy),) = yield [("CONFIG", "GET", "appendfsync")]
    return str(policy.decode())
