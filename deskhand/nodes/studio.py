"""The run behind a thread in Studio, where no worker brings one and any step may be edited and forked."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from pydantic import Field

from deskhand.codec import digest
from deskhand.nodes.dry_run import DryRun, DryRunOptions, from_record
from deskhand.nodes.history import this_job
from deskhand.nodes.placeholders import KnownVault, invented
from deskhand.toolcalls.ledger import Decision, JobRequest
from deskhand.toolcalls.tool import Tool

DECISIONS = "decisions"
"""Where a model's message holds the answers to its approvals, so that they are checkpointed and fork with it."""


@dataclass
class Caller:
    """Studio's settings. A worker takes the user and roles from the job."""

    user: Annotated[str, Field(description="Who asks. Empty means ada, or the copied job's user.")] = ""
    roles: Annotated[
        list[str], Field(description="Empty means customer and analyst, or the copied job's roles.")
    ] = field(default_factory=list)
    model: Annotated[str, Field(description="For every agent. Empty means each agent's own.")] = ""


@dataclass
class Stage:
    """What `deskhand studio` may set before the server starts."""

    request: JobRequest = field(
        default_factory=lambda: JobRequest("", "", "ada", frozenset({"customer", "analyst"}), "")
    )
    staging: DryRunOptions = field(default_factory=DryRunOptions)
    recorded: list[dict[str, Any]] = field(default_factory=list)
    """The arguments of a copied job's calls, which may hold placeholders that no message does."""
    _vaults: dict[tuple[str, str], KnownVault] = field(default_factory=dict)
    _branches: dict[str, DryRun] = field(default_factory=dict)

    def run_for(self, thread: str, caller: Caller, messages: Sequence[AnyMessage]) -> DryRun:
        """Each turn of the model and each decision has its own copy of the ledger so far.

        So a fork that changes one of them starts from what came before it, and one that changes nothing finds
        its calls already made.
        """
        this_job(messages)
        Tool.guarded = True
        user, roles = caller.user or self.request.user, frozenset(caller.roles or self.request.roles)
        vault = self._vaults.setdefault((user, thread), KnownVault(user))
        vault.learn(invented([self.recorded, [each.content for each in messages]]))
        staging = replace(self.staging, model=caller.model or self.staging.model)
        if user != self.request.user:  # The record would show one customer's order to another.
            staging = replace(staging, answers=from_record(()))
        run = DryRun(replace(self.request, user=user, roles=roles, thread=thread), vault, staging)
        key = digest(thread, user, sorted(roles))
        for turn in _turns(messages, vault):
            key = digest(key, turn)
            if key not in self._branches:
                self._branches[key] = self._branch(run, turn)
            run = self._branches[key]
        run.staging = staging
        return run

    def _branch(self, run: DryRun, turn: dict[str, Any]) -> DryRun:
        branch = DryRun(run.request, run.vault, run.staging)
        branch.state = run.state
        if "text" in turn:
            agent = self.request.agent if turn["job_id"] == self.request.job_id else None
            branch.request = replace(run.request, agent=agent, **turn)
        else:
            branch.entries, branch.steps = copy.deepcopy(run.entries), list(run.steps)
            branch.decisions = run.decisions | {id: Decision(**each) for id, each in turn.get(DECISIONS, ())}
        return branch


stage = Stage()


def _turns(messages: Sequence[AnyMessage], vault: KnownVault) -> Iterator[dict[str, Any]]:
    for message in messages:
        if isinstance(message, HumanMessage):
            # The router masks the message, and the job must stay the same one.
            yield {"job_id": str(message.id).replace("-", ""), "text": vault.hide(str(message.text))}
        elif isinstance(message, AIMessage) and message.tool_calls:
            yield {"calls": [(call["id"], call["name"], call["args"]) for call in message.tool_calls]}
            yield from ({DECISIONS: [each]} for each in message.additional_kwargs.get(DECISIONS, ()))
