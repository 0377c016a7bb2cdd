"""Bringing a thread back into Redis. SQL keeps its copy, so this may be cut off at any point, and done again."""

import logging
from collections.abc import Iterator

from deskhand.engine.archive import marks
from deskhand.engine.archive.state import ThreadState
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.scripts import Command, as_words, script
from deskhand.errors import Busy
from deskhand.records import database
from deskhand.records.column_types import to_ms
from deskhand.records.history import states

log = logging.getLogger("deskhand.archive")

_WORDS_A_STEP = 20_000
_BYTES_A_STEP = 4 * 2**20


def restore(redis: Connection, thread_id: str) -> None:
    """Do nothing if it is not archived."""
    while mark := redis.run(replies_to(marks.read(thread_id)))[0]:
        steps = _steps(thread_id, mark)
        while (first := redis.run(replies_to(*steps))[0]) != 1:
            if first == -1:
                raise Busy(
                    "Redis has no room for this large thread just now; try later, or raise its maxmemory."
                )
            # What is left of the thread's last stay is being deleted.


def _steps(thread_id: str, mark: bytes) -> list[Command]:
    with database.reading() as sql:
        found = states.read(sql, thread_id)
    if found is None:
        log.error(
            "The database lacks the archived thread %s, which starts afresh; is it an old backup?", thread_id
        )
        return [script("restore", thread_id, mark, "", 0, 0, 1, 1)]
    stored, fields = found
    state, records = ThreadState(**stored.state), dict(zip(stored.job_ids, fields, strict=True))
    user = state.fields[2 * state.fields[::2].index(b"user") + 1]
    commands = list(state.commands(thread_id, records))
    sizes = [sum(map(len, command)) for command in commands]  # type: ignore[arg-type]
    parts, head = list(_split(commands, sizes)), (thread_id, mark, user, to_ms(stored.idle_since), sum(sizes))
    return [
        script("restore", *head, number, len(parts), *as_words(part))
        for number, part in enumerate(parts, start=1)
    ]


def _split(commands: list[Command], sizes: list[int]) -> Iterator[list[Command]]:
    """So that no script holds Redis up for long."""
    part: list[Command] = []
    words = bytes = 0
    for command, size in zip(commands, sizes, strict=True):
        if words > _WORDS_A_STEP or bytes > _BYTES_A_STEP:
            yield part
            part, words, bytes = [], 0, 0
        part.append(command)
        words, bytes = words + len(command), bytes + size
    yield part
