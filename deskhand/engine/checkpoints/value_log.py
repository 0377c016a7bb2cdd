"""The append-only list that holds a thread's large values, so that what a step leaves unchanged is stored once.

A checkpoint holds a small value itself, and names a large one by ranges of positions in this list. A list of
messages takes one position for each message. Any other value takes one for each chunk of its bytes.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import BaseMessage

from deskhand.serde.packing import pack, unpack
from deskhand.serde.snapshots import Snapshot, all_match, matches, may_change, restored, snapshot

Ranges = list[list[int]]
MESSAGES, CHUNKS = "messages", "chunks"
CHUNK_BYTES = 2048
INLINE_BYTES = 512


class ValueLog:
    """What one process knows of the list. It does no I/O: the caller fetches `missing` and stores `unsent`."""

    def __init__(self, length: int = 0) -> None:
        self.length = length
        self.unsent: list[bytes] = []
        self.size = 0
        """Of the messages that it holds, in bytes as stored."""
        self._messages: dict[int, tuple[BaseMessage, Snapshot]] = {}
        self._positions: dict[str | int, int] = {}
        self._last_messages: dict[str, tuple[list[BaseMessage], list[Snapshot], Ranges]] = {}
        self._last_chunks: dict[str, dict[bytes, int]] = {}

    def put(self, channel: str, value: Any) -> Any:
        """Return what a checkpoint stores for this value."""
        if value is None:
            return None
        if type(value) is list and value and (ranges := self._put_messages(channel, value)):
            return [MESSAGES, ranges]
        packed = pack(value)
        return [CHUNKS, self.put_chunks(channel, packed)] if len(packed) > INLINE_BYTES else packed

    def put_chunks(self, channel: str, data: bytes) -> Ranges:
        known, ranges = self._last_chunks.get(channel, {}), Ranges()
        used = self._last_chunks[channel] = dict[bytes, int]()
        for start in range(0, len(data), CHUNK_BYTES):
            chunk = data[start : start + CHUNK_BYTES]
            used[chunk] = known[chunk] if chunk in known else self._append(chunk)
            _extend(ranges, used[chunk])
        return ranges

    def missing(self, stored: Any) -> Ranges:
        """Return the ranges that `get` needs from Redis."""
        if not isinstance(stored, list):
            return []
        kind, ranges = stored
        wanted: Ranges = []
        for position in _positions(ranges):
            if kind == CHUNKS or position not in self._messages:
                _extend(wanted, position)
        return wanted

    def get(self, channel: str, stored: Any, fetched: Mapping[int, bytes]) -> Any:
        if not isinstance(stored, list):
            return None if stored is None else unpack(stored)
        kind, ranges = stored
        if kind == CHUNKS:
            return unpack(self.get_chunks(channel, ranges, fetched))
        for position in (fetched.keys() - self._messages.keys()) & set(_positions(ranges)):
            self._remember(position, unpack(fetched[position]), len(fetched[position]))
        messages = [self._messages[position][0] for position in _positions(ranges)]
        snapshots = [self._messages[position][1] for position in _positions(ranges)]
        if may_change.get() and not all_match(messages, snapshots):
            messages = [self._as_stored(position) for position in _positions(ranges)]
        self._last_messages[channel] = messages.copy(), snapshots, ranges
        return messages

    def get_chunks(self, channel: str, ranges: Ranges, fetched: Mapping[int, bytes]) -> bytes:
        self._last_chunks[channel] = {fetched[position]: position for position in _positions(ranges)}
        return b"".join(fetched[position] for position in _positions(ranges))

    def forget_chunks(self) -> None:
        self._last_chunks.clear()

    def _put_messages(self, channel: str, messages: list[Any]) -> Ranges | None:
        # Nearly always they are the last ones and a few more, which one comparison shows.
        last, snapshots, ranges = self._last_messages.get(channel, ([], [], []))
        start = messages[: len(last)]
        if not (all_match(start, snapshots) if may_change.get() else start == last):
            snapshots, ranges = [], []
        added = messages[len(snapshots) :]
        if not all(isinstance(each, BaseMessage) for each in added):
            return None
        snapshots, ranges = snapshots.copy(), [each.copy() for each in ranges]
        for message in added:
            position = self._positions.get(message.id or id(message))
            if position is None or not matches(message, self._messages[position][1]):
                packed = pack(message)
                position = self._append(packed)
                self._remember(position, message, len(packed))
            snapshots.append(self._messages[position][1])
            _extend(ranges, position)
        self._last_messages[channel] = messages.copy(), snapshots, ranges
        return ranges

    def _as_stored(self, position: int) -> BaseMessage:
        message, known = self._messages[position]
        if not matches(message, known):
            message = restored(type(message), known)
            self._messages[position] = message, known
        return message

    def _append(self, entry: bytes) -> int:
        self.unsent.append(entry)
        self.length += 1
        return self.length - 1

    def _remember(self, position: int, message: BaseMessage, size: int) -> None:
        self._messages[position] = message, snapshot(message)
        self._positions[message.id or id(message)] = position
        self.size += size


def _positions(ranges: Ranges) -> Iterator[int]:
    for start, stop in ranges:
        yield from range(start, stop)


def _extend(ranges: Ranges, position: int) -> None:
    if ranges and ranges[-1][1] == position:
        ranges[-1][1] += 1
    else:
        ranges.append([position, position + 1])
