"""All of a thread but its jobs: read from Redis, and as the commands that put it back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from deskhand.engine import keys
from deskhand.engine.archive import marks
from deskhand.engine.connection import Flow
from deskhand.engine.record import pairs, prefixed
from deskhand.engine.scripts import Command
from deskhand.engine.vaults import FIELD

_PAGE = 1000
_LISTS = ("jobs", "checkpoints", "values")
_OF_THE_MOVE = {b"idle_since", b"stored_as", b"archived", b"restored_steps", b"state_writer"}


@dataclass
class ThreadState:
    """It is stored as a map of these fields, so they are part of the format."""

    fields: list[bytes] = field(default_factory=list)
    checkpoints: list[bytes] = field(default_factory=list)
    values: list[bytes] = field(default_factory=list)
    writes: list[bytes] = field(default_factory=list)
    subgraphs: list[bytes] = field(default_factory=list)
    events: list[Any] = field(default_factory=list)
    """Each as its id and its fields. Tokens are left out: a job's message has the whole text."""

    @property
    def has_sealed_values(self) -> bool:
        return any(name.startswith(FIELD.encode()) for name in self.fields[::2])

    def summary(self) -> marks.Summary:
        row = pairs(self.fields)
        last_event = self.events[-1][0].decode() if self.events else "0-0"
        return marks.Summary(
            last_event, int(row.get("missed", 0)), row["graph"], sorted(prefixed(row, "role:"))
        )

    def commands(self, thread_id: str, records: dict[str, list[bytes]]) -> Iterator[Command]:
        """They leave alone what a new job has added meanwhile. `restore.lua` joins the events to those of that job."""
        for name, value in zip(self.fields[::2], self.fields[1::2], strict=True):
            yield ("HSETNX", keys.thread(thread_id), name, value)
        for job_id, record in records.items():
            yield from _in_parts("HSET", keys.job(job_id), record)
            if key := dict(zip(record[::2], record[1::2], strict=True)).get(b"key"):
                yield ("SET_KEY", key, job_id)
        yield from _in_parts("LPUSH", keys.thread(thread_id, "jobs"), [*reversed(records)])
        yield from _in_parts("RPUSH", keys.thread(thread_id, "checkpoints"), self.checkpoints)
        yield from _in_parts("RPUSH", keys.thread(thread_id, "values"), self.values)
        yield from _in_parts("HSET", keys.thread(thread_id, "writes"), self.writes)
        yield from _in_parts("SADD", keys.thread(thread_id, "subgraphs"), self.subgraphs)
        old_events = keys.thread(thread_id, "old_events")
        for id, fields in self.events:
            yield ("XADD", old_events, id, *fields)


def read(thread_id: str) -> Flow[tuple[ThreadState, list[bytes]]]:
    """With the ids of its jobs. In pages, so the caller must check afterwards that the thread has not changed."""
    events = keys.thread(thread_id, "events")
    fields, writes, subgraphs, page, *lists = yield [
        ("HGETALL", keys.thread(thread_id)),
        ("HGETALL", keys.thread(thread_id, "writes")),
        ("SMEMBERS", keys.thread(thread_id, "subgraphs")),
        ("XRANGE", events, "-", "+", "COUNT", _PAGE),
        *(("LRANGE", keys.thread(thread_id, part), 0, _PAGE - 1) for part in _LISTS),
    ]
    for part, entries in zip(_LISTS, lists, strict=True):
        more = entries
        while len(more) == _PAGE:
            (more,) = yield [("LRANGE", keys.thread(thread_id, part), len(entries), len(entries) + _PAGE - 1)]
            entries += more
    kept = _without_tokens(page)
    while len(page) == _PAGE:
        (page,) = yield [("XRANGE", events, b"(" + page[-1][0], "+", "COUNT", _PAGE)]
        kept += _without_tokens(page)
    own = [
        part
        for pair in zip(fields[::2], fields[1::2], strict=True)
        if pair[0] not in _OF_THE_MOVE
        for part in pair
    ]
    jobs, checkpoints, values = lists
    return ThreadState(own, checkpoints, values, writes, list(subgraphs), kept), jobs


def _without_tokens(events: list[Any]) -> list[Any]:
    return [event for event in events if event[1][3] != b"token"]


def _in_parts(command: str, key: str, words: Sequence[str | bytes]) -> Iterator[Command]:
    """Lua can pass only some thousands of words to a command."""
    for at in range(0, len(words), _PAGE):
        yield (command, key, *words[at : at + _PAGE])
