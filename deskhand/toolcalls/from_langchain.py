"""A LangChain tool as a function and a JSON Schema, from which a Deskhand tool is made."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from deskhand.codec import dumps
from deskhand.errors import DeclarationError, ToolError
from deskhand.toolcalls.callables import unwrap
from deskhand.toolcalls.problems import problems_in, summarize


@dataclass(frozen=True)
class Adapted:
    name: str
    description: str
    func: Callable[..., Any]
    parameters: dict[str, Any]
    source: Callable[..., Any]
    """The author's own function, to check for injection."""
    bound: dict[str, Any]
    """What `partial` has fixed in that function."""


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

    sync, coroutine = getattr(tool, "func", tool._run), getattr(tool, "coroutine", None)
    source = sync or coroutine or tool._run
    bound = unwrap(source).bound

    def prepared(arguments: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Validate before the call, where a refusal still means that nothing happened, and only then."""
        if not checks:
            return tool, arguments
        # With a dict for its schema LangChain validates nothing. The tool itself still runs, and keeps its state.
        unchecked = tool.model_copy(update={"args_schema": {}, "_run": tool._run, "_arun": tool._arun})
        return unchecked, _keywords(tool.name, model, arguments, bound)

    def call(**arguments: Any) -> Any:
        runnable, keywords = prepared(arguments)
        with _as_tool_errors():
            return runnable.invoke(keywords)

    async def call_async(**arguments: Any) -> Any:
        runnable, keywords = prepared(arguments)
        with _as_tool_errors():
            return await runnable.ainvoke(keywords)

    schema = {"type": "object"} | parameters
    return Adapted(tool.name, tool.description, call if sync else call_async, schema, source, bound)


def _keywords(
    tool: str, model: type[BaseModel], arguments: dict[str, Any], bound: dict[str, Any]
) -> dict[str, Any]:
    """Return what the function is called with, having run each of the model's validators once."""
    given = {name: bound[name] for name in bound.keys() & model.model_fields.keys()} | arguments
    try:
        text = dumps(given)
    except (TypeError, ValueError):  # Python values, from the project's own code.
        text = None
    try:  # A strict model takes an ISO date only from JSON.
        checked = model.model_validate_json(text) if text else model.model_validate(given)
    except ValidationError as error:
        raise ToolError(f"Bad arguments for {tool}: {summarize(problems_in(error))}.") from None
    # LangChain makes fields of a function's `*args` and `**kwargs`.
    left_out = bound.keys() | ({"args", "kwargs"} - checked.model_fields_set)
    return {name: value for name, value in checked if name not in left_out}


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    from langchain_core.tools import ToolException

    try:
        yield
    except ToolException as refusal:
        raise ToolError(str(refusal)) from None
