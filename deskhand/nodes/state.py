"""The graph's state, and how a node finds the job that it works for."""

from typing import Annotated, Any, Protocol

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, add_messages
from langgraph.runtime import get_runtime
from langgraph.types import Command
from typing_extensions import TypedDict  # Before Python 3.12, pydantic makes no schema of typing's.

from deskhand.nodes.sentences import labelled
from deskhand.nodes.studio import Caller as Caller
from deskhand.nodes.studio import stage
from deskhand.toolcalls.run import Run

RUN = "__deskhand_run"
"""Where in `config["configurable"]` a worker puts its run."""
MAX_STEPS = 100_000
"""The graph's recursion limit. It is far off: `max_calls` ends a loop first, and with a hand-off."""


class Chat(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class State(Chat, total=False):
    job: str
    agent: str
    offline: bool
    """Whether the offline model is answering."""
    asides: int
    """How many of the messages from while a person held the thread are among `messages`."""
    hand_off: str | None
    """Why a person is needed."""
    status: str | None
    """How the job ended. Its answer, or its error, is the last message."""


class Node(Protocol):
    async def __call__(self, state: State, config: RunnableConfig) -> Command[Any]: ...


def run_of(state: State, config: RunnableConfig) -> Run:
    if run := config["configurable"].get(RUN):
        return run  # type: ignore[no-any-return]
    thread = str(config["configurable"].get("thread_id", "scratch"))
    return stage.run_for(thread, get_runtime(Caller).context or Caller(), state["messages"])


def end(run: Run, status: str, said: AIMessage | str, *, offline: bool = False) -> Command[Any]:
    """End the job. Every ending adds a message, so that the next turn never takes this request for open."""
    message = AIMessage(said) if isinstance(said, str) else said
    if offline:
        message.content = labelled(message.text, run.request.text)
    return Command(goto=END, update={"messages": [message], "status": status})
