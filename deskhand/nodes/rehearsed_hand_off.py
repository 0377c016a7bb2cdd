"""A hand-off in a rehearsal opens no ticket: a project's `open_ticket` may write to its own helpdesk."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from deskhand.nodes.hand_off import hand_off_node
from deskhand.nodes.rehearsal import Rehearsal
from deskhand.nodes.state import Node, State, run_of


def _no_ticket(summary: str) -> str:
    return "(not opened in a rehearsal)"


rehearsed_hand_off = hand_off_node(_no_ticket)


def unless_rehearsed(live: Node) -> Node:
    async def hand_off(state: State, config: RunnableConfig) -> Command[Any]:
        node = rehearsed_hand_off if isinstance(run_of(state, config), Rehearsal) else live
        return await node(state, config)

    return hand_off
