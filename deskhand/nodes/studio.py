"""The run behind a thread in Studio, where no worker brings one and any step may be edited and forked."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.runtime import get_runtime
from langgraph.types import interrupt
from pydantic import Field

from deskhand.codec import digest
from deskhand.engine import langgraph_internals
from deskhand.errors import InvalidInput
from deskhand.language import language_of, plain_answer
from deskhand.nodes.dry_run import DryRun, DryRunOptions, from_record
from deskhand.nodes.placeholders import KnownVault, invented
from deskhand.toolcalls.ledger import Decision, Entry, JobRequest
from deskhand.toolcalls.loops import shared_loop
from deskhand.toolcalls.node_calls import NodeAttempt, NodeCalls
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.tool import Tool

DECISIONS = "decisions"
"""Where a model's message holds the answers to its approvals, so that they are checkpointed and fork with it."""


@dataclass
class Caller:
    """The desk's `runtime.context`. On a worker it has the job's user and roles; in Studio it is the settings."""

    user: Annotated[str, Field(description="Who asks. Empty means ada, or the copied job's user.")] = ""
    roles: Annotated[
        list[str], Field(description="Empty means customer and analyst, or the copied job's roles.")
    ] = field(default_factory=list)
    model: Annotated[str, Field(description="For every agent. Empty means each agent's own.")] = ""


class StudioRun(DryRun):
    """A dry run whose approvals are asked with `interrupt()`."""


class _StudioNode(NodeAttempt):
    def ask_approver(self, entry: Entry) -> Decision:
        return ask_in_studio(self.run, [entry])


def ask_in_studio(run: Run, undecided: Sequence[Entry]) -> Decision:
    """The answer is true or "yes", or {"arguments": …} to edit; anything else rejects the first call."""
    shown = [
        {"id": each.id, "tool": each.name, "approver": each.approver, "summary": each.summary}
        for each in undecided
    ]
    answer = interrupt({"approvals": shown})
    edits = answer.get("arguments") if isinstance(answer, dict) else None
    agreed = answer is True or isinstance(edits, dict) or (isinstance(answer, str) and plain_answer(answer))
    return Decision("approved" if agreed else "rejected", "studio", run.vault.hide(edits))


@dataclass
class Session:
    """All that one Studio server remembers. `deskhand studio` may set its first three fields before it starts."""

    request: JobRequest = field(
        default_factory=lambda: JobRequest("", "", "ada", frozenset({"customer", "analyst"}), "")
    )
    options: DryRunOptions = field(default_factory=DryRunOptions)
    recorded: list[dict[str, Any]] = field(default_factory=list)
    """The arguments of a copied job's calls, which may hold placeholders that no message does."""
    _vault: KnownVault = field(default_factory=lambda: KnownVault("studio"))
    _branches: dict[str, StudioRun] = field(default_factory=dict)
    _nodes: dict[str, tuple[object, NodeAttempt]] = field(default_factory=dict)

    def masked(self, messages: Any) -> Any:
        return [
            each.model_copy(update={"content": self._vault.hide(each.content)})
            if each.type == "human"
            else each
            for each in messages
        ]

    def run_for(self, config: RunnableConfig, messages: Sequence[AnyMessage]) -> StudioRun:
        """Return the run for one of the desk's nodes.

        Each turn of the model and each decision has its own copy of the ledger so far. So a fork that changes one of
        them starts from what came before it, and one that changes nothing finds its calls already made.
        """
        if not any(each.type == "human" for each in messages):
            raise InvalidInput("There is no message from the user; send one.")
        self._vault.learn(invented([self.recorded, [each.content for each in messages]]))
        run = first = self._new_run(config)
        key = digest(run.request.thread, run.request.user, sorted(run.request.roles))
        for turn in _turns(messages):
            key = digest(key, turn)
            if key not in self._branches:
                self._branches[key] = self._branch(run, turn)
            run = self._branches[key]
        run.options = first.options
        return run

    def node_for(self, config: RunnableConfig, execution: object) -> NodeAttempt:
        """Return the attempt for any other node. Its task keeps one ledger, however often it runs."""
        path = langgraph_internals.task_path(config["metadata"])
        known, node = self._nodes.get(path, (None, None))
        if node is None or known is not execution:
            run = node.run if node else self._new_run(config)
            run.loop, run.stop = shared_loop("studio"), None
            node = _StudioNode(NodeCalls(run), config["metadata"]["langgraph_node"], path)
            self._nodes[path] = execution, node
        return node

    def _new_run(self, config: RunnableConfig) -> StudioRun:
        Tool.guarded = True
        given = get_runtime().context
        caller = given if isinstance(given, Caller) else Caller()
        user = caller.user or self.request.user
        roles = frozenset(caller.roles or self.request.roles.union(config["metadata"].get("roles", ())))
        options = replace(self.options, model=caller.model or self.options.model)
        if user != self.request.user:  # The record would show one customer's order to another.
            options = replace(options, answers=from_record(()))
        thread = str(config["configurable"].get("thread_id", "scratch"))
        return StudioRun(replace(self.request, user=user, roles=roles, thread=thread), self._vault, options)

    def _branch(self, run: StudioRun, turn: dict[str, Any]) -> StudioRun:
        branch = StudioRun(run.request, run.vault, run.options)
        branch.state, branch.memory = run.state, dict(run.memory)
        if "text" in turn:
            agent = self.request.agent if turn["job_id"] == self.request.job_id else None
            branch.request = replace(run.request, agent=agent, **turn)
            branch.remember(language=language_of([turn["text"]], run.language))
        else:
            branch.load(copy.deepcopy(run.entries).values())
            branch.steps = list(run.steps)
            branch.decisions = run.decisions | {id: Decision(**each) for id, each in turn.get(DECISIONS, ())}
        return branch


session = Session()


def studio_node() -> NodeAttempt | None:
    """Return the node that is running, if LangGraph's own server runs it."""
    config = get_config()
    runtime = (
        get_runtime()
        if "configurable" in config and langgraph_internals.task_path(config["metadata"])
        else None
    )
    if runtime is None or runtime.server_info is None:
        return None
    return session.node_for(config, runtime.execution_info)


def _turns(messages: Sequence[AnyMessage]) -> Iterator[dict[str, Any]]:
    for message in messages:
        if isinstance(message, HumanMessage):
            yield {"job_id": str(message.id).replace("-", ""), "text": str(message.text)}
        elif isinstance(message, AIMessage) and message.tool_calls:
            yield {
                "calls": [(message.id, call["id"], call["name"], call["args"]) for call in message.tool_calls]
            }
            yield from ({DECISIONS: [each]} for each in message.additional_kwargs.get(DECISIONS, ()))
