"""The steps of the graph. A project's `graphs/` wires them together."""

from deskhand.nodes.agent import agent_node
from deskhand.nodes.approval import approval_node
from deskhand.nodes.edits import follow_edits
from deskhand.nodes.hand_off import hand_off_node
from deskhand.nodes.router import router_node
from deskhand.nodes.state import Caller, Chat, State
from deskhand.nodes.tools import tools_node

__all__ = [
    "Caller",
    "Chat",
    "State",
    "agent_node",
    "approval_node",
    "follow_edits",
    "hand_off_node",
    "router_node",
    "tools_node",
]
