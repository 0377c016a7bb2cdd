"""A job's record as a tree of timed steps."""

import json
from collections import defaultdict
from typing import Any

from deskhand.engine.connection import Flow
from deskhand.engine.jobs import Handle
from deskhand.engine.lookup import record_of
from deskhand.engine.record import JobRecord
from deskhand.privacy import mask_json
from deskhand.results import Step
from deskhand.toolcalls.ledger import DESK_GRAPH, Entry


def trace(job: Handle) -> Flow[list[Step]]:
    """What the job has done so far, in order, with personal data masked."""
    return steps_of((yield from record_of(job.id)))


def steps_of(job: JobRecord) -> list[Step]:
    row, request = job.row, job.request
    start = int(row["created"]) / 1000
    made_by: defaultdict[str | None, list[Entry]] = defaultdict(list)
    for entry in job.entries.values():
        made_by[entry.parent].append(entry)

    def step(kind: Any, name: str, began: float | None, ended: float | None, data: dict[str, Any]) -> Step:
        return Step(kind, name, _ms(start, began), _ms(began, ended), data)

    def approval(entry: Entry) -> Step:
        decision, decided = job.decisions.get(entry.id), int(row.get(f"decided:{entry.id}", 0)) / 1000
        data = {"summary": entry.summary, "verdict": None} | (vars(decision) if decision else {})
        if entry.approved_by and not decision:  # By a reply that the model has read.
            data |= {"verdict": "approved", "by": entry.approved_by}
        if entry.edits:
            data["edits"] = entry.edits
        return step("approval", str(entry.approver), entry.opened, decided or None, data)

    def call(entry: Entry) -> Step:
        extras = {
            key: value
            for key in ("asked", "fault", "retries", "slow", "write")
            if (value := getattr(entry, key))
        }
        data = {
            key: value
            for key, value in vars(job.call(entry)).items()
            if key not in ("name", "parent", "approved_by")
        }
        ended = None if entry.fault == "cut_off" else entry.ended  # Nobody saw when.
        made = step("call", entry.name, entry.began or entry.ended, ended, data | extras)
        made.steps.extend([*([approval(entry)] if entry.approver else []), *map(call, made_by[entry.id])])
        return made

    # By the ledger's order and not by time: the clocks of two workers may differ.
    stored = job.steps()
    own = [step(each["kind"], each["name"], each["began"], each["ended"], each["data"]) for each in stored]
    placed = [(each["after"], each["parent"], made) for each, made in zip(stored, own, strict=True)]
    placed += [(entry.order + 0.5, entry.step, call(entry)) for entry in made_by[None]]
    asked = {"text": request.text, "thread": request.thread, "roles": sorted(request.roles)}
    if request.graph != DESK_GRAPH:
        asked |= {"graph": request.graph, "input": mask_json(json.loads(row.get("input", "null")))}
    steps = [Step("input", request.user, 0, None, asked)]
    for _, parent, each in sorted(placed, key=lambda place: place[0]):
        (steps if parent is None else own[parent].steps).append(each)
    if "ended" in row:
        said = {"text": row.get("answer"), "error": row.get("error")}
        steps.append(step("answer", row["status"], int(row["ended"]) / 1000, None, said))
    return steps


def _ms(began: float | None, ended: float | None) -> float | None:
    return None if began is None or ended is None else max(0.0, round(1000 * (ended - began), 1))
