"""Running cases side by side, each through the graph and the model gateway."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

from langgraph.graph import END, START, StateGraph

from deskhand import nodes
from deskhand.agent import Agent
from deskhand.codec import digest
from deskhand.devtools.dry_run import DryThread, Unattended
from deskhand.devtools.evals.cases import Case, Expectations, Said
from deskhand.devtools.evals.judging import PlayedTurn, Verdict, is_meant, judge
from deskhand.devtools.tracing import masked, shown
from deskhand.engine.graphs.graph import Graph
from deskhand.errors import ConfigError, InvalidInput, ModelError, suggest
from deskhand.nodes.dry_run import DryRunOptions, Models
from deskhand.nodes.placeholders import KnownVault, invented
from deskhand.project import Project
from deskhand.records.tickets import open_hand_off
from deskhand.results import Message
from deskhand.settings import settings
from deskhand.toolcalls.ledger import DESK_GRAPH, Entry, JobRequest
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.tool import Tool

GIVE_UP_AFTER = 5
"""Failures of the model with no run that got past it. They speak of the settings, and not of the cases."""
_ASSISTANT = "assistant"


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    ms: float
    usage: Counter[str]
    models: set[str]


@dataclass(frozen=True)
class Tried:
    place: str
    case: Case
    trials: list[Trial]

    @property
    def name(self) -> str:
        return shown(masked(self.case.name or self.case.messages[-1].content))

    @property
    def key(self) -> str:
        """The same in a later run, wherever in its file the case then stands and whatever it then expects."""
        case = self.case
        asked = case.model_dump(include={"input", "user", "roles", "to", "functions"})
        asked["conversation"] = [each.model_dump(include={"role", "content"}) for each in case.conversation]
        # Only where they are used, so that a case without them matches a report of any release.
        if case.state:
            asked["state"] = case.state
        if declined := [position for position, said in enumerate(case.messages) if not case.approves(said)]:
            asked["declined"] = declined
        return digest(case.name, masked(asked))[:16]


@dataclass(frozen=True)
class Runner:
    project: Project
    graph: Graph
    model: str | None = None
    live_reads: bool = False

    def check(self, place: str, case: Case) -> None:
        """Refuse a case that no model could pass, before any is paid for."""
        try:
            project = self.project if case.functions is None else _project_of(case)
        except ConfigError as error:
            raise InvalidInput(f"{place}: {error}") from None
        tools = {*project.tools, *(name for agent in project.agents.values() for name in agent.tools)}
        agents = {name for name in (case.to, *(part.agent for part in case.expectations)) if name}
        named = {name for part in case.expectations for name in part.never}
        named |= {each.name for part in case.expectations for each in part.tools or ()}
        for kind, known, names in (("agent", set(project.agents), agents), ("tool", tools, named)):
            for name in sorted(names - known):
                raise InvalidInput(f"{place}: There is no {kind} {name!r}. {suggest(name, known)}")
        allowed = [each.name for each in project.agents_for(project.expand(frozenset(case.roles)))]
        if not allowed or not agents <= set(allowed):
            raise InvalidInput(f"{place}: Its agent is not open to {', '.join(case.roles)}; give it `roles`.")

    async def run(
        self, cases: Sequence[tuple[str, Case]], repeats: int, concurrency: int, on_trial: Callable[[], None]
    ) -> list[Tried]:
        tried = [Tried(place, case, []) for place, case in cases]
        queue, models = (each for _ in range(repeats) for each in tried), Models()
        model_failed: Counter[bool] = Counter()

        async def work() -> None:
            for each in queue:
                trial = await self._trial(each.case, models)
                each.trials.append(trial)
                on_trial()
                model_failed[trial.verdict.failed == "model"] += 1
                if model_failed[True] >= GIVE_UP_AFTER and not model_failed[False]:
                    raise ModelError(f"The first {GIVE_UP_AFTER} runs all failed. {trial.verdict.why}")

        workers = [asyncio.create_task(work()) for _ in range(concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
            await models.close()
        return tried

    async def _trial(self, case: Case, shared: Models) -> Trial:
        if case.functions is None:
            turns = await self._converse(case, self.graph, shared)
        else:
            own = Models()
            try:
                turns = await self._converse(case, _graph_of(_project_of(case)), own)
            finally:
                await own.close()
        steps = [
            step
            for run in dict.fromkeys(turn.played.run for turn in turns)
            for step in run.steps
            if _is_model_call(step)
        ]
        counted = ("requests", "input_tokens", "output_tokens")
        usage = Counter({name: sum(step["data"].get(name, 0) for step in steps) for name in counted})
        last = turns[-1].played
        return Trial(
            judge(case, turns), 1000 * (last.ended - last.run.began), usage, {step["name"] for step in steps}
        )

    async def _converse(self, case: Case, graph: Graph, models: Models) -> list[PlayedTurn]:
        vault = KnownVault(case.user)
        vault.learn(invented(case.model_dump(mode="json")))
        roles = self.project.expand(frozenset(case.roles))
        request = JobRequest("", "", case.user, roles, token_hex(6), case.to, dict(case.data))
        now = datetime.combine(case.today, time(12), settings().timezone).timestamp() if case.today else None
        thread, given, turns = DryThread(graph), list[Message](), list[PlayedTurn]()
        number = 0
        for position, said in enumerate(case.messages):
            text = vault.hide(said.content)
            number += said.role == "user"
            if not case.is_run(position):
                given.append(Message(said.role, text, token_hex(10)))
                continue
            last = turns[-1].played if turns else None
            start = len(last.run.entries) if last and last.interrupts else 0
            options = DryRunOptions(partial(_answer, case, said, start), self.model, now, models=models)
            if last and last.interrupts:
                last.run.options, last.run.approve = options, case.approves(said)
                played = await thread.resume(last, text)
            else:
                job = replace(request, job_id=token_hex(10), text=text)
                run = Unattended(job, vault, options, live_reads=self.live_reads)
                run.state = last.run.state if last else deepcopy(case.state)
                run.approve = case.approves(said)
                played = await thread.play(run, missed=given)
                given = []
            calls = [call for call in played.calls if call.order >= start]
            turns.append(PlayedTurn(number, said, played, calls))
            if played.status == "failed":
                break
        return turns


def _is_model_call(step: dict[str, Any]) -> bool:
    return step["kind"] == "model" or "agent" in step["data"]


def _answer(case: Case, said: Said, start: int, run: Run, call: Entry) -> Entry | None:
    """The turn's answer to a call, or else the case's. The turn's calls are those from `start` on."""
    return _answer_from(said, start, run, call) or _answer_from(case, 0, run, call)


