"""Wraps a server's tools as ordinary `Tool`s. The server supplies only a schema and a description."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from deskhand.errors import ConfigError, ToolError, suggest
from deskhand.mcp.config import FILE
from deskhand.mcp.connection import NotSent, reason
from deskhand.mcp.server import Server
from deskhand.toolcalls.context import context
from deskhand.toolcalls.json_schema import InvalidSchema
from deskhand.toolcalls.rewriting import without_properties
from deskhand.toolcalls.tool import AnyTool, Tool

log = logging.getLogger("deskhand.mcp")

WAIT_AT_START = 10
_NOT_RUN_CODES = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)


class Remote:
    """One tool of a server. Until the server describes it, `tool` is a stub that takes any arguments."""

    def __init__(self, server: Server, name: str) -> None:
        self.server, self._name, self._config = server, name, server.config.tools[name]
        self._unusable: str | None = None
        self.described = False
        self.tool = self._build(f"A tool of the MCP server {server.name!r}, which has not described it.", {})

    @property
    def fault(self) -> str | None:
        """Why the tool is withheld from agents, or None if it is available."""
        return None if self.described else self._unusable or self.server.error

    def describe(self, listed: Mapping[str, types.Tool]) -> None:
        try:
            if not (found := listed.get(self._name)):
                raise ConfigError(f"It has no such tool. {suggest(self._name, listed)}")
            tool = self._build(found.description or self._name, self._without_user(found.input_schema))
            if schema := tool.signature.json_schema:
                schema.require_own_refs()
            self.tool, self.described = tool, True
        except Exception as error:  # Whatever is wrong with one schema, the other tools must work.
            why = f"Its schema {error}." if isinstance(error, InvalidSchema) else error
            self._unusable = f"{FILE}: {self._name!r} of {self.server.name!r} is left out. {why}"
            log.warning("%s", self._unusable)

    def _build(self, description: str, schema: Mapping[str, Any]) -> AnyTool:
        async def call(**arguments: Any) -> Any:
            return await self._call(arguments)

        configured = self._config.model_dump(exclude_none=True)
        from_server: Any = {"name": self._name, "description": description}
        return Tool(
            call, parameters={"type": "object", "properties": {}, **schema}, **from_server | configured
        )

    def _without_user(self, schema: dict[str, Any]) -> dict[str, Any]:
        if not (user := self._config.user_argument):
            return schema
        if user not in (properties := schema.get("properties", {})):
            raise ConfigError(f"It has no argument {user!r}. {suggest(user, properties)}")
        return without_properties(schema, [user])

    async def _call(self, arguments: dict[str, Any]) -> Any:
        """Call the tool. A ToolError means that nothing happened; any other error makes a write's outcome unknown."""
        if self._unusable:
            raise ToolError(f"{self.tool.name} was not run. {self._unusable}")
        caller, write = context(), not self.tool.read_only
        if write and caller.scratch:
            raise ToolError(
                f"{self.tool.name} was not run: this is a dry run, and its server is the live one."
            )
        if self._config.user_argument:
            arguments[self._config.user_argument] = caller.user

        async def report(progress: float, total: float | None, message: str | None) -> None:
            caller.progress(progress / total if total else 0, message or "")

        try:
            result = await self.server.call(
                self._name,
                arguments,
                write=write,
                # Half, because reaching the deadline would mark a write that was never sent as unknown.
                retry_timeout=self.tool.timeout / 2,
                progress_callback=report,
                meta={"deskhand/idempotency_key": caller.idempotency_key},
            )
        except NotSent as why:
            log.warning("The MCP server %r is unreachable (%s)", self.server.name, why)
            raise ToolError(f"{self.tool.name} was not run: its server is unreachable. Try later.") from None
        except ConnectionClosedError as error:
            raise ConnectionError(f"Lost the MCP server {self.server.name!r}: {reason(error)}") from None
        except MCPError as error:
            if error.code in _NOT_RUN_CODES:
                raise ToolError(error.message) from None
            # `atomic` does not apply: a proxy's 502, or an unreadable reply, also ends up here.
            if write:
                raise RuntimeError(error.message) from None
            raise ToolError(error.message) from None
        if result.is_error:
            message = "\n".join(_texts(result))
            # Servers report a crash halfway through in the same way as a refusal.
            if write and not self._config.atomic:
                raise RuntimeError(message)
            raise ToolError(message)
        return _value(result)


def start(remotes: Iterable[Remote], on_described: Callable[[], None]) -> None:
    """Connect to the servers concurrently, waiting at most WAIT_AT_START seconds for those that are slow."""
    by_server: dict[Server, list[Remote]] = {}
    for remote in remotes:
        by_server.setdefault(remote.server, []).append(remote)

    def describe(server: Server, listed: Mapping[str, types.Tool]) -> None:
        for remote in by_server[server]:
            remote.describe(listed)
        on_described()

    for server in by_server:
        server.start(partial(describe, server))
    deadline = time.monotonic() + WAIT_AT_START
    for server in by_server:
        if not server.tried.wait(max(0, deadline - time.monotonic())):
            log.warning("%s Its tools are left out until it does.", server.error)


def _texts(result: types.CallToolResult) -> list[str]:
    def shown(block: types.ContentBlock) -> str:
        if isinstance(block, types.ResourceLink):
            return str(block.uri)
        holder = block.resource if isinstance(block, types.EmbeddedResource) else block
        return str(getattr(holder, "text", f"[{block.type} left out]"))

    return list(map(shown, result.content))


def _parsed(text: str) -> Any:
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _value(result: types.CallToolResult) -> Any:
    """Return the result, parsed if it is JSON, so that masking sees the names of its fields."""
    value = result.structured_content
    if value is None:
        texts = _texts(result)
        # A list comes as a block for each item.
        items = list(map(_parsed, texts))
        if len(items) == 1:
            value = items[0]
        elif items == texts:
            value = _parsed("\n".join(texts))
        else:
            value = items
    # The call path takes an `error` field to mean that nothing happened, which the server has not said.
    return {"result": value} if isinstance(value, dict) and value.get("error") else value
