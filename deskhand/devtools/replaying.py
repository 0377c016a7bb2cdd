"""A recorded job again, on today's prompts, tools and model, and where the two first differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Literal

from deskhand.codec import dumps
from deskhand.devtools.dry_run import Played, Unattended, play
from deskhand.devtools.recorded import Recorded
from deskhand.nodes.dry_run import DryRunOptions, from_record
from deskhand.nodes.placeholders import KnownVault, invented
from deskhand.nodes.sentences import unlabelled
from deskhand.project import Project
from deskhand.results import Step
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
    project: Project, graph: Any, recorded: Recorded, *, model: str | None = None, fresh: bool = False
) -> Played:
    """A read that the record lacks runs for real, as every read does if `fresh`."""
    job = recorded.job
    request = replace(job.request, roles=project.expand(job.request.roles))
    vault = KnownVault(request.user)
    vault.learn(invented(request.text) | recorded.values)
    record = [each for each in job.entries.values() if each.write or not fresh]
    staging = DryRunOptions(from_record(record), model, recorded.sent)
    try:
        run = Unattended(request, vault, staging, live_reads=True, decided=job.decisions)
        return await play(graph, run, recorded.before, recorded.last_agent)
    finally:
        await staging.gateways.close()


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
    for step in steps:
        data = step.data
        speaker = step.name if step.kind == "route" else data.get("agent", agent)
        if speaker != agent:
            agent = speaker
            yield _Move("route", agent, f"the agent {agent}")
        if step.kind == "call":
            asked = data.get("asked") or data["arguments"]
            call = f"{step.name} {dumps(asked)}"
            yield _Move("tool", step.name, call)
            yield _Move("arguments", fingerprint("", asked), call)
            if data["status"] not in ("ok", "error", "rejected", "unknown"):
                return
            outcome = data["error"] or dumps(data["result"])
            ending = (data["status"], None if data["status"] == "unknown" else outcome)
            yield _Move("function", ending, f"{step.name}: {data['status']}, {outcome}")
        elif step.kind == "answer":
            said = data["error"] or unlabelled(data["text"] or "")
            # A rehearsal opens no ticket, and a hand-off's sentence holds the ticket's number.
            mark = (step.name, None if step.name == "handed_off" else said)
            yield _Move("model" if step.name == "failed" else "answer", mark, f"{step.name}: {said}")
