"""The desk's nodes and edges. A project's `graphs/desk.py` wires them together."""

from typing import TYPE_CHECKING

from deskhand.errors import ConfigError
from deskhand.nodes.agent import make_agent
from deskhand.nodes.approval import approval
from deskhand.nodes.edges import after_agent, after_router, after_tools
from deskhand.nodes.hand_off import make_hand_off
from deskhand.nodes.router import make_router
from deskhand.nodes.state import Chat, State
from deskhand.nodes.studio import Caller
from deskhand.nodes.tools import make_tools

__all__ = [
    "Caller",
    "Chat",
    "State",
    "after_agent",
    "after_router",
    "after_tools",
    "approval",
    "make_agent",
    "make_hand_off",
    "make_router",
    "make_tools",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # A file that names it has no edges, since that node chose its own next step.
        if name == "router_node":
            raise ConfigError(
                "This file was written for Deskhand 0.1. Run `deskhand init NEW_FOLDER`, and copy its "
                "graphs/desk.py over this one."
            )
        raise AttributeError(f"module 'deskhand.nodes' has no attribute {name!r}")
