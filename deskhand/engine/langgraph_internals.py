"""All that Deskhand assumes about LangGraph beyond its public API. Its tests fail when that changes."""

import inspect
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph._internal._constants import (
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_DURABILITY,
    INTERRUPT,
    NS_END,
    NS_SEP,
    NULL_TASK_ID,
    RESUME,
    TASKS,
)
from langgraph._internal._runnable import RunnableCallable
from langgraph.errors import is_invalid_resume
from langgraph.pregel._loop import AsyncPregelLoop, PregelLoop
from langgraph.pregel._utils import is_xxh3_128_hexdigest
from langgraph_sdk.runtime import _ExecutionRuntime as ServerRuntime

__all__ = ["CONFIG_KEY_CHECKPOINTER", "INTERRUPT", "ServerRuntime", "is_invalid_resume"]

_EDGE_TO, _JOIN = "branch:to:", "join:"


class _NothingToWaitFor:
    def result(self) -> None:
        pass

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


# A subgraph with `checkpointer=False` inherits durability="sync", and waits for a save that it never began.
PregelLoop._put_checkpoint_fut = _NothingToWaitFor()  # type: ignore[assignment]

_exit_loop = AsyncPregelLoop.__aexit__


async def _exit_and_unlink(loop: Any, *error: Any) -> bool | None:
    suppressed = await _exit_loop(loop, *error)
    loop._checkpointer_put_after_previous = None
    return suppressed


# A run's loop keeps one of its own methods. That cycle would hold all that the job touched until the next garbage
# collection, and memory that is used again at once stays in the processor's cache.
AsyncPregelLoop.__aexit__ = _exit_and_unlink  # type: ignore[method-assign,assignment]


def saves_each_step() -> bool:
    """Whether the (sub)graph whose node is running waits for each checkpoint. Its caller may have said otherwise."""
    configurable = (var_child_runnable_config.get() or {}).get("configurable", {})
    return bool(configurable.get(CONFIG_KEY_DURABILITY, "sync") == "sync")


def has_next_step(checkpoint: Mapping[str, Any]) -> bool:
    """Whether the step that made this checkpoint has triggered a node. It may say so wrongly, of half a join."""
    values = checkpoint["channel_values"]
    return any(
        name.startswith((_EDGE_TO, _JOIN, TASKS)) and name in values
        for name in checkpoint.get("updated_channels") or ()
    )


def next_nodes(checkpoint: Mapping[str, Any]) -> list[str]:
    """The nodes that plain and conditional edges have triggered, whether or not the graph still has them."""
    updated = set(checkpoint.get("updated_channels") or ())
    return [
        name.removeprefix(_EDGE_TO)
        for name, value in checkpoint["channel_values"].items()
        if name.startswith(_EDGE_TO) and name in updated and value is None
    ]


def is_interrupted(writes: Sequence[tuple[str, Any]]) -> bool:
    return any(channel == INTERRUPT for channel, _ in writes)


def names_interrupts(resume: Any) -> bool:
    """Whether LangGraph reads this answer as one for each of several interrupts, by id."""
    return isinstance(resume, dict) and all(map(is_xxh3_128_hexdigest, resume))


def count_command_writes(pending_writes: Sequence[tuple[str, str, Any]]) -> int:
    """How many of a checkpoint's writes come from the `update` or `goto` of a `Command` that was a graph's input."""
    return sum(task == NULL_TASK_ID and channel != RESUME for task, channel, _ in pending_writes)


def task_path(metadata: Mapping[str, Any]) -> str:
    """Names one task in a thread: each node that it is inside, and its own, with their task ids."""
    return str(metadata.get("langgraph_checkpoint_ns", ""))


def namespace_of(path: str) -> str:
    """The namespace in which the graph that runs this task keeps its checkpoints."""
    return path.rpartition(NS_SEP)[0]


def depth_of(namespace: str) -> int:
    """How many tasks a subgraph is inside."""
    return namespace.count(NS_END)


def is_functional_task(metadata: Mapping[str, Any]) -> bool:
    """Whether it is a `@task`, whose result is kept with the checkpoint of whatever called it."""
    return metadata.get("langgraph_path", (None,))[-1] is True


def functions_of(graph: Any) -> Iterator[tuple[str | None, Any]]:
    """Each node's name and function, then each conditional edge's function and each reducer, with no name.

    What is not a plain function, such as a subgraph, is given as the Runnable that it is.
    """
    for name, node in graph.nodes.items():
        if not name.startswith("__start__"):
            yield name, _function(node.bound)
    for branches in getattr(getattr(graph, "builder", None), "branches", {}).values():
        for branch in branches.values():
            yield None, _function(branch.path)
    for channel in graph.channels.values():
        if reducer := getattr(channel, "operator", None) or getattr(channel, "reducer", None):
            yield None, reducer


def _function(runnable: Any) -> Any:
    if type(runnable) is not RunnableCallable:
        return runnable
    # A sync function's async twin only sends it to a thread.
    is_sync = runnable.func and (runnable.afunc is None or isinstance(runnable.afunc, partial))
    function = runnable.func if is_sync else runnable.afunc
    return function if is_sync or inspect.iscoroutinefunction(function) else runnable


def declared_types(graph: Any) -> list[Any]:
    """The schemas of a graph's state, input, output and context, and the types of its channels."""
    schemas = getattr(getattr(graph, "builder", None), "schemas", ())
    channels = getattr(graph, "channels", {}).values()
    return [
        *schemas,
        getattr(graph, "context_schema", None),
        *(getattr(each, "typ", None) for each in channels),
    ]


def failed_nodes(error: BaseException) -> list[str]:
    """The node that raised it, then those that this one ran inside."""
    found = (
        re.match(r"During task with name '(.*)' and id", note) for note in getattr(error, "__notes__", ())
    )
    return list(dict.fromkeys(each[1] for each in found if each and each[1] != "__start__"))
