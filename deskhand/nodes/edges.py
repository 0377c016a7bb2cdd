"""The desk's conditional edges. Each reads only the state, so it also follows a step that was edited in Studio."""

from langchain_core.messages import AIMessage

from deskhand.engine.graphs.cooperative import CooperativeEdge
from deskhand.nodes.history import outcomes_at
from deskhand.nodes.state import State


@CooperativeEdge
def after_router(state: State) -> str:
    """Return an agent's name, "no agent" or "needs a person". An outcome goes to the agent that waits for it."""
    if note := outcomes_at(state["messages"]):
        return "needs a person" if note.additional_kwargs["hand_off"] else note.name or "no agent"
    return state.get("agent") or "no agent"


@CooperativeEdge
def after_agent(state: State) -> str:
    """Return "calls tools", "has answered", or "needs a person" if its model could not be reached."""
    if state.get("hand_off"):
        return "needs a person"
    return "calls tools" if _has_open_calls(state) else "has answered"


@CooperativeEdge
def after_tools(state: State) -> str:
    """Return "needs approval", "needs a person", the name of the agent that goes on, or "no agent"."""
    if _has_open_calls(state):
        return "needs approval"
    if state.get("hand_off"):
        return "needs a person"
    return state.get("agent") or "no agent"


def _has_open_calls(state: State) -> bool:
    last = state["messages"][-1]
    return isinstance(last, AIMessage) and bool(last.tool_calls)
