"""Where the graph goes after a step has been edited in Studio.

A node names its own next step, but an edit replaces the node's work without running it, so a fork would end there.
"""

import sys
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, StateGraph

from deskhand.nodes.state import State


def follow_edits(graph: StateGraph[Any, Any, Any, Any]) -> None:
    """Only in Studio's server: a worker would pay for these edges at every step."""
    if "langgraph_api" in sys.modules:
        for name, node in graph.nodes.items():
            if node.ends:
                graph.add_conditional_edges(name, _after_edit(node.ends), list(node.ends))
                graph.nodes[name] = replace(node, ends=())  # Edges that are declared twice cannot be drawn.


def _after_edit(ends: Collection[str]) -> Callable[..., list[str]]:
    def after_edit(state: State, config: RunnableConfig) -> list[str]:
        if "langgraph_node" in config.get("metadata", {}):  # The node has really run.
            return []
        last = state["messages"][-1]
        if isinstance(last, AIMessage):
            wanted = ["tools", "approval"] if last.tool_calls else [END]
        else:
            wanted = ["hand_off" if state.get("hand_off") else state.get("agent", ""), "router"]
        return [name for name in wanted if name in ends][:1]

    return after_edit
