"""Sync and async Redis pipelines, with retries.

A flow is a generator that yields a batch of commands and is sent their raw replies. It does no I/O, so
one flow serves `Connection` and `AsyncConnection` alike. Every batch must be safe to send twice: when a connection
breaks, nobody knows whether Redis got it. An empty batch costs no round trip.
"""

import asyncio
import math
import time
from collections.abc import Generator, Iterable
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import redis
import redis.asyncio
from redis.exceptions import NoScriptError, OutOfMemoryError, ResponseError

from deskhand.engine import keys, refusals
from deskhand.engine.address import shown
from deskhand.engine.packing import packed
from deskhand.engine.scripts import Command, as_repeated, loads_for, script
from deskhand.errors import Busy, ConfigError, NeedsUpgrade, Unavailable, WaitTimeout
from deskhand.steps import Steps, drive, drive_async, replacing

T = TypeVar("T")
Flow = Generator[list[Command], list[Any], T]

LONGEST_BLOCK = 2.0
"""Seconds that one blocking read may last: under the socket's timeout, which finds a dead connection."""
_OPTIONS: dict[str, Any] = {"socket_timeout": 5, "max_connections": 100_000}
_ERRORS = (redis.ConnectionError, redis.TimeoutError, OSError, ResponseError)
_PAUSE = 0.1
_ASK_ROLE_EVERY = 1.0
"""Seconds. A demoted primary still answers reads, so those alone would never tell."""
_ASK_ROLE: Command = ("HELLO",)


def replies_to(*commands: Command) -> Flow[list[Any]]:
    """The flow of one batch."""
    return (yield list(commands))


def together(flows: Iterable[Flow[T]]) -> Flow[list[T]]:
    """Run the flows side by side, for the round trips of the longest, and return their results in order."""
    due: dict[Flow[T], Any] = dict.fromkeys(flows)
    results: dict[Flow[T], Any] = due.copy()
    while True:
        batches = {}
        for flow, answer in due.items():
            try:
                batches[flow] = flow.send(answer)
            except StopIteration as end:
                results[flow] = end.value
        if not batches:
            return list(results.values())
        replies = iter((yield [command for batch in batches.values() for command in batch]))
        due = {flow: [next(replies) for _ in batch] for flow, batch in batches.items()}


class _Policy:
    """What both connections do about errors, as steps: a batch to send, or seconds to pause."""

    def __init__(self, url: str, retry_timeout: float, library: Any) -> None:
        from deskhand.engine.pools import open_pool  # Importing the client should not wait for it.

        self.url = url
        self._pool = open_pool(url, library, **_OPTIONS)
        self._retry_timeout = retry_timeout
        self._reached = False
        self._failing_since = math.inf
        self._role_due = -math.inf
        self._generation = 0
        self._generations: WeakKeyDictionary[Any, int] = WeakKeyDictionary()

    def _is_stale(self, pooled: Any) -> bool:
        """Whether it was opened before Redis last refused to work. Opened again, it looks for the primary."""
        last = self._generations.get(pooled, self._generation)
        self._generations[pooled] = self._generation
        return last != self._generation

    def _steps(self, flow: Flow[T], retry_timeout: float | None) -> Steps[T]:
        retry_timeout = self._retry_timeout if retry_timeout is None else retry_timeout
        if not self._reached:
            (stored,) = yield from self._deliver([script("format")], retry_timeout)
            if stored < keys.FORMAT_VERSION:
                raise NeedsUpgrade("Redis holds the state of an earlier release; run `deskhand migrate`.")
            if stored > keys.FORMAT_VERSION:
                raise ConfigError(
                    f"Redis holds state in format {stored}, and this Deskhand reads format "
                    f"{keys.FORMAT_VERSION}; install the release that wrote it, or a later one."
                )
            self._reached = True
        return (yield from replacing(flow, partial(self._deliver, retry_timeout=retry_timeout)))

    def _deliver(self, batch: list[Command], retry_timeout: float) -> Steps[list[Any]]:
        if not batch:
            return []
        give_up = time.monotonic() + retry_timeout
        loads: list[Command] = []
        has_answered = self._reached
        while True:
            replies = yield from self._try([*loads, *batch])
            if not isinstance(replies, Exception):
                self._failing_since = math.inf
                return replies[len(loads) :]
            error = replies
            if isinstance(error, NoScriptError):
                loads = loads_for(batch)
                continue
            batch = [*map(as_repeated, batch)]
            if fault := refusals.of_settings(error, self.url):
                raise fault
            if state := refusals.passing_state(error):
                has_answered = True
                self._generation += 1
            elif isinstance(error, OutOfMemoryError) or "OOM command" in str(error):
                raise Busy(
                    "Redis is full; raise its maxmemory or see that archiving works, with `deskhand doctor`."
                )
            elif isinstance(error, ResponseError):
                raise Unavailable(f"Redis refused a command ({error}); run `deskhand doctor`.")

            now = time.monotonic()
            self._failing_since, self._role_due = min(self._failing_since, now), -math.inf
            if has_answered and now < give_up:  # A wrong address fails at once.
                yield _PAUSE
            elif self._reached and now - self._failing_since < self._retry_timeout:
                cause = state or "did not answer in time"
                raise WaitTimeout(f"Redis at {shown(self.url)} {cause}; try again.")
            else:
                raise refusals.outage(error, self.url)

    def _try(self, batch: list[Command]) -> Steps[list[Any] | Exception]:
        """Send the batch once. Return its replies, or the first error."""
        now = time.monotonic()
        asks_role = now >= self._role_due
        replies = yield [_ASK_ROLE, *batch] if asks_role else batch
        if isinstance(replies, Exception):
            return replies
        if asks_role:
            hello, *replies = replies
            if isinstance(hello, list) and b"replica" in hello:
                return redis.ReadOnlyError(status_code="READONLY")
            self._role_due = now + _ASK_ROLE_EVERY
        return next((reply for reply in replies if isinstance(reply, ResponseError)), replies)


