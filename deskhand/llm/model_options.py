"""What an agent says about its model."""

from typing import Any, Literal, Protocol


class ModelOptions(Protocol):
    model: Any
    """A model's name, a LangChain chat model, or None for the configured one."""
    temperature: float | None
    max_tokens: int | None
    stop: str | list[str] | None
    extra_body: dict[str, Any] | None
    parallel_tool_calls: bool | None
    tool_format: Literal["native", "text"]


SAMPLING = ("temperature", "max_tokens", "stop")


def sampling_of(options: Any) -> dict[str, Any]:
    return {name: value for name in SAMPLING if (value := getattr(options, name)) is not None}


def name_of(model: Any) -> str:
    """Return the name of a LangChain chat model. A name, as it is, comes back unchanged."""
    names = (
        model,
        *(getattr(model, key, None) for key in ("model_name", "model", "model_id", "deployment_name")),
    )
    return next((name for name in names if name and isinstance(name, str)), type(model).__name__)
