"""A graph that a project offers: compiled, or a factory that builds it for each run."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)
from functools import cached_property
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.graph import END, START, StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from deskhand.engine import langgraph_internals
from deskhand.engine.graphs.cooperative import is_cooperative
from deskhand.errors import ConfigError
from deskhand.serde.allowed import allow_declared
from deskhand.toolcalls.loops import ASYNC_CODE, SYNC_GRAPHS

Compiled = Pregel[Any, Any, Any, Any]


class Graph:
    def __init__(self, name: str, source: Any) -> None:
        """`source` is a graph, or a function that takes nothing, `config` or `runtime`, and gives one."""
        self.name = name
        self.description: str | None = None
        self._factory: Callable[..., Any] | None = None
        self._with_store: tuple[BaseStore, Compiled] | None = None
        self.roles: list[str] = []
        self.timeout: float | None = None
        self.takes_text = True
        self.compiled: Compiled | None = None
        """For a factory, the one that `inspect_factory` got."""
        if isinstance(source, StateGraph | Pregel) or not callable(source):
            self._describe(_compile(name, source))
        else:
            self._factory = source

    async def inspect_factory(self) -> None:
        """Build the graph once, to learn who may use it and what it takes."""
        if self._factory:
            config = {"configurable": {"graph_id": self.name}}
            async with self.open(config, None, InMemoryStore()) as compiled:
                self._describe(compiled)

    @asynccontextmanager
    async def open(self, config: dict[str, Any], context: Any, store: BaseStore) -> AsyncIterator[Compiled]:
        """Give the graph for one run. A checkpointer or store that it was compiled with is replaced."""
        if self._factory is None:
            assert self.compiled
            if not (self._with_store and self._with_store[0] is store):
                self._with_store = store, self.compiled.copy({"store": store, "checkpointer": None})
            yield self._with_store[1]
            return
        async with AsyncExitStack() as stack:
            built = await _build(self._factory, stack, config, context, store)
            yield _compile(self.name, built).copy({"store": store, "checkpointer": None})

    @cached_property
    def cooperative_nodes(self) -> frozenset[str]:
        return frozenset(name for name, function in self._functions if name and is_cooperative(function))

    @cached_property
    def is_cooperative(self) -> bool:
        """Whether all its functions are, as in the desk with no node of the project's own."""
        return not self._factory and all(is_cooperative(function) for _, function in self._functions)

    @cached_property
    def guards_input(self) -> bool:
        """Whether it may start with a node of the project's own, which must then see each message first."""
        return bool(self._factory) or self.leads_to_own_node(START)

    def leads_to_own_node(self, node: str, but: Collection[str] = ()) -> bool:
        """Whether a node of the project's own may follow this one, other than by the branches named `but`."""
        builder = getattr(self.compiled, "builder", None)
        if builder is None:
            return True
        ends = {end for start, end in builder.edges if start == node}
        for branch in builder.branches.get(node, {}).values():
            ends |= {end for label, end in (branch.ends or {"": ""}).items() if label not in but}
        return not ends <= {END, *self.cooperative_nodes}

    @cached_property
    def loop(self) -> str:
        """The shared loop on which it runs, unless it is cooperative."""
        others = [function for _, function in self._functions if not is_cooperative(function)]
        has_async = any(isinstance(each, Runnable) or inspect.iscoroutinefunction(each) for each in others)
        return ASYNC_CODE if self._factory or has_async else SYNC_GRAPHS

    @cached_property
    def _functions(self) -> list[tuple[str | None, Any]]:
        return [] if self._factory else list(langgraph_internals.functions_of(self.compiled))

    def _describe(self, compiled: Compiled) -> None:
        metadata = (compiled.config or {}).get("metadata") or {}
        roles, timeout = metadata.get("roles", []), metadata.get("timeout")
        if not isinstance(roles, list | tuple | set) or not all(isinstance(role, str) for role in roles):
            raise ConfigError(
                f'The graph {self.name!r} needs a list of roles, as in metadata={{"roles": ["staff"]}}.'
            )
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise ConfigError(f"The graph {self.name!r} needs a `timeout` in seconds, above 0.")
        self.compiled = compiled
        self.roles = sorted(roles)
        self.timeout = timeout
        self.takes_text = "messages" in compiled.channels


def _compile(name: str, source: Any) -> Compiled:
    compiled = source.compile() if isinstance(source, StateGraph) else source
    if not isinstance(compiled, Pregel):
        raise ConfigError(
            f"The graph {name!r} is a {type(source).__name__}; name a graph, or a function that returns one."
        )
    seen: set[type] = set()
    for graph in (compiled, *(each for _, each in compiled.get_subgraphs(recurse=True))):
        for annotation in langgraph_internals.declared_types(graph):
            allow_declared(annotation, seen)
    return compiled


async def _build(
    factory: Callable[..., Any], stack: AsyncExitStack, config: dict[str, Any], context: Any, store: BaseStore
) -> Any:
    runtime = langgraph_internals.ServerRuntime(
        access_context="threads.create_run", store=store, context=context
    )
    arguments = []
    for parameter in inspect.signature(factory).parameters.values():
        wants_runtime = parameter.name == "runtime" or "Runtime" in str(parameter.annotation)
        wants_config = parameter.name == "config" or "RunnableConfig" in str(parameter.annotation)
        is_required = (
            parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        )
        if not (wants_runtime or wants_config or is_required):
            break
        arguments.append(runtime if wants_runtime else config)
    built = await asyncio.to_thread(factory, *arguments)
    if inspect.isawaitable(built):
        built = await built
    if isinstance(built, AbstractAsyncContextManager):
        return await stack.enter_async_context(built)
    return stack.enter_context(built) if isinstance(built, AbstractContextManager) else built
