"""A recorded job again, on today's prompts, tools and model, and where the two first differ."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Literal

from deskhand.codec import dumps
from deskhand.devtools.dry_run import DryThread, Played, Unattended
from deskhand.devtools.recorded import Recorded
from deskhand.devtools.tracing import flattened
from deskhand.engine.graphs.graph import Graph
from deskhand.llm.offline.gateway import without_footer
from deskhand.nodes.dry_run import DryRunOptions, from_record
from deskhand.nodes.placeholders import KnownVault, invented
from deskhand.project import Project
from deskhand.results import Message, Step
from deskhand.toolcalls.serializing import fingerprint

Layer = Literal["model", "route", "tool", "arguments", "function", "answer"]


@dataclass(frozen=True)
class Difference:
    layer: Layer
    then: str
    now: str


@dataclass(frozen=True)
class _Move:
    layer: Layer
    mark: Any
    shown: str


async def replay(
    project: Project, graph: Graph, recorded: Recorded, *, model: str | None = None, fresh: bool = False
) -> Played:
    """A read that the record lacks runs for real, as every read does if `fresh`."""
    job = recorded.job
    request = replace(job.request, roles=project.expand(job.request.roles))
    vault = KnownVault(request.user)
    vault.learn(invented(request.text) | recorded.vault.known_values())
    record = [each for each in recorded.calls() if each.write or not fresh]
    options, thread = DryRunOptions(from_record(record), model, recorded.sent), DryThread(graph)
    thread.restore(recorded.checkpoints)
    thread.memory["language"] = job.row.get("language", "")
    answers = (
        job.row.get(f"resume:{step['data']['id']}") for step in job.steps() if step["kind"] == "interrupt"
    )
    try:
        run = Unattended(request, vault, options, live_reads=True, decided=job.decisions)
        played = await thread.play(run, json.loads(job.row.get("input", "null")), _missed(recorded))
        while played.interrupts and (answer := next(answers, None)):
            played = await thread.resume(played, json.loads(answer))
        return played
    finally:
        await options.models.close()


def _missed(recorded: Recorded) -> list[Message]:
    """Return what the job was told besides its own message: what was said while a person held the thread."""
    state = recorded.checkpoints[-1].checkpoint["channel_values"] if recorded.checkpoints else {}
    known = {getattr(each, "id", None) for each in state.get("messages") or ()}
    return [
        Message("user" if each.type == "human" else "assistant", str(each.text), str(each.id))
        for each in recorded.before
        if each.id not in known
    ]


def first_difference(then: Sequence[Step], now: Sequence[Step]) -> Difference | None:
    """A job that has not ended is compared as far as it has come."""
    for old, new in zip_longest(_moves(then), _moves(now)):
        if old is None or new is None:
            break
        if (old.layer, old.mark) != (new.layer, new.mark):
            layers = {old.layer, new.layer}
            layer: Layer = "model" if "model" in layers else "route" if "route" in layers else "tool"
            return Difference(old.layer if len(layers) == 1 else layer, old.shown, new.shown)
    return None


def _moves(steps: Sequence[Step]) -> Iterator[_Move]:
    agent = None
    for step in flattened(steps):
        data = step.data
        acting = step.name if step.kind == "route" else data.get("agent", agent)
        if acting != agent:
            agent = acting
            yield _Move("route", agent, f"the agent {agent}")
        if step.kind == "call" and data["status"] != "put_off":
            asked = data.get("asked") or data["arguments"]
            call = f"{step.name} {dumps(asked)}"
            yield _Move("tool", step.name, call)
            yield _Move("arguments", fingerprint("", asked), call)
            if data["status"] not in ("ok", "error", "rejected", "expired", "unknown"):
                return
            outcome = data["error"] or dumps(data["result"])
            ending = (data["status"], None if data["status"] == "unknown" else outcome)
            yield _Move("function", ending, f"{step.name}: {data['status']}, {outcome}")
        elif step.kind == "interrupt":
            yield _Move("answer", data["value"], f"needs input: {dumps(data['value'])}")
        elif step.kind == "answer":
            said = data["error"] or without_footer(data["text"] or "")
            # A dry run opens no ticket, and a hand-off's sentence holds the ticket's number.
            mark = (step.name, None if step.name == "handed_off" else said)
            yield _Move("model" if step.name == "failed" else "answer", mark, f"{step.name}: {said}")
