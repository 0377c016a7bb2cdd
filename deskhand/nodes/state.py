"""The desk's state, and how one of its nodes finds the job that it works for."""

from collections.abc import Awaitable, Callable
from operator import attrgetter
from typing import Annotated, Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import add_messages
from typing_extensions import TypedDict  # Before Python 3.12, pydantic makes no schema of typing's.

from deskhand.engine.graphs.cooperative import cooperative, cooperative_node, current_run
from deskhand.nodes.studio import session
from deskhand.toolcalls.run import Run

Update = dict[str, Any]
_id_of = attrgetter("id")
_PLAIN = (HumanMessage, AIMessage, ToolMessage)


@cooperative
def add_to_thread(known: Any, new: Any) -> Any:
    """LangGraph's `add_messages`, with a short cut for appending, which is nearly all that the desk does."""
    if current_run.get() is None:  # Under Studio, no client has masked what the user typed.
        return add_messages(known, session.masked(add_messages([], new)) if _is_typed(new) else new)
    if type(new) is list and all(type(each) in _PLAIN for each in new):
        ids = [each.id for each in new if each.id]
        if len(set(ids)) == len(ids) and set(ids).isdisjoint(map(_id_of, known)):
            for each in new:
                each.id = each.id or str(uuid4())
            return known + new
    return add_messages(known, new)


def _is_typed(new: Any) -> bool:
    return not any(
        getattr(each, "type", None) == "remove" for each in (new if isinstance(new, list) else [new])
    )


class Chat(TypedDict):
    messages: Annotated[list[AnyMessage], add_to_thread]


class State(Chat, total=False):
    agent: str | None
    """Who has the thread."""
    hand_off: str | None
    """Why a person is needed, on the way to the node `hand_off`."""


def desk_node(function: Callable[[State, Run], Awaitable[Update]], *, only_calls_tools: bool = False) -> Any:
    """Make a node of a function that takes the state and the job's run."""

    async def node(state: State, config: RunnableConfig) -> Update:
        return await function(state, current_run.get() or session.run_for(config, state["messages"]))

    return cooperative_node(node, only_calls_tools=only_calls_tools)
