"""One thread's checkpoints: what has been read from Redis, and what has yet to be sent.

Reads are flows, and writes only queue commands, so the sync and the async methods of the saver share them. It
relies on being the thread's only writer. LangGraph calls it from several threads, hence the lock.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    PendingWrite,
)

from deskhand.codec import digest
from deskhand.engine import keys, langgraph_internals
from deskhand.engine.checkpoints.compression import compress, decompress
from deskhand.engine.checkpoints.value_log import CHUNKS, Ranges, ValueLog
from deskhand.engine.connection import Flow
from deskhand.engine.scripts import Command
from deskhand.errors import SerializationError
from deskhand.serde.packing import pack, unpack

Record = dict[str, Any]
"""A checkpoint as stored: `ns`, `parent`, `checkpoint`, `values`, `metadata`, and perhaps `results`."""

_PAGE = 64
_OUTPUT = " output"
"""The channel under which the value log knows the last job's output."""


@dataclass(frozen=True)
class Cached:
    """A thread's values as a worker last knew them, and the checkpoint that shows whether they still hold."""

    log: ValueLog
    position: int
    checkpoint: bytes


class History:
    def __init__(
        self, thread: str, *, name: str = "", empty: bool = False, cached: Cached | None = None
    ) -> None:
        """`name` is the graph's `thread_id`, if that is not the engine's id."""
        self._thread, self.name, self._cached, self.is_open = thread, name or thread, cached, empty
        self.keeps_results = False
        """Whether each checkpoint also holds the writes that led to it, which only a reader of the history needs."""
        self.shows_results = False
        """Whether a checkpoint that is read has those writes as its own. No graph may then run from it."""
        self._lock = threading.RLock()
        self._log = ValueLog()
        self._length = 0
        self._newest = b""
        self._unread = 0
        """How many of the oldest records have not been read."""
        self._records: dict[tuple[str, str], Record] = {}
        self._results: dict[str, list[bytes]] = {}
        self._heads: dict[str, Record | None] = {}
        self._writes: dict[str, dict[str, bytes]] = {}
        """By namespace and checkpoint, then by field."""
        self._unsent_writes: dict[str, bytes] = {}
        self._paused_writes: dict[str, bytes] = {}
        self._held: dict[str, tuple[bytes, str | None]] = {}
        """By namespace: a record, and the checkpoint whose writes it replaces."""
        self._ready: list[Command] = []

    def find(self, namespace: str, checkpoint_id: str | None) -> Flow[CheckpointTuple | None]:
        """Return this checkpoint, or the newest of the namespace."""
        record = yield from self.find_record(namespace, checkpoint_id)
        return (yield from self.as_tuple(record)) if record else None

    def find_record(self, namespace: str, checkpoint_id: str | None) -> Flow[Record | None]:
        """The same without its values, so that no class of the project's is needed."""
        yield from self.open()
        if namespace and namespace not in self._heads and self._unread:
            (known,) = yield [("SISMEMBER", self._key("subgraphs"), digest(namespace))]
            if not known:
                self._heads.setdefault(namespace, None)
        while self._unread and not self._is_known(namespace, checkpoint_id):
            yield from self._read_page(max(_PAGE, len(self._records)))
        head = self._heads.setdefault(namespace, None)
        return self._records.get((namespace, checkpoint_id)) if checkpoint_id else head

    def records(self, fits: Callable[[Record], bool], limit: int | None = None) -> Flow[list[Record]]:
        """Return those that fit, newest first. With a limit, it reads only as far back as it must."""
        yield from self.open()
        while True:
            with self._lock:
                found = list(filter(fits, self._records.values()))
            if not self._unread or (limit is not None and len(found) >= limit):
                return sorted(found, key=lambda each: each["checkpoint"]["id"], reverse=True)[:limit]
            yield from self._read_page(self._unread if limit is None else max(_PAGE, len(self._records)))

    def as_tuple(self, record: Record) -> Flow[CheckpointTuple]:
        fetched = yield from self._fetch(record["values"].values())
        namespace = record["ns"]
        checkpoint = unpack(pack(record["checkpoint"]))  # LangGraph changes its copy.
        with self._lock:
            values = {name: self._log.get(name, each, fetched) for name, each in record["values"].items()}
            owner = f"{namespace}|{checkpoint['id']}"
            writes = sorted(map(unpack, self._results.get(owner) or self._writes.get(owner, {}).values()))
        pending: list[PendingWrite] = [
            (task, channel, unpack(value)) for _, task, _, channel, value in writes
        ]
        return CheckpointTuple(
            config=place(self.name, namespace, checkpoint["id"]),
            checkpoint=checkpoint | {"channel_values": values},
            metadata=record["metadata"].copy(),
            parent_config=place(self.name, namespace, record["parent"]) if record["parent"] else None,
            pending_writes=pending,
        )

    def has_namespace(self, namespace: str) -> bool:
        """Whether a graph has asked for its checkpoints, and so keeps them here."""
        return namespace in self._heads

    def put(
        self, namespace: str, parent: str | None, checkpoint: Checkpoint, metadata: CheckpointMetadata
    ) -> None:
        """Queue a checkpoint. One that has a next step is held until that step starts, or the run ends.

        LangGraph takes every start from a stored checkpoint for permission to pass its breakpoint, so a checkpoint
        must not be stored before it is known whether the graph stops there.
        """
        with self._lock:
            values = {
                name: self._put_value(name, each) for name, each in checkpoint["channel_values"].items()
            }
            header = {name: each for name, each in checkpoint.items() if name != "channel_values"}
            record: Record = {
                "ns": namespace,
                "parent": parent,
                "checkpoint": header,
                "values": values,
                "metadata": metadata,
            }
            # The parent's writes are in this checkpoint. Only a DeltaChannel reads them again.
            replaces = None if "counters_since_delta_snapshot" in metadata else parent
            if self.keeps_results and (results := self._writes.get(f"{namespace}|{replaces}")):
                record["results"] = list(results.values())
            self.release(namespace)
            self._heads[namespace] = self._records[namespace, checkpoint["id"]] = record
            self._held[namespace] = compress(record), replaces
            if metadata.get("source") != "loop" or not langgraph_internals.has_next_step(checkpoint):
                self.release(namespace)

    def put_writes(
        self, namespace: str, checkpoint_id: str, writes: Sequence[tuple[str, Any]], task: str, path: str
    ) -> None:
        """Queue a task's writes. Those of one that is interrupted wait for the end of the run.

        They hold the answers that it has had. Stored before the job's own list of them is, they would be given twice.
        """
        owner, packed = f"{namespace}|{checkpoint_id}", {}
        for position, (channel, value) in enumerate(writes):
            index = WRITES_IDX_MAP.get(channel, position)
            # An exception's text may hold anything, and no more than its type is needed.
            storable = type(value).__name__ if isinstance(value, BaseException) and index < 0 else value
            packed[f"{owner}|{task}|{index}"] = (
                index,
                pack([path, task, index, channel, _pack(channel, storable)]),
            )
        queue = self._paused_writes if langgraph_internals.is_interrupted(writes) else self._unsent_writes
        with self._lock:
            known = self._writes.setdefault(owner, {})
            for field, (index, write) in packed.items():
                if index < 0 or field not in known:
                    known[field] = queue[field] = write

    def put_output(self, output: bytes, last: Ranges) -> Flow[Ranges]:
        """Queue a job's output, without the chunks that the `last` one has already stored."""
        yield from self.open()
        fetched = yield from self._fetch([[CHUNKS, last]])
        with self._lock:
            self._log.get_chunks(_OUTPUT, last, fetched)
            return self._log.put_chunks(_OUTPUT, output)

    def newest_job(self) -> str | None:
        """Return the job that made the graph's newest checkpoint."""
        head = self._heads.get("")
        return head["metadata"].get("job_id") if head else None

    def newest_id(self) -> str | None:
        """Return the id of the graph's newest checkpoint, if it has been read."""
        head = self._heads.get("")
        return head["checkpoint"]["id"] if head else None

    def release(self, namespace: str) -> bool:
        """Let the namespace's held checkpoint be stored. Return whether there was one."""
        with self._lock:
            if namespace not in self._held:
                return False
            self._newest, parent = self._held.pop(namespace)
            replaced = self._drop_writes(namespace, parent)
            self._length += 1
            self._ready.append(("RPUSH", self._key("checkpoints"), self._newest))
            self._ready += (("HDEL", self._key("writes"), field) for field in replaced)
            if namespace:
                self._ready.append(("SADD", self._key("subgraphs"), digest(namespace)))
            return True

    def release_all(self) -> None:
        with self._lock:
            for namespace in list(self._held):
                self.release(namespace)
            self._unsent_writes |= self._paused_writes
            self._paused_writes.clear()

    def has_unsent_values(self) -> bool:
        return bool(self._log.unsent)

    def take_commands(self) -> list[Command]:
        """Return all that may be stored now. The caller must store it."""
        with self._lock:
            commands: list[Command] = [("RPUSH", self._key("values"), entry) for entry in self._log.unsent]
            commands += self._ready
            commands += (("HSET", self._key("writes"), *pair) for pair in self._unsent_writes.items())
            self._log.unsent, self._ready = [], []
            self._unsent_writes.clear()
        return commands

    def as_cached(self) -> Cached:
        self._log.forget_chunks()
        return Cached(self._log, self._length - 1, self._newest)

    def open(self) -> Flow[None]:
        if self.is_open:
            return
        cached, checkpoints = self._cached, self._key("checkpoints")
        length, newest, then, values, writes = yield [
            ("LLEN", checkpoints),
            ("LINDEX", checkpoints, -1),
            ("LINDEX", checkpoints, cached.position if cached else -1),
            ("LLEN", self._key("values")),
            ("HGETALL", self._key("writes")),
        ]
        with self._lock:
            if self.is_open:
                return
            # Redis may have gone back in time, to a backup or a replica, or the thread may have begun again.
            if cached and then == cached.checkpoint:
                self._log = cached.log
            self.is_open, self._length, self._unread, self._log.length = True, length, length, values
            self._newest = newest or b""
            self._index(length - 1, [newest] if newest else [])
            for field, write in zip(map(bytes.decode, writes[::2]), writes[1::2], strict=True):
                self._writes.setdefault(field.rsplit("|", 2)[0], {})[field] = write

    def _is_known(self, namespace: str, checkpoint_id: str | None) -> bool:
        return (namespace, checkpoint_id) in self._records if checkpoint_id else namespace in self._heads

    def _read_page(self, size: int) -> Flow[None]:
        if self._unread:
            start = max(0, self._unread - size)
            (page,) = yield [("LRANGE", self._key("checkpoints"), start, self._unread - 1)]
            self._index(start, page)

    def _index(self, start: int, page: list[bytes]) -> None:
        with self._lock:
            for record in map(decompress, reversed(page)):
                self._records.setdefault((record["ns"], record["checkpoint"]["id"]), record)
                self._heads.setdefault(record["ns"], record)
                if self.shows_results and "results" in record:
                    self._results[f"{record['ns']}|{record['parent']}"] = record["results"]
            if page:
                self._unread = min(self._unread, start)

    def _fetch(self, values: Iterable[Any]) -> Flow[dict[int, bytes]]:
        ranges = [each for value in values for each in self._log.missing(value)]
        replies = yield [("LRANGE", self._key("values"), start, stop - 1) for start, stop in ranges]
        return {
            position: entry
            for (start, _), entries in zip(ranges, replies, strict=True)
            for position, entry in enumerate(entries, start)
        }

    def _put_value(self, channel: str, value: Any) -> Any:
        try:
            return self._log.put(channel, value)
        except SerializationError as error:
            raise _in_channel(channel, error) from None

    def _drop_writes(self, namespace: str, checkpoint_id: str | None) -> list[str]:
        """Forget a checkpoint's writes, and return the fields of those that may be in Redis."""
        stored = []
        for field in self._writes.pop(f"{namespace}|{checkpoint_id}", ()):
            self._paused_writes.pop(field, None)
            # A resume's field may be stored from an earlier run, and queued again in this one.
            if self._unsent_writes.pop(field, None) is None or field.rpartition("|")[2].startswith("-"):
                stored.append(field)
        return stored

    def _key(self, part: str) -> str:
        return keys.thread(self._thread, part)


class RecentThreads:
    """The values of the threads that a worker ran last, so that a thread's next turn reads only what is new."""

    def __init__(self, max_bytes: int = 4 * 2**20) -> None:
        self._threads: OrderedDict[str, Cached] = OrderedDict()
        self._free = max_bytes

    def take(self, thread: str) -> Cached | None:
        """It is the caller's alone: what they add to it may never be stored."""
        if cached := self._threads.pop(thread, None):
            self._free += _cost(cached)
        return cached

    def keep(self, thread: str, cached: Cached) -> None:
        self.take(thread)
        self._threads[thread] = cached
        self._free -= _cost(cached)
        while self._free < 0:
            self.take(next(iter(self._threads)))


def place(thread: str, namespace: str, checkpoint_id: str) -> Any:
    """The config that names a checkpoint."""
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}}


def _cost(cached: Cached) -> int:
    return cached.log.size + len(cached.checkpoint) + 1000


def _pack(channel: str, value: Any) -> bytes:
    try:
        return pack(value)
    except SerializationError as error:
        raise _in_channel(channel, error) from None


def _in_channel(channel: str, error: SerializationError) -> SerializationError:
    return error if channel.startswith("__") else SerializationError(f"In the state's {channel!r}: {error}")
