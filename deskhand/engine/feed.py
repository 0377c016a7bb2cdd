"""Reading the events of a job or of a thread as they happen."""

import json
import re
import time
from typing import Any

from deskhand.engine import keys
from deskhand.engine.archive import marks
from deskhand.engine.archive.requests import ask
from deskhand.engine.connection import Flow
from deskhand.engine.jobs import Handle, deadline_in, read_on
from deskhand.engine.lookup import fields_of
from deskhand.engine.vaults import vault_for
from deskhand.errors import InvalidInput, WaitTimeout
from deskhand.results import Event


def event_id(after: object) -> str:
    if not isinstance(after, str) or not re.fullmatch(r"[0-9]{1,18}-[0-9]{1,18}", after):
        raise InvalidInput(f"{after!r} is not an event's id; pass the `id` of the last event you saw.")
    return after


class Feed:
    """A thread's events, a batch at a time. With no cursor it starts from now."""

    def __init__(self, thread_id: str, after: str | None, timeout: float | None) -> None:
        self._thread_id, self._deadline = thread_id, deadline_in(timeout)
        self.cursor = None if after is None else event_id(after)
        self.ended = self._has_read = False

    @property
    def _stream(self) -> str:
        return keys.thread(self._thread_id, "events")

    def check(self) -> Flow[None]:
        """Find where to start, and whether anything is left to come."""
        if self.cursor is None:
            mark = marks.read(self._thread_id)  # Twice, since the thread may leave or come back in between.
            before, newest, after = yield [mark, ("XREVRANGE", self._stream, "+", "-", "COUNT", 1), mark]
            self.cursor = newest[0][0].decode() if newest else marks.last_event(before or after)

    def read(self) -> Flow[list[Event]]:
        yield from self.check()
        if self.ended:
            return []
        events = []
        for id, (_, job, _, type, _, data) in (yield from self._next_entries()):
            self.cursor = id.decode()
            events.append(Event(id.decode(), type.decode(), json.loads(data), job.decode()))
        events = self._own(events)
        # What staff write to the user arrives whole.
        by_staff = [event.data for event in events if event.type == "message" and "role" in event.data]
        vault = yield from vault_for(self._thread_id, by_staff)
        for data in by_staff:
            data["text"] = vault.reveal(data["text"])
        if not events and time.monotonic() >= self._deadline:
            raise timed_out(self.cursor)
        return events

    def _next_entries(self) -> Flow[list[Any]]:
        """A thread stays in the archive while this feed has had all of its events."""
        cursor, read_mark = str(self.cursor), marks.read(self._thread_id)
        # A first read would otherwise block on a stream that is not there.
        (mark,) = [None] if self._has_read else (yield [read_mark])
        self._has_read, reply = True, None
        while True:
            if position(cursor) < position(marks.last_event(mark)):
                yield from ask("restore", thread_id=self._thread_id)
            elif reply is not None:
                return reply[0][1] if reply else []
            reply, mark = yield [read_on(self._stream, cursor, 500, self._deadline), read_mark]
            reply = reply or []

    def _own(self, events: list[Event]) -> list[Event]:
        return events


class JobFeed(Feed):
    """One job's events, from its first until it has ended."""

    def __init__(self, job: Handle, after: str | None, timeout: float | None) -> None:
        super().__init__(job.thread_id, job.cursor if after is None else after, timeout)
        self._job, self._quiet = job, True

    def check(self) -> Flow[None]:
        if self._quiet:
            # A thread gets another id when its guest is merged.
            last, self._thread_id = yield from fields_of(self._job.id, "last_event", "thread_id")
            self.ended = last is not None and position(last) <= position(str(self.cursor))

    def _own(self, events: list[Event]) -> list[Event]:
        own = [event for event in events if event.job_id == self._job.id]
        self._quiet, self.ended = not own, any(event.type == "ended" for event in own)
        return own


def position(event_id: str) -> list[int]:
    return [int(part) for part in event_id.split("-")]


def timed_out(cursor: str | None) -> WaitTimeout:
    return WaitTimeout(f"The time ran out before the events did; read on with `after={cursor!r}`.")
