"""A thread's state and history, in the shapes of the Agent Server API."""

from asyncio import CancelledError
from itertools import pairwise
from typing import Any

from langgraph.types import PregelTask, StateSnapshot

from deskhand.engine.graphs.as_json import checkpoint_in
from deskhand.engine.run_options import run_id
from deskhand.toolcalls.node_calls import is_pause

_CANCELLED: Any = CancelledError.__name__
"""What is stored of a task that was cut off, which is no failure."""


def shown_state(state: StateSnapshot) -> dict[str, Any]:
    checkpoint, parent = checkpoint_in(state.config), checkpoint_in(state.parent_config)
    if checkpoint and "checkpoint_id" not in checkpoint:
        checkpoint = None
    return {
        "values": state.values,
        "next": state.next,
        "tasks": [_task(each) for each in state.tasks],
        "metadata": state.metadata and _metadata(dict(state.metadata), checkpoint),
        "created_at": state.created_at,
        "checkpoint": checkpoint,
        "parent_checkpoint": parent,
        "interrupts": _interrupts(state.interrupts),
        "checkpoint_id": checkpoint and checkpoint["checkpoint_id"],
        "parent_checkpoint_id": parent and parent["checkpoint_id"],
    }


def shown_history(states: list[StateSnapshot]) -> list[dict[str, Any]]:
    """Where a step's results were not kept and it had one task, its result is what the step changed."""
    shown = [shown_state(each) for each in states]
    for later, earlier in pairwise(shown):
        tasks = earlier["tasks"]
        is_next = (
            later["parent_checkpoint_id"] == earlier["checkpoint_id"]
            and later["metadata"]["source"] == "loop"
        )
        if is_next and len(tasks) == 1 and tasks[0]["result"] is None and isinstance(later["values"], dict):
            tasks[0]["result"] = _changes(earlier["values"] or {}, later["values"]) or None
    return shown


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    changes = {}
    for name, value in after.items():
        old = before.get(name)
        if isinstance(old, list) and isinstance(value, list) and value[: len(old)] == old:
            if added := value[len(old) :]:
                changes[name] = added
        elif name not in before or (old != value) is True:  # An array compares to an array.
            changes[name] = value
    return changes


def _task(task: PregelTask) -> dict[str, Any]:
    inner = task.state
    return {
        "id": task.id,
        "name": task.name,
        "path": task.path,
        "error": str(task.error) if task.error and task.error != _CANCELLED else None,
        "interrupts": _interrupts(task.interrupts),
        "checkpoint": None if isinstance(inner, StateSnapshot) else checkpoint_in(inner),
        "state": shown_state(inner) if isinstance(inner, StateSnapshot) else None,
        "result": task.result,
    }


def _interrupts(raised: Any) -> list[dict[str, Any]]:
    return [{"id": each.id, "value": each.value} for each in raised if not is_pause(each.id)]


def _metadata(stored: dict[str, Any], checkpoint: dict[str, Any] | None) -> dict[str, Any]:
    """Every job is a run."""
    if job_id := stored.pop("job_id", None):
        stored["run_id"] = run_id(job_id)
    return stored | {"thread_id": checkpoint and checkpoint["thread_id"]}
