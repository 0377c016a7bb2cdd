"""One connection to a server, from its handshake until it is retired and its last call has ended."""

import asyncio
import contextvars
import math
from typing import Any

import anyio
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

START_SECONDS = 60
_CLOSE_SECONDS = 5


class NotSent(Exception):
    """The server is unreachable, and the request was never sent."""


class Connection:
    def __init__(self, transport: Any) -> None:
        self.listed: dict[str, types.Tool] = {}
        self.retired = False
        # Results go unchecked: a write that happened must not fail for the shape of its reply.
        self._client = Client(transport, cache=None, validate_tool_results=False)
        self._calls = 0
        self._needs_probe = False
        self._error: str | None = None
        self._started, self._unused = asyncio.Event(), asyncio.Event()
        # The SDK's context must be exited by the task that entered it, so it gets a task of its own.
        self.task = asyncio.create_task(self._run(), context=contextvars.Context())

    async def wait_until_open(self) -> None:
        await self._started.wait()
        if self.retired:
            raise NotSent(self._error or "Connection closed")

    async def is_healthy(self, *, probe: bool) -> bool:
        """Whether it is open and usable. Probe the server if `probe` is set, or if an earlier call failed."""
        if self.retired or not self._started.is_set():
            return False
        if probe or self._needs_probe:
            try:
                await self._client.list_tools()  # The protocol no longer has a ping.
            except asyncio.CancelledError:
                if not self._calls:  # No reply although it is idle, so it has hung.
                    self.retire()
                raise
            except Exception:
                self.retire()
            self._needs_probe = False
        return not self.retired

    async def call(self, tool: str, arguments: dict[str, Any], **options: Any) -> types.CallToolResult:
        self._calls += 1
        try:
            return await self._client.call_tool(tool, arguments, **options)
        except ConnectionClosedError:
            self.retire()
            raise
        except BaseException:
            self._needs_probe = True
            raise
        finally:
            self._calls -= 1
            self._close_if_unused()

    def retire(self) -> None:
        """Accept no more calls. Those in flight continue, since over HTTP each has its own request."""
        self.retired = True
        self._close_if_unused()

    def _close_if_unused(self) -> None:
        if self.retired and not self._calls:
            self._unused.set()

    async def _run(self) -> None:
        try:
            with anyio.fail_after(START_SECONDS) as limit:
                async with self._client:
                    await self._list_tools()
                    limit.deadline = math.inf
                    self._started.set()
                    await self._unused.wait()
                    limit.deadline = anyio.current_time() + _CLOSE_SECONDS
        except Exception as error:
            self._error = reason(error)
        finally:
            self.retired = True
            self._started.set()

    async def _list_tools(self) -> None:
        cursor = None
        while True:
            page = await self._client.list_tools(cursor=cursor)
            self.listed |= {tool.name: tool for tool in page.tools}
            if not (cursor := page.next_cursor):
                return


def reason(error: BaseException) -> str:
    """Describe an error. Only protocol errors are quoted: others may hold a secret header or URL."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.message if isinstance(error, MCPError) else type(error).__name__
