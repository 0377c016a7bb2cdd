"""Asking for what is in the archive. A client may know only Redis, so a process that has the database answers.

Requests and replies go to neither the disk nor a replica, and expire. Every request is safe to answer twice.
"""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from secrets import token_hex
from typing import Any, TypeVar

import ormsgpack

from deskhand.engine import keys
from deskhand.engine.connection import Flow
from deskhand.engine.scripts import Command, as_words, script
from deskhand.errors import InvalidInput, Unavailable
from deskhand.steps import replacing

T = TypeVar("T")

REQUESTS = f"{keys.PREFIX}archive:requests"
STANDBY = f"{keys.PREFIX}archive:standby"
"""There while a process that is no worker would answer requests."""
KEPT_MS = 10_000
_TIMEOUT = 30
_SEND_AGAIN_SECONDS = 2
"""Whoever took it may have died."""
_BLOCK_MS = 50
"""Short, because the waits of flows that run side by side add up."""
_MOST_RESTORES = 5
_READS_AT_ONCE = 1000


def reply_key(request_id: str) -> str:
    return f"{keys.PREFIX}archive:reply:{request_id}"


def unpersisted(*commands: Command) -> Command:
    return script("unpersisted", *as_words(commands))


def ask(what: str, **arguments: Any) -> Flow[Any]:
    """Return what the function of this name in `answers` does."""
    id, deadline = token_hex(10), time.monotonic() + _TIMEOUT
    send = script("ask_archive", ormsgpack.packb([id, what, arguments]), KEPT_MS)
    receive = ("XREAD", "BLOCK", _BLOCK_MS, "STREAMS", reply_key(id), "0")
    send_at = 0.0
    while (now := time.monotonic()) < deadline:
        if now >= send_at:
            send_at = now + _SEND_AGAIN_SECONDS
            if (yield [send]) == [None]:
                raise Unavailable(
                    "This needs the archive, and no worker is running to read it; start one with `deskhand worker`."
                )
        (reply,) = yield [receive]
        if reply:
            yield [unpersisted(("UNLINK", reply_key(id)))]
            _, (outcome, value) = reply[0][1][0]
            if outcome != b"ok":
                raise (InvalidInput if outcome.decode() == InvalidInput.code else Unavailable)(value.decode())
            return ormsgpack.unpackb(value)
    raise Unavailable(f"No worker read the archive within {_TIMEOUT} s; run `deskhand doctor`.")


def archived_up_to() -> Flow[int | None]:
    """Return the time in ms after which no archived job was made, or None if nothing was ever archived."""
    (time,) = yield [("HGET", keys.COUNTS, "archived")]
    return None if time is None else int(time)


def archived_jobs(job_ids: list[str]) -> Flow[dict[str, list[bytes]]]:
    """Return the fields of those that the archive has. Their threads stay where they are."""
    ids = [id for id in job_ids if keys.is_job_id(id)]
    if not ids or (yield from archived_up_to()) is None:
        return {}
    return unpacked((yield from ask("jobs", ids=ids)))


def unpacked(records: dict[str, bytes]) -> dict[str, list[bytes]]:
    from deskhand.records.history.packing import unpack_all  # Most clients never need it.

    return dict(zip(records, unpack_all([*records.values()]), strict=True))


def restore_attempts() -> Iterator[int]:
    """A thread that has come back stays for a few seconds, so more than one attempt is rare."""
    yield from range(_MOST_RESTORES)
    raise Unavailable("The thread did not come back from the archive; see the workers' log, and try again.")


def on_thread(thread_id: str, command: Command) -> Flow[Any]:
    """Run a script that returns nil for an archived thread, which is then brought back first."""
    for _ in restore_attempts():
        (reply,) = yield [command]
        if reply is not None:
            break
        yield from ask("restore", thread_id=thread_id)
    return reply


def read_thread(thread_id: str, commands: Iterable[Command]) -> Flow[list[Any]]:
    """Return the replies to commands that read a thread's keys, or those of its jobs."""
    commands, replies = list(commands), []
    for at in range(0, len(commands), _READS_AT_ONCE):
        words = as_words(commands[at : at + _READS_AT_ONCE])
        replies += yield from on_thread(thread_id, script("read_thread", thread_id, *words))
    return replies


def within_thread(thread_id: str, flow: Flow[T]) -> Flow[T]:
    """The same for each batch of a flow that only reads."""
    return replacing(flow, partial(read_thread, thread_id))
