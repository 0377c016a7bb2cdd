"""The graph's state, and how a node finds the job that it works for."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Any, Protocol, TypedDict

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, add_messages
from langgraph.runtime import get_runtime
from langgraph.types import Command

from deskhand.ledger import Request
from deskhand.nodes.history import this_job
from deskhand.nodes.sentences import labelled
from deskhand.store.vault import Vault, new_key
from deskhand.tooling.run import Run

RUN = "__deskhand_run"
"""Where in `config["configurable"]` a worker puts its run."""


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


@dataclass
class Caller:
    """Who is asking, under Studio. A worker takes this from the job."""

    user: str = "ada"
    roles: list[str] = field(default_factory=lambda: ["customer", "analyst"])


class Node(Protocol):
    async def __call__(self, state: State, config: RunnableConfig) -> Command[Any]: ...


def run_of(state: State, config: RunnableConfig) -> Run:
    if run := config["configurable"].get(RUN):
        return run  # type: ignore[no-any-return]
    caller, asked = get_runtime(Caller).context or Caller(), this_job(state["messages"])[0]
    thread = str(config["configurable"].get("thread_id", "scratch"))
    # The router masks the message, and the job must stay the same one.
    text = _scratch_vault(caller.user, thread).hide(str(asked.text))
    return _scratch_run(str(asked.id).replace("-", ""), text, caller.user, frozenset(caller.roles), thread)


@lru_cache(maxsize=1000)
def _scratch_run(job_id: str, text: str, user: str, roles: frozenset[str], thread: str) -> Run:
    return Run(Request(job_id, text, user, roles, thread), _scratch_vault(user, thread))


@lru_cache(maxsize=1000)
def _scratch_vault(user: str, thread: str) -> Vault:
    return Vault(user, new_key().encode())


def end(run: Run, status: str, said: AIMessage | str, *, offline: bool = False) -> Command[Any]:
    """End the job. Every ending adds a message, so that the next turn never takes this request for open."""
    message = AIMessage(said) if isinstance(said, str) else said
    if offline:
        message.content = labelled(message.text, run.request.text)
    return Command(goto=END, update={"messages": [message], "status": status})
