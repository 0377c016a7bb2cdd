"""LangGraph's objects as the JSON that its SDKs expect."""

from typing import Any

from langgraph.types import Send
from pydantic import BaseModel

from deskhand.toolcalls.serializing import json_bytes

_OF_A_CHECKPOINT = ("thread_id", "checkpoint_ns", "checkpoint_id", "checkpoint_map")


def wire_json(value: Any) -> bytes:
    return json_bytes(value, convert=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseException):
        return {"error": type(value).__name__, "message": str(value)}
    if isinstance(value, Send):
        return {"node": value.node, "input": value.arg}
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    return NotImplemented


def checkpoint_in(config: Any) -> dict[str, Any] | None:
    """Return the checkpoint that a config names."""
    if not config:
        return None
    return {name: value for name, value in config["configurable"].items() if name in _OF_A_CHECKPOINT}
