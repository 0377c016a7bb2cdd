"""The two transports to a server: a subprocess over stdio, or streamable HTTP."""

import logging
import os
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from deskhand.mcp import tether
from deskhand.mcp.config import ServerConfig
from deskhand.privacy import mask
from deskhand.toolcalls.serializing import MAX_RESULT_BYTES

log = logging.getLogger("deskhand.mcp")


@asynccontextmanager
async def over_stdio(name: str, config: ServerConfig, folder: Path) -> AsyncIterator[Any]:
    """Start the server. Of our environment, the SDK passes on only HOME, LOGNAME, PATH, SHELL, TERM and USER."""
    process = StdioServerParameters(
        command=sys.executable,
        args=["-I", "-S", tether.__file__, *config.command],
        env=config.env,
        cwd=folder,
    )
    read_end, write_end = os.pipe()
    threading.Thread(target=_log_lines, args=(name, read_end), name="deskhand-mcp-log", daemon=True).start()
    with os.fdopen(write_end, "w") as errors:
        async with stdio_client(process, errors) as streams:
            yield streams


def _log_lines(name: str, pipe: int) -> None:
    with os.fdopen(pipe, encoding="utf-8", errors="replace") as lines:
        for line in lines:
            log.warning("%s: %s", name, mask(line.rstrip()))


@asynccontextmanager
async def over_http(name: str, config: ServerConfig) -> AsyncIterator[Any]:
    async def log_auth_failure(response: httpx2.Response) -> None:
        # The SDK's error leaves out the status.
        if response.status_code in (401, 403):
            log.warning("%s answered HTTP %d; check its `headers`", name, response.status_code)

    # No timeout here, because each call has its own deadline.
    client = httpx2.AsyncClient(
        headers=config.headers, timeout=None, event_hooks={"response": [log_auth_failure]}
    )
    async with (
        client,
        streamable_http_client(
            config.url,
            http_client=client,
            max_sse_event_size=MAX_RESULT_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams
