"""A LangChain tool as a function and a JSON Schema, from which a Deskhand tool is made."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from deskhand.errors import DeclarationError, ToolError
from deskhand.toolcalls.problems import validate_as_json


@dataclass(frozen=True)
class Adapted:
    name: str
    description: str
    func: Callable[..., Any]
    parameters: dict[str, Any]
    source: Callable[..., Any]
    """The author's own function, to check for injection."""


def is_langchain_tool(value: object) -> bool:
    """By its class's name, so that a project with none need not import LangChain's tools."""
    return any(
        kind.__name__ == "BaseTool" and kind.__module__.startswith("langchain_core.")
        for kind in type(value).__mro__
    )


def adapt(tool: Any) -> Adapted:
    from langchain_core.utils.function_calling import convert_to_openai_tool

    shown, model = tool.tool_call_schema, tool.args_schema
    parameters = shown if isinstance(shown, dict) else convert_to_openai_tool(tool)["function"]["parameters"]
    checks = isinstance(model, type) and issubclass(model, BaseModel)
    if (
        checks
        and not isinstance(shown, dict)
        and (injected := model.model_fields.keys() - shown.model_fields.keys())
    ):
        raise DeclarationError(
            f"The LangChain tool {tool.name!r} takes the injected argument {min(injected)!r}, which only a "
            "`ToolNode` can give. Read `deskhand.context()` instead."
        )

    def checked(arguments: dict[str, Any]) -> dict[str, Any]:
        """Before the call, where a refusal still means that nothing happened."""
        if not checks:
            return arguments
        with suppress(ValidationError):
            model.model_validate(arguments)
            return arguments
        try:  # LangChain validates them again as Python values, where a strict model wants a real date.
            return dict(validate_as_json(model.__pydantic_validator__, arguments))
        except ValidationError as error:
            raise ToolError(f"Bad arguments for {tool.name}: {error.errors()[0]['msg']}.") from None

    def call(**arguments: Any) -> Any:
        with _as_tool_errors():
            return tool.invoke(checked(arguments))

    async def call_async(**arguments: Any) -> Any:
        with _as_tool_errors():
            return await tool.ainvoke(checked(arguments))

    sync, coroutine = getattr(tool, "func", tool._run), getattr(tool, "coroutine", None)
    return Adapted(
        tool.name,
        tool.description,
        call if sync else call_async,
        {"type": "object"} | parameters,
        sync or coroutine or call,
    )


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    from langchain_core.tools import ToolException

    try:
        yield
    except ToolException as refusal:
        raise ToolError(str(refusal)) from None
