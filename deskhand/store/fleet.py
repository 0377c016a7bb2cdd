"""What workers share about themselves, and the upkeep that they all take part in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from deskhand.codec import dumps
from deskhand.store import keys
from deskhand.store.link import Flow
from deskhand.store.scripts import script

_ALIVE_MS = 5000


@dataclass(frozen=True)
class Fleet:
    workers: dict[str, int]
    """How many live workers take each queue."""
    queued: dict[str, int]
    open_jobs: int


def worker_name(host: str, queues: Collection[str]) -> str:
    return f"{','.join(sorted(queues))} {host}"


def announce(agents: Mapping[str, Collection[str]], max_queue: int) -> Flow[None]:
    """Publish what `submit` checks a job against: each agent's roles, and the limit on open jobs."""
    roles = (part for name, roles in agents.items() for part in (name, dumps(sorted(roles))))
    yield [script("announce", max_queue, *roles)]


def leave(worker: str) -> Flow[None]:
    yield [("ZREM", keys.WORKERS, worker)]


def sweep(retention_seconds: float, approval_seconds: float) -> Flow[None]:
    yield [script("sweep", int(retention_seconds * 1000), int(approval_seconds * 1000))]


def survey() -> Flow[Fleet]:
    queues = (keys.JOB_QUEUE, keys.TOOL_QUEUE)
    (seconds, _), beats, open_jobs, *lengths = yield [
        ("TIME",),
        ("ZRANGE", keys.WORKERS, 0, -1, "WITHSCORES"),
        ("HGET", keys.COUNTS, "open"),
        *(("LLEN", keys.CELERY_PREFIX + queue) for queue in queues),
    ]
    alive = [
        name.decode().partition(" ")[0].split(",")
        for name, beat in zip(beats[::2], beats[1::2], strict=True)
        if float(beat) > int(seconds) * 1000 - _ALIVE_MS
    ]
    workers = {queue: sum(queue in taken for taken in alive) for queue in queues}
    return Fleet(workers, dict(zip(queues, lengths, strict=True)), int(open_jobs or 0))


def server_info() -> Flow[dict[str, str]]:
    (text,) = yield [("INFO",)]
    return dict(line.split(":", 1) for line in text.decode().splitlines() if ":" in line)


def sync_policy() -> Flow[str]:
    """Redis's `appendfsync`. Managed servers often refuse to tell."""
    ((_, policy),) = yield [("CONFIG", "GET", "appendfsync")]
    return str(policy.decode())
