"""Responses that stay open: a stream of frames, and the wait for a run's result."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from fastapi import Response
from starlette.types import Receive, Scope, Send

from deskhand.api.agent_server.following import Frame
from deskhand.api.caller import Caller
from deskhand.api.streams import Streams
from deskhand.errors import DeskhandError

_HEARTBEAT_SECONDS = 5
_VERIFY_SECONDS = 1


class OpenResponse(Response):
    """If it cannot go on, as when the server stops, it breaks the connection. The SDKs then go to its `Location`."""

    def __init__(
        self,
        caller: Caller,
        streams: Streams,
        chunks: AsyncIterator[bytes],
        headers: Mapping[str, str],
        *,
        heartbeat: bytes,
        on_disconnect: Callable[[], Awaitable[Any]] | None = None,
    ) -> None:
        """An empty chunk must come every few seconds while there is no other."""
        self.status_code, self.background = 200, None
        self.init_headers({**headers, "x-accel-buffering": "no"})
        self._caller, self._streams, self._chunks = caller, streams, chunks
        self._heartbeat, self._on_disconnect = heartbeat, on_disconnect

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._streams.holding(self._caller):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            sending, leaving = (
                asyncio.create_task(self._send(send)),
                asyncio.create_task(_disconnected(receive)),
            )
            try:
                await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
            finally:
                has_left = leaving.done() and not sending.done()
                sending.cancel()
                leaving.cancel()
        with suppress(DeskhandError):  # The reader learns of it when they come again.
            if not has_left:
                sending.result()
            elif self._on_disconnect:
                await self._on_disconnect()

    async def _send(self, send: Send) -> None:
        sent = verified = time.monotonic()
        async for chunk in self._chunks:
            now = time.monotonic()
            if now - verified > _VERIFY_SECONDS:
                if not await self._caller.run(self._caller.verify()):
                    return
                verified = now
            if chunk or now - sent >= _HEARTBEAT_SECONDS:
                await send(
                    {"type": "http.response.body", "body": chunk or self._heartbeat, "more_body": True}
                )
                sent = now
            if self._streams.closing:
                return
        await send({"type": "http.response.body"})


def event_stream(
    caller: Caller,
    streams: Streams,
    batches: AsyncIterator[list[Frame]],
    headers: Mapping[str, str],
    on_disconnect: Callable[[], Awaitable[Any]] | None = None,
) -> Response:
    chunks = (b"".join(map(_as_event, frames)) async for frames in batches)
    headers = {**headers, "content-type": "text/event-stream; charset=utf-8"}
    return OpenResponse(
        caller, streams, chunks, headers, heartbeat=b": heartbeat\n\n", on_disconnect=on_disconnect
    )


def _as_event(frame: Frame) -> bytes:
    name = "".join(frame.name.splitlines())  # It may hold a node's name.
    return b"event: %b\ndata: %b\nid: %b\n\n" % (name.encode(), frame.data, frame.id.encode())


async def _disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _is_not_a_break_of_ours(record: logging.LogRecord) -> bool:
    return record.msg != "ASGI callable returned without completing response."


logging.getLogger("uvicorn.error").addFilter(_is_not_a_break_of_ours)
