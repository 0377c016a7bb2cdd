"""A configured server: it connects when needed, and knows whether a call that failed was ever sent."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from mcp import types
from mcp.shared.exceptions import SessionNotFoundError

from deskhand.mcp.config import FILE, ServerConfig
from deskhand.mcp.connection import Connection, NotSent
from deskhand.mcp.transports import over_http, over_stdio

log = logging.getLogger("deskhand.mcp")
T = TypeVar("T")

_MAX_BACKOFF_SECONDS = 15


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Start the one event loop for MCP. A connection belongs to one loop, and tools are called from several."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="deskhand-mcp", daemon=True).start()
    return loop


def _submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


class Server:
    def __init__(self, name: str, config: ServerConfig, folder: Path) -> None:
        self.name, self.config, self._folder = name, config, folder
        self.tried = threading.Event()
        """Set once the first attempt to connect has ended, either way."""
        self.error = f"The MCP server {name!r} has not answered yet."
        self._connection: Connection | None = None

    def start(self, on_listed: Callable[[Mapping[str, types.Tool]], None]) -> None:
        """Keep connecting in the background until the server has listed its tools."""
        self._starting = _submit(self._start(on_listed))

    def close(self) -> None:
        """Disconnect. A process that is exiting does not need to call this."""
        self._starting.cancel()
        _submit(self._close()).result()

    async def call(
        self, tool: str, arguments: dict[str, Any], *, write: bool, retry_timeout: float, **options: Any
    ) -> types.CallToolResult:
        """Call a tool. Raise `NotSent` if the server is not reached within `retry_timeout` seconds."""

        async def send() -> types.CallToolResult:
            try:
                async with asyncio.timeout(retry_timeout):
                    # Otherwise a server that died while idle would look like one that died during the write.
                    connection = await self._connect(probe=write)
            except TimeoutError:
                raise NotSent(f"no answer in {retry_timeout:g} s") from None
            return await connection.call(tool, arguments, **options)

        # A server that has forgotten our session did not run the call, and a new session may.
        for _ in range(2):
            with suppress(SessionNotFoundError):
                return await asyncio.wrap_future(_submit(send()))
        raise NotSent("it keeps losing our session")

    async def _connect(self, *, probe: bool) -> Connection:
        connection = self._connection
        if connection and await connection.is_healthy(probe=probe):
            return connection
        if self._connection is None or self._connection.retired:
            self._connection = Connection(
                over_http(self.name, self.config)
                if self.config.url
                else over_stdio(self.name, self.config, self._folder)
            )
        connection = self._connection
        await connection.wait_until_open()
        return connection

    async def _start(self, on_listed: Callable[[Mapping[str, types.Tool]], None]) -> None:
        backoff = 0.25
        while True:
            try:
                return on_listed((await self._connect(probe=False)).listed)
            except NotSent as cause:
                error = (
                    f"The MCP server {self.name!r} is unreachable ({cause}), so its tools are left out until "
                    f"it answers. Start it, or check its `{'url' if self.config.url else 'command'}` in {FILE}."
                )
                if error != self.error:
                    log.warning("%s", error)
                self.error = error
            finally:
                self.tried.set()
            await asyncio.sleep(backoff := min(2 * backoff, _MAX_BACKOFF_SECONDS))

    async def _close(self) -> None:
        if self._connection:
            self._connection.retire()
            await self._connection.task
