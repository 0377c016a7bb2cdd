"""LangGraph's checkpointer interface over `History`. It may be called from any loop or thread."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)

from deskhand.engine import keys
from deskhand.engine.checkpoints.history import History, Record, place
from deskhand.engine.connection import AsyncConnection, Flow, replies_to
from deskhand.engine.lease import Lease
from deskhand.engine.scripts import Command
from deskhand.errors import SerializationError
from deskhand.serde.packing import Serializer
from deskhand.steps import drive, drive_async, replacing
from deskhand.toolcalls.loops import on_loop, wait_on_loop

T = TypeVar("T")


class RedisSaver(BaseCheckpointSaver[int]):
    """What is put is stored by the lease's next commit, so the engine decides when to sync to disk.

    With no lease it only reads. Make it on the loop of its connection.
    """

    def __init__(
        self,
        connection: AsyncConnection,
        lease: Lease | None = None,
        known: Mapping[str, History] | None = None,
    ) -> None:
        super().__init__(serde=Serializer())
        self._connection, self._lease, self._loop = connection, lease, asyncio.get_running_loop()
        self._histories = dict(known or {})
        self.refusals: list[SerializationError] = []
        """Of writes, whose errors LangGraph would report only when the whole graph has run."""
        self.has_parallel_steps = True
        """Without any, a node's result is not stored by itself: its checkpoint comes next, and holds it."""
        self.on_writes: Callable[[str], None] = lambda namespace: None
        if lease:
            lease.sources.append(self._take_commands)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._read(self._find(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self.read(self._find(config))

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        yield from self._read(self._search(config, **options))

    async def alist(self, config: RunnableConfig | None, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for each in await self.read(self._search(config, **options)):
            yield each

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        self._open(config)
        return self._put(config, checkpoint, metadata)

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        await self._aopen(config)
        return self._put(config, checkpoint, metadata)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self._open(config)
        self._put_writes(config, writes, task_id, task_path)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._aopen(config)
        self._put_writes(config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        assert self._lease, "This saver only reads."
        self._histories.pop(thread_id, None)
        self._lease.stage("DEL", *(keys.thread(thread_id, part) for part in keys.CHECKPOINT_PARTS))
        await self._lease.commit()

    async def read(self, flow: Flow[T]) -> T:
        """Run one of a history's flows here, and only its I/O on the connection's loop."""
        return await drive_async(_non_empty(flow), lambda batch: on_loop(self._loop, self._send(batch)), ())

    def _read(self, flow: Flow[T]) -> T:
        return drive(_non_empty(flow), lambda batch: wait_on_loop(self._loop, self._send(batch)), ())

    def _open(self, config: RunnableConfig) -> None:
        if not (history := self._history(config)).is_open:
            self._read(history.open())

    async def _aopen(self, config: RunnableConfig) -> None:
        if not (history := self._history(config)).is_open:
            await self.read(history.open())

    async def _send(self, batch: Sequence[Command]) -> Any:
        if self._lease and any(each.has_unsent_values() for each in self._histories.values()):
            await self._lease.commit()
        return await self._connection.run(replies_to(*batch))

    def _find(self, config: RunnableConfig) -> Flow[CheckpointTuple | None]:
        return self._history(config).find(_namespace(config), get_checkpoint_id(config))

    def _search(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Flow[Sequence[CheckpointTuple]]:
        if config is None:
            raise ValueError("Name the thread whose checkpoints to list.")
        history, wanted = self._history(config), get_checkpoint_id(config)
        namespace, newer = config["configurable"].get("checkpoint_ns"), before and get_checkpoint_id(before)

        def fits(record: Record) -> bool:
            return (
                namespace in (None, record["ns"])
                and wanted in (None, record["checkpoint"]["id"])
                and (not newer or record["checkpoint"]["id"] < newer)
                and all(record["metadata"].get(key) == value for key, value in (filter or {}).items())
            )

        found = []
        for record in (yield from history.records(fits, limit)):
            found.append((yield from history.as_tuple(record)))
        return found

    def _put(
        self, config: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata
    ) -> RunnableConfig:
        history, namespace = self._history(config), _namespace(config)
        history.put(
            namespace, get_checkpoint_id(config), checkpoint, get_checkpoint_metadata(config, metadata)
        )
        stored: RunnableConfig = place(config["configurable"]["thread_id"], namespace, checkpoint["id"])
        return stored

    def _put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str
    ) -> None:
        if not (self.has_parallel_steps or any(channel in WRITES_IDX_MAP for channel, _ in writes)):
            return
        history = self._history(config)
        try:
            history.put_writes(_namespace(config), str(get_checkpoint_id(config)), writes, task_id, task_path)
        except SerializationError as refusal:
            self.refusals.append(refusal)
            raise
        self.on_writes(_namespace(config))

    def _history(self, config: RunnableConfig) -> History:
        thread = config["configurable"]["thread_id"]
        return self._histories.get(thread) or self._histories.setdefault(thread, History(thread))

    def _take_commands(self) -> Sequence[Command]:
        return [command for each in self._histories.copy().values() for command in each.take_commands()]


def _namespace(config: RunnableConfig) -> str:
    return str(config["configurable"].get("checkpoint_ns", ""))


def _non_empty(flow: Flow[T]) -> Flow[T]:
    """The same flow without its empty batches, which would each cost a change of threads."""

    def unless_empty(batch: list[Command]) -> Flow[list[Any]]:
        return (yield batch) if batch else []

    return replacing(flow, unless_empty)
