"""One run of a job's graph, from its input or its last checkpoint until it ends or pauses."""

import asyncio
import dataclasses
from contextlib import aclosing, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from langgraph.types import StateUpdate
from pydantic import BaseModel

from deskhand.codec import digest
from deskhand.engine import langgraph_internals
from deskhand.engine.graphs.config import for_state, run_config, without_private
from deskhand.engine.graphs.cooperative import current_run
from deskhand.engine.graphs.graph import Compiled, Graph
from deskhand.engine.graphs.node_tracker import NodeTracker
from deskhand.engine.graphs.parts import Parts
from deskhand.engine.graphs.starting import Launch, as_command, at, is_own, start_of
from deskhand.engine.run_options import options_in
from deskhand.errors import InvalidInput
from deskhand.results import BREAKPOINT, Interrupt
from deskhand.serde.snapshots import may_change
from deskhand.toolcalls.attempt import Attempt
from deskhand.toolcalls.node_calls import JobStopped, NodeCalls
from deskhand.toolcalls.serializing import as_json

_UNWIND_SECONDS = 1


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
        self._options = options_in(self._run.request.options)
        self._config = run_config(graph, self._run.request, launch, self._options)

    async def run(self) -> Halt:
        launch, options = self._launch, self._options
        for_factory = {"configurable": (launch.context or {}) | without_private(self._config["configurable"])}
        try:
            async with self._graph.open(
                for_factory, self._context(self._graph.compiled), launch.store
            ) as compiled:
                if options.supersteps and "has_paused" not in self._run.fields:
                    return await self._update_state(compiled, options.supersteps)
                try:
                    input, fork = await start_of(compiled, self._config, self._run, launch, options)
                    return await self._stream(compiled, input, at(self._config, fork))
                except Exception as error:
                    if not langgraph_internals.is_invalid_resume(error):
                        raise
                    waiting = (await compiled.aget_state(self._config)).interrupts
                    return Halt(None, True, self._to_answer(waiting), error)
        except Exception as error:
            return Halt(error=error)

    async def _update_state(self, compiled: Compiled, supersteps: list[list[dict[str, Any]]]) -> Halt:
        """The job then stands as at a breakpoint, if a step is left."""
        if not is_own(await self._launch.saver.aget_tuple(self._config), self._run):
            updates = [[_as_update(**each) for each in step] for step in supersteps]
            config = at(self._config, {"checkpoint_ns": ""} | (self._options.checkpoint or {}))
            graph, config = for_state(compiled, config)
            await graph.abulk_update_state(config, updates)
        interrupts = await self._breakpoint(compiled)
        return Halt(paused=bool(interrupts), interrupts=interrupts)

    async def _stream(self, compiled: Compiled, input: Any, config: Any) -> Halt:
        halt, raised, tracker, options = Halt(), [], self._tracker, self._options
        hit_breakpoint = False
        before = options.interrupt_before or compiled.interrupt_before_nodes
        after = options.interrupt_after or compiled.interrupt_after_nodes
        modes = ["values", "custom"] if tracker else ["values"]
        if before or after:
            modes.append("updates")  # Only there does a breakpoint show, as an empty interrupt.
        chunks = Parts(options, self._emit_part).stream(
            compiled,
            input,
            config | ({"callbacks": tracker.handlers} if tracker else {}),
            context=self._context(compiled),
            stream_mode=modes,
            output_keys=compiled.output_channels,
            interrupt_before=before,
            interrupt_after=after,
            subgraphs=bool(tracker),
            durability="sync",
        )
        async with aclosing(chunks):
            async for namespace, mode, payload in chunks:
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
            halt.interrupts += await self._breakpoint(compiled)
        halt.paused = bool(raised or halt.interrupts)
        return halt

    async def _breakpoint(self, compiled: Compiled) -> list[Interrupt]:
        state = await compiled.aget_state(self._config, subgraphs=True)
        if not state.next:
            return []
        return [Interrupt(BREAKPOINT + digest(_checkpoint_ids(state))[:16], {"breakpoint": list(state.next)})]

    def _emit_part(self, name: str, data: bytes) -> None:
        def emit() -> None:
            if not self._calls.closed:
                self._run.emit_part(name, data)

        if self._tracker:
            self._run.loop.call_soon_threadsafe(emit)
        else:
            emit()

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
        if self._options.assistant_id:  # Its `configurable` may be meant for others.
            fields = schema.model_fields if issubclass(schema, BaseModel) else schema.__dataclass_fields__
            aliases = {getattr(each, "alias", None) for each in fields.values()}
            given = {name: value for name, value in given.items() if name in fields or name in aliases}
        try:
            return schema(**given)
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"`context` does not fit the graph's {schema.__name__}: {error}") from None


def _as_update(values: Any, as_node: str | None, command: dict[str, Any] | None = None) -> StateUpdate:
    update: Any = as_command(command) if command else values
    return StateUpdate(update, as_node)


def _checkpoint_ids(state: Any) -> list[Any]:
    inner = [_checkpoint_ids(task.state) for task in state.tasks if hasattr(task.state, "tasks")]
    return [state.config["configurable"]["checkpoint_id"], *inner]
