"""Reading a thread's events together with the parts of its runs' stream modes, under one cursor."""

import re
from itertools import chain
from typing import NamedTuple

from deskhand.engine import keys
from deskhand.engine.connection import LONGEST_BLOCK, Flow
from deskhand.engine.feed import position
from deskhand.engine.scripts import Command
from deskhand.errors import InvalidInput

_PAGE = 200
_LAST_OF_ITS_MS = 10**9
_CURSOR = re.compile(r"([0-9]{1,18}-[0-9]{1,18})(?:\.([0-9]{1,18}-[0-9]{1,18}))?")


class Item(NamedTuple):
    cursor: str
    job_id: str
    is_part: bool
    type: str
    data: bytes


class Cursor(NamedTuple):
    event: str
    part: str

    @classmethod
    def read(cls, text: str) -> "Cursor":
        """An event's own id stands for all up to that event."""
        if not (match := _CURSOR.fullmatch(text)):
            raise InvalidInput(
                f"{text[:60]!r} is not an event's id; send the `id` of the last event you saw."
            )
        return cls(match[1], match[2] or f"{_ms(match[1])}-{_LAST_OF_ITS_MS}")

    def __str__(self) -> str:
        return f"{self.event}.{self.part}"

    @property
    def ms(self) -> int:
        """When Redis stored the later of the two."""
        return max(_ms(self.event), _ms(self.part))

    def is_past(self, other: "Cursor") -> bool:
        return any(position(own) > position(its) for own, its in zip(self, other, strict=True))


def from_now() -> Flow[Cursor]:
    ((seconds, micros),) = yield [("TIME",)]
    return Cursor.read(f"{int(seconds) * 1000 + int(micros) // 1000 - 1}-{_LAST_OF_ITS_MS}")


class PartFeed:
    """It reads only what is in Redis. Parts expire, and an archived thread has no job at work."""

    def __init__(self, thread_id: str, cursor: Cursor, *, with_parts: bool) -> None:
        self.cursor, self.has_more = cursor, False
        self._events, self._parts = keys.thread(thread_id, "events"), keys.thread(thread_id, "parts")
        self._with_parts = with_parts

    def read(self, *, waits: bool, then: Command = ("TIME",)) -> Flow[tuple[list[Item], list[bytes | None]]]:
        """Return the next items, and the reply to one more command."""
        streams = {self._events: self.cursor.event} | (
            {self._parts: self.cursor.part} if self._with_parts else {}
        )
        block = ("BLOCK", int(1000 * LONGEST_BLOCK)) if waits else ()
        reply, other = yield [("XREAD", "COUNT", _PAGE, *block, "STREAMS", *streams, *streams.values()), then]

        # Within a millisecond, parts come before the event that says that their job has ended.
        pages = [
            [(_ms(id.decode()), key.decode() == self._events, id.decode(), fields) for id, fields in page]
            for key, page in reply or ()
        ]
        cut_at = min((page[-1][:2] for page in pages if len(page) == _PAGE), default=None)
        self.has_more, items = cut_at is not None, []
        for ms, is_event, id, (_, job, _, type, _, data) in sorted(chain(*pages), key=lambda each: each[:2]):
            if cut_at and (ms, is_event) > cut_at:
                break
            self.cursor = self.cursor._replace(event=id) if is_event else self.cursor._replace(part=id)
            items.append(Item(str(self.cursor), job.decode(), not is_event, type.decode(), data))
        return items, other


def _ms(id: str) -> int:
    return int(id.partition("-")[0])
