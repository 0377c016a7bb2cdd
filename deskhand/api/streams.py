"""Requests that stay open: server-sent events, and waiting for a result."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from deskhand.api.caller import Caller
from deskhand.codec import to_wire
from deskhand.engine.connection import AsyncConnection
from deskhand.engine.feed import Feed
from deskhand.errors import DeskhandError, RateLimited
from deskhand.results import Event

MAX_OPEN_PER_KEY = 1500
MAX_OPEN = 4000
"""Each holds a connection to Redis, which accepts 10,000 by default."""
_HEARTBEAT_SECONDS = 15

After = Annotated[str | None, Query(description="The id of the last event that you saw.")]
LastEventId = Annotated[str | None, Header(description="As a browser sends it. It overrides `after`.")]
EVENTS: Any = {
    200: {"content": {"text/event-stream": {}}, "description": "Each `data` is an event as JSON."},
    204: {"description": "The job has ended, and no event is left."},
}


class Streams:
    def __init__(self, connection: AsyncConnection) -> None:
        self.connection = connection
        self.closing = False
        """Set when the server stops. Readers then reconnect, and go on from their last event."""
        self._open: Counter[str] = Counter()
        self._total = 0

    @contextmanager
    def holding(self, caller: Caller) -> Iterator[None]:
        key = caller.holder.key
        self._check_capacity(caller)
        self._open[key] += 1
        self._total += 1
        try:
            yield
        finally:
            self._open[key] -= 1
            self._total -= 1

    async def respond(
        self, caller: Caller, feed: Feed, *, once: bool, may_read: Callable[[], Awaitable[Any]] | None = None
    ) -> Response:
        """`once` ends the stream with its first events. `may_read` raises if a batch must not be sent."""
        await caller.run(feed.check())
        if feed.ended:
            return Response(status_code=204)
        self._check_capacity(caller)
        chunks = self._chunks(caller, feed, once, may_read)
        if once:
            return Response(b"".join([chunk async for chunk in chunks]), media_type="text/event-stream")
        return StreamingResponse(chunks, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})

    async def _chunks(
        self, caller: Caller, feed: Feed, once: bool, may_read: Callable[[], Awaitable[Any]] | None
    ) -> AsyncIterator[bytes]:
        yield f"retry: 1000\nid: {feed.cursor}\n\n".encode()
        sent = time.monotonic()
        # The status has been sent, so an error can only end the stream. The reader learns of it on reconnecting.
        with suppress(DeskhandError), self.holding(caller):
            while not (feed.ended or self.closing):
                events = await self.connection.run(feed.read())
                if not events and time.monotonic() - sent < _HEARTBEAT_SECONDS:
                    continue
                if not await caller.run(caller.verify()):
                    return
                if may_read:
                    await may_read()
                yield b"".join(map(_sse_frame, events)) or b": still here\n\n"
                sent = time.monotonic()
                if once and events:
                    return

    def _check_capacity(self, caller: Caller) -> None:
        limit = MAX_OPEN if caller.holder.service else MAX_OPEN_PER_KEY
        if self._open[caller.holder.key] >= limit or self._total >= MAX_OPEN:
            raise RateLimited(
                "Too many streams and waiting requests are open; close some, or add an API process."
            )


def _sse_frame(event: Event) -> bytes:
    return b"id: %b\nevent: %b\ndata: %b\n\n" % (event.id.encode(), event.type.encode(), to_wire(event))


async def _get_streams(request: Request) -> Streams:
    streams: Streams = request.app.state.streams
    return streams


Streaming = Annotated[Streams, Depends(_get_streams)]
