"""Nodes that may run on the engine's own loop.

A cooperative function never blocks, and changes no stored message in place. As a node it also ends soon after
`run.stopped`, adds its own steps and tokens to the job, and runs alone in its step. A graph made of nothing else needs
no loop of its own and no callbacks. Any other node is run elsewhere, timed, and cancelled when its job must stop.
"""

from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakSet

from langchain_core.runnables import Runnable, RunnableConfig

from deskhand.engine import langgraph_internals
from deskhand.engine.graphs.model_calls import model_reporter
from deskhand.toolcalls.context import innermost_node
from deskhand.toolcalls.loops import on_loop
from deskhand.toolcalls.run import Run

F = TypeVar("F")

_cooperative: WeakSet[Any] = WeakSet()
"""Not an attribute, which `functools.wraps` would copy to a wrapper."""
current_run: ContextVar[Run | None] = ContextVar("deskhand_run", default=None)


def cooperative(function: F) -> F:
    _cooperative.add(function)
    return function


class CooperativeEdge(Runnable[Any, str]):
    """A conditional edge. A plain function would cost a task and a round of callbacks each time."""

    def __init__(self, choose: Callable[[Any], str]) -> None:
        self.name, self._choose = choose.__name__, choose
        cooperative(self)

    def __call__(self, state: Any) -> str:
        return self._choose(state)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> str:
        return self._choose(input)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> str:
        return self._choose(input)


def cooperative_node(
    function: Callable[[Any, RunnableConfig], Coroutine[Any, Any, Any]], *, only_calls_tools: bool = False
) -> Any:
    @wraps(function)
    async def node(state: Any, config: RunnableConfig) -> Any:
        run = current_run.get()
        if run is None:
            return await function(state, config)
        if innermost_node():  # The graph has other nodes too, and its tracker has done the rest.
            model_reporter.set(None)
            return await on_loop(run.loop, run.protect(function(state, config)))
        path = langgraph_internals.task_path(config["metadata"])
        run.running_nodes.add(path)
        try:
            await run.before_node("", defer=only_calls_tools)
            update = await function(state, config)
        finally:
            run.running_nodes.discard(path)
        # Run again, a node that only calls tools is answered from the ledger, if that is on disk.
        if config["metadata"].get("durable", True) and not (only_calls_tools and run.is_ledger_synced):
            run.after_durable_node()
        return update

    return cooperative(node)


def is_cooperative(function: object) -> bool:
    return any(function is each for each in _cooperative)
