"""LangGraph's stream modes, for a run that has asked for them: each chunk becomes a part that readers are sent."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import Any

from deskhand.engine import langgraph_internals
from deskhand.engine.graphs.as_json import checkpoint_in, wire_json
from deskhand.engine.graphs.graph import Compiled
from deskhand.engine.run_options import RunOptions
from deskhand.toolcalls.node_calls import is_pause

Chunk = tuple[Sequence[str], str, Any]
"""A namespace, a mode and its payload."""


class Parts:
    def __init__(self, options: RunOptions, emit: Callable[[str, bytes], None]) -> None:
        asked = {"messages" if mode == "messages-tuple" else mode for mode in options.part_modes}
        self._has_events, self._subgraphs, self._emit = "events" in asked, options.subgraphs, emit
        self.modes = asked - {"events"}

    async def stream(self, graph: Compiled, input: Any, config: Any, **options: Any) -> AsyncGenerator[Chunk]:
        """Run the graph, send the parts that were asked for, and yield every chunk."""
        options["stream_mode"] = sorted({*options["stream_mode"], *self.modes})
        chunks: Any
        if self._has_events:
            chunks = self._stream_with_events(graph, input, config, **options)
        else:
            chunks = graph.astream(input, config, **options)
        async with aclosing(chunks):
            async for chunk in chunks:
                namespace = chunk[0] if options["subgraphs"] else ()
                mode, payload = chunk[-2:]
                if mode in self.modes and (self._subgraphs or not namespace):
                    self._send(namespace, mode, payload)
                yield namespace, mode, payload

    async def _stream_with_events(
        self, graph: Compiled, input: Any, config: Any, **options: Any
    ) -> AsyncGenerator[Any]:
        events: Any = graph.astream_events(input, config, version="v2", **options)
        async with aclosing(events):
            async for event in events:
                if event["event"] == "on_chain_stream" and not event["parent_ids"]:
                    yield event["data"]["chunk"]
                else:
                    self._emit("events", wire_json(event))

    def _send(self, namespace: Sequence[str], mode: str, payload: Any) -> None:
        if isinstance(payload, dict) and (raised := payload.get(langgraph_internals.INTERRUPT)):
            # A wait for a tool is the engine's own, and the run goes on after it.
            if not (questions := [each for each in raised if not is_pause(each.id)]):
                return
            payload = payload | {langgraph_internals.INTERRUPT: questions}
        elif mode == "debug" and payload["type"] == "checkpoint":
            payload = payload | {"payload": _with_checkpoints(payload["payload"])}
        self._emit("|".join([mode, *namespace]), wire_json(payload))


def _with_checkpoints(step: dict[str, Any]) -> dict[str, Any]:
    """Name checkpoints as a thread's state does."""
    tasks = [
        {name: value for name, value in task.items() if name != "state"}
        | {"checkpoint": checkpoint_in(task["state"])}
        if task.get("state")
        else task
        for task in step["tasks"]
    ]
    return step | {
        "tasks": tasks,
        "checkpoint": checkpoint_in(step["config"]),
        "parent_checkpoint": checkpoint_in(step["parent_config"]),
    }
