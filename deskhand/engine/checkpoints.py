"""A LangGraph checkpointer on plain Redis that stores each message once.

A thread's messages go into an append-only list, and a checkpoint names ranges of that list, so storage
grows with the conversation and not with its square. A saver serves one lease: it relies on being the only
writer of its thread.
"""

from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, Protocol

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

from deskhand.engine import keys, packing
from deskhand.engine.connection import AsyncConnection, replies_to
from deskhand.engine.message_log import MessageLog


class Writer(Protocol):
    connection: AsyncConnection

    def stage(self, *command: str | bytes | int | float) -> None: ...
    async def commit(self) -> None: ...


class RedisSaver(BaseCheckpointSaver[int]):
    def __init__(
        self,
        writer: Writer,
        logs: dict[str, MessageLog] | None = None,
        *,
        empty: bool = False,
        may_wait: Callable[[dict[str, Any]], bool] = lambda values: False,
    ) -> None:
        """`logs` are known starts of threads' messages, and `empty` says that nothing is stored yet.

        A checkpoint whose values `may_wait` is stored with the next commit, and does not make one.
        """
        super().__init__(serde=packing.SERDE)
        self._writer, self._empty, self._may_wait = writer, empty, may_wait
        self._logs = logs or {}
        self._loaded: set[str] = set()
        self._write_fields: dict[str, set[str]] = {}
        self._unstaged: dict[tuple[str, str], list[list[Any]]] = {}

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread, namespace, wanted = _place(config)
        records, writes = await self._load(thread, -1)
        if records and (
            records[0]["ns"] != namespace or wanted not in (None, records[0]["checkpoint"]["id"])
        ):
            records, writes = await self._load(thread, 0)
        for record in records:
            if record["ns"] == namespace and wanted in (None, record["checkpoint"]["id"]):
                return self._tuple(thread, record, writes)
        return None

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        if config is None:
            raise ValueError("Name the thread whose checkpoints to list.")
        thread, _, wanted = _place(config)
        namespace = config["configurable"].get("checkpoint_ns")
        newer = before and get_checkpoint_id(before)
        records, writes = await self._load(thread, 0)
        matches = [
            record
            for record in records
            if namespace in (None, record["ns"])
            and wanted in (None, record["checkpoint"]["id"])
            and (not newer or record["checkpoint"]["id"] < newer)
            and all(record["metadata"].get(key) == value for key, value in (filter or {}).items())
        ]
        for record in matches[:limit]:
            yield self._tuple(thread, record, writes)

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace, parent = _place(config)
        if thread not in self._loaded:
            await self._load(thread, -1)
        values = dict(checkpoint["channel_values"])
        ranges, new = self._logs[thread].append(values.get("messages"))
        for message in new:
            self._writer.stage("RPUSH", keys.thread(thread, "messages"), message)
        if ranges is not None:
            del values["messages"]
        record = {
            "ns": namespace,
            "parent": parent,
            "checkpoint": {**checkpoint, "channel_values": values},
            "messages": ranges,
            "metadata": get_checkpoint_metadata(config, metadata),
        }
        self._writer.stage("RPUSH", keys.thread(thread, "checkpoints"), packing.compress(record))
        self._empty = False
        # The parent's writes are in this checkpoint now. Only a DeltaChannel would read them again.
        if "counters_since_delta_snapshot" in metadata:
            self.stage_writes()
        else:
            self._unstaged.pop((thread, f"{namespace}|{parent}"), None)
            if spent := self._write_fields.pop(f"{namespace}|{parent}", None):
                self._writer.stage("HDEL", keys.thread(thread, "writes"), *spent)
        if not self._may_wait(checkpoint["channel_values"]):
            await self._writer.commit()
        return _config(thread, namespace, checkpoint["id"])

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        """Only noted: the checkpoint that follows at once holds them. Before a pause, call `stage_writes`."""
        thread, namespace, checkpoint_id = _place(config)
        owner = f"{namespace}|{checkpoint_id}"
        self._unstaged.setdefault((thread, owner), []).extend(
            [owner, task_path, task_id, WRITES_IDX_MAP.get(channel, position), channel, value]
            for position, (channel, value) in enumerate(writes)
        )

    def stage_writes(self) -> None:
        """Put the writes that no checkpoint holds in the next commit."""
        for (thread, owner), writes in self._unstaged.items():
            for write in writes:
                field = f"{owner}|{write[2]}|{write[3]}"
                self._write_fields.setdefault(owner, set()).add(field)
                command = "HSET" if write[3] < 0 else "HSETNX"
                self._writer.stage(command, keys.thread(thread, "writes"), field, packing.pack(write))
        self._unstaged.clear()

    async def adelete_thread(self, thread_id: str) -> None:
        self.stage_writes()
        self._writer.stage(
            "DEL", *(keys.thread(thread_id, part) for part in ("checkpoints", "messages", "writes"))
        )
        self._logs.pop(thread_id, None)
        self._loaded.discard(thread_id)
        await self._writer.commit()

    async def _load(self, thread: str, start: int) -> tuple[list[dict[str, Any]], list[Any]]:
        """The thread's checkpoints from `start` on, newest first, and its pending writes."""
        log = self._logs.setdefault(thread, MessageLog())
        self._loaded.add(thread)
        if self._empty:
            return [], []
        self.stage_writes()
        await self._writer.commit()
        records, writes, messages = await self._writer.connection.run(
            replies_to(
                ("LRANGE", keys.thread(thread, "checkpoints"), start, -1),
                ("HVALS", keys.thread(thread, "writes")),
                ("LRANGE", keys.thread(thread, "messages"), max(0, len(log) - 1), -1),
            )
        )
        if len(log) and messages[:1] != [
            log.newest
        ]:  # Redis has gone back in time, to a backup or a replica.
            log.clear()
            return await self._load(thread, start)
        log.load(messages[1:] if len(log) else messages)
        unpacked = [packing.decompress(record) for record in records]
        unpacked.sort(key=lambda record: record["checkpoint"]["id"], reverse=True)
        return unpacked, sorted(map(packing.unpack, writes), key=lambda write: write[:4])

    def _tuple(self, thread: str, record: dict[str, Any], writes: list[Any]) -> CheckpointTuple:
        namespace, checkpoint = record["ns"], record["checkpoint"]
        if record["messages"] is not None:
            checkpoint["channel_values"]["messages"] = self._logs[thread].read(record["messages"])
        owner = f"{namespace}|{checkpoint['id']}"
        own = [write[2:] for write in writes if write[0] == owner]
        self._write_fields.setdefault(owner, set()).update(
            f"{owner}|{task}|{index}" for task, index, *_ in own
        )
        return CheckpointTuple(
            config=_config(thread, namespace, checkpoint["id"]),
            checkpoint=checkpoint,
            metadata=record["metadata"],
            parent_config=_config(thread, namespace, record["parent"]) if record["parent"] else None,
            pending_writes=[(task, channel, value) for task, _, channel, value in own],
        )


def _place(config: RunnableConfig) -> tuple[str, str, str | None]:
    return (
        config["configurable"]["thread_id"],
        config["configurable"].get("checkpoint_ns", ""),
        get_checkpoint_id(config),
    )


def _config(thread: str, namespace: str, checkpoint_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}}
