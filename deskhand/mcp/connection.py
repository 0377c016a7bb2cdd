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
    """The server is out of reach, and was not asked to do anything."""


class Connection:
    def __init__(self, transport: Any) -> None:
        self.listed: dict[str, types.Tool] = {}
        self.retired = False
        # Results go unchecked: a write that happened must not fail for the shape of its reply.
        self._client = Client(transport, cache=None, validate_tool_results=False)
        self._calls = 0
        self._doubted = False
        self._fault: str | None = None
        self._started, self._unused = asyncio.Event(), asyncio.Event()
        # The SDK must be left by the task that entered it, so that task cannot be a call's.
        self.held = asyncio.create_task(self._hold(), context=contextvars.Context())

    async def opened(self) -> None:
        await self._started.wait()
        if self.retired:
            raise NotSent(self._fault or "Connection closed")

    async def answers(self, *, ask: bool) -> bool:
        """Whether it is open and fit for a call. It is asked if `ask`, or if a call has had no answer."""
        if self.retired or not self._started.is_set():
            return False
        if ask or self._doubted:
            try:
                await self._client.list_tools()  # The protocol no longer has a ping.
            except asyncio.CancelledError:
                if not self._calls:  # Silent with nothing to do: it hangs.
                    self.retire()
                raise
            except Exception:
                self.retire()
            self._doubted = False
        return not self.retired

    async def call(self, tool: str, arguments: dict[str, Any], **options: Any) -> types.CallToolResult:
        self._calls += 1
        try:
            return await self._client.call_tool(tool, arguments, **options)
        except ConnectionClosedError:
            self.retire()
            raise
        except BaseException:
            self._doubted = True
            raise
        finally:
            self._calls -= 1
            self._close_if_unused()

    def retire(self) -> None:
        """Take no more calls. Those under way go on, since over HTTP each has a request of its own."""
        self.retired = True
        self._close_if_unused()

    def _close_if_unused(self) -> None:
        if self.retired and not self._calls:
            self._unused.set()

    async def _hold(self) -> None:
        try:
            with anyio.fail_after(START_SECONDS) as limit:
                async with self._client:
                    await self._list()
                    limit.deadline = math.inf
                    self._started.set()
                    await self._unused.wait()
                    limit.deadline = anyio.current_time() + _CLOSE_SECONDS
        except Exception as error:
            self._fault = reason(error)
        finally:
            self.retired = True
            self._started.set()

    async def _list(self) -> None:
        cursor = None
        while True:
            page = await self._client.list_tools(cursor=cursor)
            self.listed |= {tool.name: tool for tool in page.tools}
            if not (cursor := page.next_cursor):
                return


def reason(error: BaseException) -> str:
    """Only the protocol's errors are quoted. Another's text may hold a header or the URL, and so a secret."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.message if isinstance(error, MCPError) else type(error).__name__
