"""Deskhand: write a typed function, and it becomes a tool that an agent can be trusted with."""

from importlib import import_module
from typing import TYPE_CHECKING

from deskhand.errors import (
    Busy,
    ConfigError,
    Conflict,
    DeskhandError,
    Forbidden,
    HandOff,
    InvalidInput,
    NotFound,
    ToolError,
    TryLater,
    Unauthorized,
    Unavailable,
    WaitTimeout,
)

if TYPE_CHECKING:
    from deskhand.agent import Agent
    from deskhand.client import AsyncBatch, AsyncClient, AsyncJob, Batch, Client, Job
    from deskhand.llm.chat_model import ChatModel
    from deskhand.results import Event, Result
    from deskhand.toolcalls.context import acting_as, context
    from deskhand.toolcalls.tool import Approval, Pending, Tool, tool

__all__ = [
    "Agent",
    "Approval",
    "AsyncBatch",
    "AsyncClient",
    "AsyncJob",
    "Batch",
    "Busy",
    "ChatModel",
    "Client",
    "ConfigError",
    "Conflict",
    "DeskhandError",
    "Event",
    "Forbidden",
    "HandOff",
    "InvalidInput",
    "Job",
    "NotFound",
    "Pending",
    "Result",
    "Tool",
    "ToolError",
    "TryLater",
    "Unauthorized",
    "Unavailable",
    "WaitTimeout",
    "acting_as",
    "context",
    "tool",
]

# Loaded on first use, so that a program which only submits jobs pays for nothing else.
_LAZY = {
    "agent": ("Agent",),
    "client": ("AsyncBatch", "AsyncClient", "AsyncJob", "Batch", "Client", "Job"),
    "llm.chat_model": ("ChatModel",),
    "results": ("Event", "Result"),
    "toolcalls.context": ("acting_as", "context"),
    "toolcalls.tool": ("Approval", "Pending", "Tool", "tool"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"deskhand.{module}"), name)
        raise AttributeError(f"module 'deskhand' has no attribute {name!r}")