class Connection(_Policy):
    def __init__(self, url: str, retry_timeout: float = 30) -> None:
        super().__init__(url, retry_timeout, redis)

    def run(self, flow: Flow[T], retry_timeout: float | None = None) -> T:
        """The flow's result. An outage is waited out for `retry_timeout` seconds."""
        return drive(self._steps(flow, retry_timeout), self._exchange, _ERRORS)

    def close(self) -> None:
        self._pool.disconnect()
        if isinstance(self._pool, redis.SentinelConnectionPool):
            self._pool.sentinel_manager.close()

    def _exchange(self, batch: list[Command]) -> Any:
        request = packed(batch)
        pooled = self._pool.get_connection()
        replies: list[Any] = []
        try:
            if self._is_stale(pooled):
                pooled.disconnect()
                pooled.connect()
            pooled.send_packed_command([request])
            for _ in batch:
                try:
                    replies.append(pooled.read_response())
                except ResponseError as error:
                    replies.append(error)
        except BaseException:
            pooled.disconnect()  # Unread replies would answer the next batch.
            raise
        finally:
            self._pool.release(pooled)
        return replies


class AsyncConnection(_Policy):
    def __init__(self, url: str, retry_timeout: float = 30) -> None:
        super().__init__(url, retry_timeout, redis.asyncio)

    async def run(self, flow: Flow[T], retry_timeout: float | None = None) -> T:
        return await drive_async(self._steps(flow, retry_timeout), self._exchange, _ERRORS)

    async def close(self) -> None:
        await self._pool.disconnect()
        if isinstance(self._pool, redis.asyncio.SentinelConnectionPool):
            for sentinel in self._pool.sentinel_manager.sentinels:
                await sentinel.aclose()

    async def _exchange(self, batch: list[Command]) -> Any:
        return await self._round_trip(packed(batch), len(batch))

    async def _round_trip(self, request: bytes, commands: int) -> list[Any]:
        pooled = await self._pool.get_connection()
        replies: list[Any] = []
        try:
            if self._is_stale(pooled):
                await pooled.disconnect(nowait=True)
                await pooled.connect()
            await pooled.send_packed_command([request])
            for _ in range(commands):
                try:
                    replies.append(await pooled.read_response())
                except ResponseError as error:
                    replies.append(error)
        except BaseException:
            await pooled.disconnect(nowait=True)
            raise
        finally:
            await self._pool.release(pooled)
        return replies


class SharedConnection(AsyncConnection):
    """Sends the batches of concurrent jobs together: one round trip, and one sync to disk, for all.

    Each caller packs its own batch, so what cannot be packed fails nobody else. A batch with a blocking
    read goes by itself.
    """

    def __init__(self, url: str, retry_timeout: float) -> None:
        super().__init__(url, retry_timeout)
        self._waiting: list[tuple[bytes, int, asyncio.Future[list[Any]]]] = []
        self._sender: asyncio.Task[None] | None = None

    async def _exchange(self, batch: list[Command]) -> Any:
        if any(command[0] == "XREAD" for command in batch):
            return await super()._round_trip(packed(batch), len(batch))
        return await super()._exchange(batch)

    async def _round_trip(self, request: bytes, commands: int) -> list[Any]:
        replies: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, commands, replies))
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send())
        return await replies

    async def _send(self) -> None:
        while self._waiting:
            requests, counts, futures = zip(*self._waiting, strict=True)
            self._waiting = []
            try:
                replies = iter(await super()._round_trip(b"".join(requests), sum(counts)))
            except Exception as error:
                for future in futures:
                    if not future.done():
                        future.set_exception(error)
                continue
            for count, future in zip(counts, futures, strict=True):
                own = [next(replies) for _ in range(count)]
                if not future.done():
                    future.set_result(own)