def _answer_from(part: Expectations, start: int, run: Run, call: Entry) -> Entry | None:
    """Where several answers fit, they are given in their order."""
    fitting = [each for each in part.tools or () if each.is_answered and is_meant(each, call, run.vault)]
    if not fitting:
        return None
    earlier = [
        each for each in run.entries.values() if each.parent is None and start <= each.order < call.order
    ]
    given = fitting[min(len(fitting) - 1, sum(is_meant(fitting[0], each, run.vault) for each in earlier))]
    return replace(call, status="error" if given.error else "ok", result=given.result, error=given.error)


def _project_of(case: Case) -> Project:
    """One agent with no prompt of its own. Its tools count as writes, so none runs, and none is a free look-up."""
    tools = [Tool(_never_called, **each.model_dump()) for each in case.functions or ()]
    agent = Agent(_ASSISTANT, "", tools, description="Answers with the case's own functions.")
    return Project(Path(), dict(agent.tools), {agent.name: agent})


def _never_called(**arguments: Any) -> None:
    raise NotImplementedError


def _graph_of(project: Project) -> Graph:
    graph = StateGraph(nodes.State, input_schema=nodes.Chat)
    graph.add_node("router", nodes.make_router(project))
    graph.add_node(_ASSISTANT, nodes.make_agent(project, project.agents[_ASSISTANT]))
    graph.add_node("tools", nodes.make_tools(project))
    graph.add_node("hand_off", nodes.make_hand_off(open_hand_off))
    graph.add_edge(START, "router")
    graph.add_edge("router", _ASSISTANT)
    graph.add_conditional_edges(_ASSISTANT, nodes.after_agent, {"calls tools": "tools", "has answered": END})
    graph.add_conditional_edges(
        "tools", nodes.after_tools, {_ASSISTANT: _ASSISTANT, "needs a person": "hand_off"}
    )
    return Graph(DESK_GRAPH, graph)
