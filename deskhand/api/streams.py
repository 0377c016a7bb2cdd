"""Requests that stay open: server-sent events, and waiting for a result."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from deskhand.api.caller import SEE_CALLS, Caller
from deskhand.codec import to_wire
from deskhand.engine.connection import AsyncConnection
from deskhand.engine.feed import Feed
from deskhand.engine.guests import is_guest
from deskhand.errors import DeskhandError, RateLimited
from deskhand.results import Event

MAX_OPEN = 4000
"""Each holds a connection to Redis, which accepts 10,000 by default."""
MAX_OPEN_FOR_CUSTOMERS = 3000
"""All of them together. The rest is kept for staff and services."""
MAX_OPEN_PER_CUSTOMER = 50
MAX_OPEN_PER_STAFF = 1500
MAX_OPEN_FOR_GUESTS = 1000
MAX_OPEN_PER_GUEST = 10
_HEARTBEAT_SECONDS = 5

After = Annotated[str | None, Query(description="The id of the last event that you saw.")]
LastEventId = Annotated[str | None, Header(description="As a browser sends it. It overrides `after`.")]
EVENTS: Any = {
    200: {"content": {"text/event-stream": {}}, "description": "Each `data` is an event as JSON."},
    204: {"description": "The job has ended, and no event is left."},
}


class _Share(NamedTuple):
    """A part of the slots, and why a request is refused when that part is in use."""

    size: int
    refusal: str
    user: str = ""


def _shares(caller: Caller) -> list[_Share]:
    """A person's share covers all their keys and sessions."""
    busy = "Too many streams and waiting requests are open; try again soon, or add an API process."
    own = "You have too many streams and waiting requests open; close some."
    everyone, user = _Share(MAX_OPEN, busy), caller.holder.user
    if caller.holder.service:
        return [everyone]
    if caller.has(*SEE_CALLS):
        return [_Share(MAX_OPEN_PER_STAFF, own, user), everyone]
    customers = [_Share(MAX_OPEN_FOR_CUSTOMERS, busy), everyone]
    if is_guest(user):
        return [_Share(MAX_OPEN_PER_GUEST, own, user), _Share(MAX_OPEN_FOR_GUESTS, busy), *customers]
    return [_Share(MAX_OPEN_PER_CUSTOMER, own, user), *customers]


class Streams:
    def __init__(self, connection: AsyncConnection) -> None:
        self.connection = connection
        self.closing = False
        """Set when the server stops. Readers then reconnect, and go on from their last event."""
        self._open: Counter[_Share] = Counter()

    @contextmanager
    def holding(self, caller: Caller) -> Iterator[None]:
        """Take a slot for a request that waits."""
        self.check_capacity(caller)
        shares = _shares(caller)
        self._open.update(shares)
        try:
            yield
        finally:
            for share in shares:
                self._open[share] -= 1
                if not self._open[share]:
                    del self._open[share]

    async def respond(
        self,
        caller: Caller,
        feed: Feed,
        *,
        once: bool,
        waits: bool = True,
        may_read: Callable[[], Awaitable[Any]] | None = None,
    ) -> Response:
        """`once` ends the stream with its first events. `may_read` raises if a batch must not be sent.

        It takes a slot only if it `waits`, which a feed with a timeout of 0 does not.
        """
        await caller.run(feed.check())
        if feed.ended:
            return Response(status_code=204)
        if waits:
            self.check_capacity(caller)
        chunks = self._chunks(caller, feed, once, waits, may_read)
        if once:
            return Response(b"".join([chunk async for chunk in chunks]), media_type="text/event-stream")
        return StreamingResponse(chunks, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})

    async def _chunks(
        self,
        caller: Caller,
        feed: Feed,
        once: bool,
        waits: bool,
        may_read: Callable[[], Awaitable[Any]] | None,
    ) -> AsyncIterator[bytes]:
        yield f"retry: 1000\nid: {feed.cursor}\n\n".encode()
        sent = time.monotonic()
        # The status has been sent, so an error can only end the stream. The reader learns of it on reconnecting.
        with suppress(DeskhandError), self.holding(caller) if waits else nullcontext():
            while not (feed.ended or self.closing):
                events = await self.connection.run(feed.read())
                if not events and time.monotonic() - sent < _HEARTBEAT_SECONDS:
                    continue
                if not await caller.run(caller.verify()):
                    return
                if may_read and events:
                    await may_read()
                yield b"".join(map(_sse_frame, events)) or b": still here\n\n"
                sent = time.monotonic()
                if once and events:
                    return

    def check_capacity(self, caller: Caller) -> None:
        for share in _shares(caller):
            if self._open[share] >= share.size:
                raise RateLimited(share.refusal)


def _sse_frame(event: Event) -> bytes:
    return b"id: %b\nevent: %b\ndata: %b\n\n" % (event.id.encode(), event.type.encode(), to_wire(event))


async def streams_of(request: Request) -> Streams:
    streams: Streams = request.app.state.streams
    return streams


Streaming = Annotated[Streams, Depends(streams_of)]
