"""What a job's graph starts from: its input, a command, or the step that the thread has left unfinished."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.store.base import BaseStore
from langgraph.types import Command, Send, StateSnapshot

from deskhand.codec import dumps
from deskhand.engine import langgraph_internals
from deskhand.engine.graphs.graph import Compiled
from deskhand.engine.run_options import RunOptions
from deskhand.errors import ConfigError, Conflict
from deskhand.results import BREAKPOINT
from deskhand.toolcalls.loops import on_loop
from deskhand.toolcalls.node_calls import is_pause
from deskhand.toolcalls.run import Run


@dataclass(frozen=True)
class Launch:
    """What a graph is run with."""

    saver: BaseCheckpointSaver[Any]
    store: BaseStore
    thread_id: str
    input: Any
    """None takes up a step that the thread has left unfinished."""
    context: dict[str, Any] | None = None
    resumes: Mapping[str, Any] = field(default_factory=dict)
    """The answers to the interrupts at which the job last paused, by id."""
    has_run: bool = False


async def start_of(
    graph: Compiled, config: Any, run: Run, launch: Launch, options: RunOptions
) -> tuple[Any, dict[str, Any]]:
    """Return the graph's input, and the checkpoint to fork from or {}."""
    fork = options.checkpoint or {}
    if not launch.has_run and launch.input is not None:
        return launch.input, fork
    saved = await launch.saver.aget_tuple(config)
    has_entered = is_own(saved, run)
    if not has_entered and launch.input is not None:
        return launch.input, fork
    has_paused = "has_paused" in run.fields
    if options.assistant_id and not (run.request.covers or has_paused):
        command = options.command and await _command(graph, config, run, options, saved)
        return command or None, {} if has_entered else fork

    has_step_left = has_entered or has_paused or bool(saved and (await graph.aget_state(config)).next)
    retried = run.request.covers
    if (
        retried
        and not (has_entered or has_paused)
        and not (has_step_left and saved and saved.metadata.get("job_id") in retried)
    ):
        raise Conflict(
            "The job failed before its first step or after its last, so there is none to take up. "
            "Look at its calls, and submit what is left to do."
        )
    if saved is None or not has_step_left:
        return {}, {}
    for name in langgraph_internals.next_nodes(saved.checkpoint):
        if name not in graph.nodes:
            raise ConfigError(f"The job was about to run the node {name!r}, which its graph no longer has.")
    answers = {id: value for id, value in launch.resumes.items() if not id.startswith(BREAKPOINT)}
    return Command(resume=answers) if answers else None, {}


def is_own(saved: CheckpointTuple | None, run: Run) -> bool:
    return saved is not None and saved.metadata.get("job_id") == run.request.job_id


def at(config: Any, checkpoint: Mapping[str, Any]) -> Any:
    """Return the config, pointed at a checkpoint."""
    return config | {"configurable": config["configurable"] | checkpoint} if checkpoint else config


def as_command(asked: Mapping[str, Any]) -> Command[Any]:
    """Make it from JSON, where a pair is a list and a `Send` has `node` and `input`."""
    update, goto = asked.get("update"), asked.get("goto") or []
    if isinstance(update, list) and all(isinstance(each, list) and len(each) == 2 for each in update):
        update = [tuple(each) for each in update]
    targets = [
        Send(each["node"], each.get("input")) if isinstance(each, dict) else each
        for each in (goto if isinstance(goto, list) else [goto])
    ]
    return Command(update=update, goto=targets or (), resume=asked.get("resume"))


async def _command(
    graph: Compiled, config: Any, run: Run, options: RunOptions, saved: CheckpointTuple | None
) -> Command[Any] | None:
    """Return what is left to do of the run's command, which a crash must not apply twice.

    So its answer is tied to the interrupt that waited, before any node runs.
    """
    asked, has_entered = dict(options.command or {}), is_own(saved, run)
    writes = langgraph_internals.count_command_writes(saved.pending_writes or []) if saved else 0
    if "command" in run.fields:
        first = json.loads(run.fields["command"])
    else:
        state = await graph.aget_state(at(config, options.checkpoint or {}), subgraphs=True)
        waiting = () if _has_edited_subgraph(state) else state.interrupts
        first = {"writes": writes, "interrupts": [each.id for each in waiting if not is_pause(each.id)]}
        await on_loop(run.loop, _note(run, dumps(first)))

    resume = asked.get("resume")
    if resume is not None and not langgraph_internals.names_interrupts(resume):
        if len(first["interrupts"]) == 1 and not options.checkpoint:
            asked["resume"] = {first["interrupts"][0]: resume}
        elif has_entered:
            del asked["resume"]
    if has_entered or writes > first["writes"]:
        asked = {"resume": asked.get("resume")}
    return as_command(asked) if any(each is not None for each in asked.values()) else None


def _has_edited_subgraph(state: StateSnapshot) -> bool:
    """Its interrupt will then have a new id, though the root's state still shows the old one."""
    inner = [task.state for task in state.tasks if isinstance(task.state, StateSnapshot)]
    return any(
        (each.metadata or {}).get("source") == "update" or _has_edited_subgraph(each) for each in inner
    )


async def _note(run: Run, command: str) -> None:
    run.note(command=command)
