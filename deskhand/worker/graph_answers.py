"""What the API may ask a worker about a graph, since only workers load the project's code.

They are asked with `archive.requests.ask`, and answer with JSON.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from langgraph.store.base import BaseStore

from deskhand.engine import langgraph_internals
from deskhand.engine.archive.requests import within_thread
from deskhand.engine.archive.restoring import restore
from deskhand.engine.checkpoints.history import History
from deskhand.engine.checkpoints.saver import RedisSaver
from deskhand.engine.connection import AsyncConnection, Connection, Flow
from deskhand.engine.graphs import outline
from deskhand.engine.graphs.as_json import wire_json
from deskhand.engine.graphs.config import for_state
from deskhand.engine.graphs.graph import Compiled, Graph
from deskhand.engine.graphs.states import shown_history, shown_state
from deskhand.errors import InvalidInput, Unavailable
from deskhand.toolcalls.loops import ASYNC_CODE, on_loop, shared_loop

_LONGEST_SECONDS = 25


class GraphAnswers:
    def __init__(
        self,
        graphs: Mapping[str, Graph],
        store: BaseStore,
        connection: AsyncConnection,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        """`loop` is that of the connection."""
        self._graphs, self._store, self._connection, self._loop = graphs, store, connection, loop
        self.by_name: dict[str, Callable[..., Any]] = {
            "graph_state": partial(_from_json, self.state),
            "graph_history": partial(_from_json, self.history),
            "graph_drawing": partial(self.outline, outline.drawing),
            "graph_schemas": partial(self.outline, outline.schemas),
            "subgraphs": partial(self.outline, outline.subgraphs),
        }

    def state(
        self, redis: Connection, thread: dict[str, Any], checkpoint: dict[str, Any], subgraphs: bool
    ) -> bytes:
        """`thread` has its `id`, the `name` to show, its `graph` and the `context` for a factory."""

        async def read() -> Any:
            async with self._open_thread(checkpoint, **thread) as (graph, config):
                return shown_state(await graph.aget_state(config, subgraphs=subgraphs))

        restore(redis, thread["id"])
        return self._answer(read())

    def history(
        self, redis: Connection, thread: dict[str, Any], checkpoint: dict[str, Any], **search: Any
    ) -> bytes:
        async def read() -> Any:
            async with self._open_thread(checkpoint, **thread) as (graph, config):
                return shown_history([each async for each in graph.aget_state_history(config, **search)])

        restore(redis, thread["id"])
        return self._answer(read())

    def outline(
        self, describe: Callable[..., Any], redis: Connection, assistant: str, **options: Any
    ) -> bytes:
        """`assistant` is JSON, with the `graph` and the `context` for a factory."""
        asked = json.loads(assistant)

        async def read() -> Any:
            async with self._open(asked["graph"], asked["context"]) as graph:
                # Drawing runs a graph's steps with no node, which takes long enough to hold up other jobs.
                return await asyncio.to_thread(describe, graph.copy({"name": asked["graph"]}), **options)

        return self._answer(read())

    @asynccontextmanager
    async def _open(self, name: str, configurable: dict[str, Any]) -> AsyncIterator[Compiled]:
        if name not in self._graphs:
            raise Unavailable(
                f"The worker that was asked has no graph {name!r}; see that every worker has it."
            )
        async with self._graphs[name].open({"configurable": configurable}, None, self._store) as compiled:
            yield compiled

    @asynccontextmanager
    async def _open_thread(
        self, checkpoint: dict[str, Any], id: str, name: str, graph: str, context: dict[str, Any]
    ) -> AsyncIterator[tuple[Compiled, Any]]:
        history = History(id, name=name)
        history.shows_results = True
        saver = await on_loop(self._loop, _reading_saver(self._connection, id, history))
        place = checkpoint | {"thread_id": name, langgraph_internals.CONFIG_KEY_CHECKPOINTER: saver}
        async with self._open(graph, context | {"thread_id": name}) as compiled:
            try:
                yield for_state(compiled, {"configurable": place})
            except ValueError as error:
                raise InvalidInput(
                    f"The graph has no such checkpoint ({error}); check `checkpoint_ns`."
                ) from None

    def _answer(self, work: Coroutine[Any, Any, Any]) -> bytes:
        # On the loop that a factory's runs use, in case it keeps a client.
        return wire_json(
            asyncio.run_coroutine_threadsafe(work, shared_loop(ASYNC_CODE)).result(_LONGEST_SECONDS)
        )


def _from_json(answer: Callable[..., bytes], redis: Connection, asked: str) -> bytes:
    """A request is msgpack, which cannot hold all that JSON can, such as a number past 64 bits."""
    return answer(redis, **json.loads(asked))


class _ThreadSaver(RedisSaver):
    """Reads a thread that may leave for the archive at any moment."""

    thread_id = ""

    async def read(self, flow: Flow[Any]) -> Any:
        return await super().read(within_thread(self.thread_id, flow))


async def _reading_saver(connection: AsyncConnection, thread_id: str, history: History) -> RedisSaver:
    saver = _ThreadSaver(connection, known={history.name: history})
    saver.thread_id = thread_id
    return saver
