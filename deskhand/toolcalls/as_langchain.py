"""A Deskhand tool as a LangChain tool, for `ToolNode` and `create_agent`. Its caller is a model."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp
from pydantic import SkipValidation

from deskhand.codec import dumps, wire_name, wire_schema
from deskhand.errors import DeskhandError, HandOff, ToolError
from deskhand.privacy import mask_json
from deskhand.toolcalls.context import running_node
from deskhand.toolcalls.serializing import result_for_model
from deskhand.toolcalls.tool import AnyTool

log = logging.getLogger("deskhand.tools")


class GuardedTool(BaseTool):
    """The model reads a masked result or a `ToolError`'s message, and never an exception's."""

    tool: SkipValidation[Any]

    @classmethod
    def of(cls, tool: AnyTool) -> "GuardedTool":
        return cls(
            tool=tool,
            name=wire_name(tool.name),
            description=tool.description,
            args_schema=wire_schema(tool.parameters),
            handle_tool_error=True,
        )

    def _run(self, /, **arguments: Any) -> str:
        arguments = self.tool.as_meant(arguments)
        with self._errors_for_model():
            if node := running_node():
                return self._shown(node.call(self.tool, arguments, from_model=True))
            value = self.tool(**self.tool.signature.validate(arguments))
            return self._shown(asyncio.run(value) if self.tool.is_async else value)

    async def _arun(self, /, **arguments: Any) -> str:
        node = running_node()
        if not (node or self.tool.is_async):
            return await asyncio.to_thread(self._run, **arguments)
        arguments = self.tool.as_meant(arguments)
        with self._errors_for_model():
            if node:
                return self._shown(await node.call_async(self.tool, arguments, from_model=True))
            return self._shown(await self.tool(**self.tool.signature.validate(arguments)))

    def _shown(self, value: Any) -> str:
        plain = result_for_model(self.tool.name, value, is_write=not self.tool.read_only)
        masked = _redact(plain, self.tool.unmasked)
        return masked if isinstance(masked, str) and masked else dumps(masked)

    @contextmanager
    def _errors_for_model(self) -> Iterator[None]:
        try:
            yield
        except ToolError as refusal:
            raise ToolException(_redact(str(refusal))) from None
        except (GraphBubbleUp, HandOff):
            raise
        except Exception as error:
            if not running_node():  # In a job the call path has logged it.
                if isinstance(error, DeskhandError):
                    raise
                log.exception("%s failed", self.tool.name)
            raise ToolException(f"{self.tool.name} failed.") from None


def _redact(value: Any, unmasked: frozenset[str] = frozenset()) -> Any:
    node = running_node()
    return node.run.vault.redact(value, unmasked) if node else mask_json(value, unmasked=unmasked)
