"""One run of a job's graph, from its input or its last checkpoint until it ends or pauses."""

import asyncio
import dataclasses
from collections.abc import Mapping
from contextlib import aclosing, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore
from langgraph.types import Command, StreamMode
from pydantic import BaseModel

from deskhand.codec import digest
from deskhand.engine import langgraph_internals
from deskhand.engine.graphs.cooperative import current_run
from deskhand.engine.graphs.graph import Compiled, Graph
from deskhand.engine.graphs.node_tracker import NodeTracker
from deskhand.errors import ConfigError, Conflict, InvalidInput
from deskhand.results import Interrupt
from deskhand.serde.snapshots import may_change
from deskhand.toolcalls.attempt import Attempt
from deskhand.toolcalls.node_calls import JobStopped, NodeCalls
from deskhand.toolcalls.serializing import as_json

BREAKPOINT = "breakpoint-"
"""What the id of a static breakpoint starts with. LangGraph gives those none."""
_UNWIND_SECONDS = 1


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


@dataclass
class Halt:
    """Where a run of the graph has stopped."""

    output: Any = None
    paused: bool = False
    interrupts: list[Interrupt] = field(default_factory=list)
    """Those that someone must answer."""
    error: BaseException | None = None


async def execute(graph: Graph, calls: NodeCalls, launch: Launch) -> Halt:
    """Run it where it can stall no lease. If the job must stop and its nodes will not, leave them behind."""
    run = calls.run
    current_run.set(run)
    may_change.set(not graph.is_cooperative)
    if graph.is_cooperative:
        return await _Execution(graph, calls, launch, None).run()

    tracker = NodeTracker(calls, graph.cooperative_nodes)
    attempt = Attempt(_Execution(graph, calls, launch, tracker).run, True, copy_context(), graph.loop)
    try:
        ends: list[asyncio.Future[Any]] = [attempt.ended, run.stopped]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        while not attempt.ended.done() and tracker.is_only_cooperative():
            await asyncio.wait([attempt.ended], timeout=_UNWIND_SECONDS)
    finally:
        attempt.give_up()
    await asyncio.wait([attempt.ended], timeout=_UNWIND_SECONDS)
    if not attempt.ended.done() or (run.stop and attempt.ended.result().error):
        return Halt(error=JobStopped())
    outcome = attempt.ended.result()
    return outcome.value or Halt(error=outcome.error)


class _Execution:
    def __init__(self, graph: Graph, calls: NodeCalls, launch: Launch, tracker: NodeTracker | None) -> None:
        self._graph, self._launch, self._tracker = graph, launch, tracker
        self._calls, self._run = calls, calls.run
        self._config: Any = {
            "configurable": {
                "thread_id": launch.thread_id,
                langgraph_internals.CONFIG_KEY_CHECKPOINTER: launch.saver,
            },
            "metadata": {"job_id": self._run.request.job_id},
        }

    async def run(self) -> Halt:
        launch = self._launch
        for_factory = {"configurable": {**(launch.context or {}), "thread_id": launch.thread_id}}
        try:
            async with self._graph.open(
                for_factory, self._context(self._graph.compiled), launch.store
            ) as compiled:
                try:
                    return await self._stream(compiled, await self._input(compiled))
                except Exception as error:
                    if not langgraph_internals.is_invalid_resume(error):
                        raise
                    waiting = (await compiled.aget_state(self._config)).interrupts
                    return Halt(None, True, self._to_answer(waiting), error)
        except Exception as error:
            return Halt(error=error)

    async def _input(self, compiled: Compiled) -> Any:
        launch = self._launch
        if not launch.has_run and launch.input is not None:
            return launch.input
        saved = await launch.saver.aget_tuple(self._config)
        has_entered = saved is not None and saved.metadata.get("job_id") == self._run.request.job_id
        if not has_entered and launch.input is not None:
            return launch.input
        has_step_left = has_entered or bool(saved and (await compiled.aget_state(self._config)).next)
        retried = self._run.request.covers
        if (
            retried
            and not has_entered
            and not (has_step_left and saved and saved.metadata.get("job_id") in retried)
        ):
            raise Conflict(
                "The job failed before its first step or after its last, so there is none to take up. "
                "Look at its calls, and submit what is left to do."
            )
        if saved is None or not has_step_left:
            return {}
        for name in langgraph_internals.next_nodes(saved.checkpoint):
            if name not in compiled.nodes:
                raise ConfigError(
                    f"The job was about to run the node {name!r}, which its graph no longer has."
                )
        answers = {id: value for id, value in launch.resumes.items() if not id.startswith(BREAKPOINT)}
        return Command(resume=answers) if answers else None

    async def _stream(self, compiled: Compiled, input: Any) -> Halt:
        halt, raised, tracker = Halt(), [], self._tracker
        hit_breakpoint = False
        modes: list[StreamMode] = ["values", "custom"] if tracker else ["values"]
        if compiled.interrupt_before_nodes or compiled.interrupt_after_nodes:
            modes.append("updates")  # Only there does a breakpoint show, as an empty interrupt.
        chunks: Any = compiled.astream(
            input,
            self._config | ({"callbacks": tracker.handlers} if tracker else {}),
            context=self._context(compiled),
            stream_mode=modes,
            output_keys=compiled.output_channels,
            subgraphs=bool(tracker),
            durability="sync",
        )
        async with aclosing(chunks):
            async for chunk in chunks:
                namespace, mode, payload = chunk if tracker else ((), *chunk)
                if mode == "custom":
                    self._run.loop.call_soon_threadsafe(self._emit, as_json(payload))
                elif namespace:
                    continue
                elif isinstance(payload, dict) and langgraph_internals.INTERRUPT in payload:
                    raised += payload[langgraph_internals.INTERRUPT]
                    hit_breakpoint |= not payload[langgraph_internals.INTERRUPT]
                elif mode == "values":
                    halt.output = payload

        halt.interrupts = self._to_answer(raised)
        if hit_breakpoint or (tracker and tracker.hit_breakpoint):
            state = await compiled.aget_state(self._config, subgraphs=True)
            if state.next:
                id = BREAKPOINT + digest(_checkpoint_ids(state))[:16]
                halt.interrupts.append(Interrupt(id, {"breakpoint": list(state.next)}))
        halt.paused = bool(raised or halt.interrupts)
        return halt

    def _to_answer(self, raised: Any) -> list[Interrupt]:
        values = {each.id: each.value for each in raised if each.id not in self._run.pauses}
        return [Interrupt(id, as_json(value)) for id, value in values.items()]

    def _emit(self, value: Any) -> None:
        if not self._calls.closed:
            masked = self._run.vault.hide(value)
            self._run.emit("custom", **(masked if isinstance(masked, dict) else {"value": masked}))

    def _context(self, compiled: Compiled | None) -> Any:
        """With none given, a schema's defaults are used, as LangGraph's server does."""
        schema, given = compiled and compiled.context_schema, self._launch.context
        if not (
            isinstance(schema, type) and (issubclass(schema, BaseModel) or dataclasses.is_dataclass(schema))
        ):
            return given
        if given is None:
            with suppress(TypeError, ValueError):
                return schema()
            return None
        try:
            return schema(**given)
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"`context` does not fit the graph's {schema.__name__}: {error}") from None


def _checkpoint_ids(state: Any) -> list[Any]:
    inner = [_checkpoint_ids(task.state) for task in state.tasks if hasattr(task.state, "tasks")]
    return [state.config["configurable"]["checkpoint_id"], *inner]
