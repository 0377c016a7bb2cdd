"""A server's tools as ordinary `Tool`s. The server gives a schema and a description, and has no other say."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from deskhand.errors import ConfigError, ToolError, suggest
from deskhand.mcp.config import FILE
from deskhand.mcp.connection import NotSent, reason
from deskhand.mcp.server import Server
from deskhand.toolcalls.context import context
from deskhand.toolcalls.tool import AnyTool, Tool

log = logging.getLogger("deskhand.mcp")

WAIT_AT_START = 10
_REFUSED_UNRUN = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)


class Remote:
    """One tool of a server. Until the server has described it, `tool` is a stand-in that takes any arguments."""

    def __init__(self, server: Server, name: str) -> None:
        self.server, self._name, self._config = server, name, server.config.tools[name]
        self._unusable: str | None = None
        self.described = False
        self.tool = self._build(f"A tool of the MCP server {server.name!r}, which has not described it.", {})

    @property
    def fault(self) -> str | None:
        """Why no agent is offered it."""
        return None if self.described else self._unusable or self.server.fault

    def describe(self, listed: Mapping[str, types.Tool]) -> None:
        try:
            if not (found := listed.get(self._name)):
                raise ConfigError(f"It has no such tool. {suggest(self._name, listed)}")
            _require_own_references(found.input_schema)
            self.tool = self._build(found.description or self._name, self._without_user(found.input_schema))
            self.described = True
        except Exception as error:  # Whatever is wrong with one schema, the other tools must work.
            self._unusable = f"{FILE}: {self._name!r} of {self.server.name!r} is left out. {error}"
            log.warning("%s", self._unusable)

    def _build(self, description: str, schema: Mapping[str, Any]) -> AnyTool:
        async def call(**arguments: Any) -> Any:
            return await self._call(arguments)

        ours = self._config.model_dump(exclude_none=True)
        theirs: Any = {"name": self._name, "description": description}
        return Tool(call, parameters={"type": "object", "properties": {}, **schema}, **theirs | ours)

    def _without_user(self, schema: dict[str, Any]) -> dict[str, Any]:
        if not (user := self._config.user_argument):
            return schema
        properties = dict(schema.get("properties", {}))
        if properties.pop(user, None) is None:
            raise ConfigError(f"It has no argument {user!r}. {suggest(user, properties)}")
        required = [name for name in schema.get("required", ()) if name != user]
        return schema | {"properties": properties, "required": required}

    async def _call(self, arguments: dict[str, Any]) -> Any:
        """A ToolError says that nothing happened. Any other error makes a write's outcome unknown."""
        if self._unusable:
            raise ToolError(f"{self.tool.name} was not run. {self._unusable}")
        caller, write = context(), not self.tool.read_only
        if write and caller.scratch:
            raise ToolError(f"{self.tool.name} was not run: this is a trial, and its server is the live one.")
        if self._config.user_argument:
            arguments[self._config.user_argument] = caller.user

        async def report(progress: float, total: float | None, message: str | None) -> None:
            caller.progress(progress / total if total else 0, message or "")

        try:
            result = await self.server.call(
                self._name,
                arguments,
                write=write,
                retry_timeout=self.tool.timeout
                / 2,  # The deadline itself would make an unsent write unknown.
                progress_callback=report,
                meta={"deskhand/idempotency_key": caller.idempotency_key},
            )
        except NotSent as why:
            log.warning("The MCP server %r is out of reach (%s)", self.server.name, why)
            raise ToolError(f"{self.tool.name} was not run: its server is out of reach. Try later.") from None
        except ConnectionClosedError as error:
            raise ConnectionError(f"Lost the MCP server {self.server.name!r}: {reason(error)}") from None
        except MCPError as error:
            if error.code in _REFUSED_UNRUN:
                raise ToolError(error.message) from None
            # Not for `atomic` to excuse: a proxy's 502, or a reply that cannot be read, comes this way too.
            raise (RuntimeError if write else ToolError)(error.message) from None
        if result.is_error:
            # Servers report a crash halfway through in the same way as a refusal.
            raise (RuntimeError if write and not self._config.atomic else ToolError)(
                "\n".join(_texts(result))
            )
        return _value(result)


def start(remotes: Iterable[Remote], on_described: Callable[[], None]) -> None:
    """Connect to their servers side by side. One that is down or slow is not waited for beyond a limit."""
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
            log.warning("%s Its tools are left out until it does.", server.fault)


def _require_own_references(schema: dict[str, Any]) -> None:
    """The validator would fetch any other, from an address of the server's choosing."""
    resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(schema))
    parts: list[Any] = [schema]
    for part in parts:
        if isinstance(part, list):
            parts += part
        elif isinstance(part, dict):
            parts += part.values()
            for target in (part.get("$ref"), part.get("$dynamicRef")):
                try:
                    if isinstance(target, str):
                        resolver.lookup(target)
                except (Unresolvable, ValueError):
                    raise ConfigError(f"Its schema refers to {target!r}, which it does not hold.") from None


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
    """As data where it is data, so that masking sees the names of its fields."""
    value = result.structured_content
    if value is None:
        texts = _texts(result)
        # A list comes as a block for each item.
        items = list(map(_parsed, texts))
        value = items[0] if len(items) == 1 else _parsed("\n".join(texts)) if items == texts else items
    # To the call path a field named `error` means that nothing happened, and the server has not said that.
    return {"result": value} if isinstance(value, dict) and value.get("error") else value
