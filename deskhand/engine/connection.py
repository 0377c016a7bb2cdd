"""Sync and async Redis pipelines, with retries.

A flow is a generator that yields a batch of commands and is sent their raw replies. It does no I/O, so
one flow serves `Connection` and `AsyncConnection` alike. Every batch must be safe to send twice: when a connection
breaks, nobody knows whether Redis got it. An empty batch costs no round trip.
"""

import asyncio
import math
import time
from collections.abc import Generator
from typing import Any, TypeVar

import hiredis
import redis
import redis.asyncio
from redis.exceptions import AuthenticationError, NoScriptError, OutOfMemoryError, ResponseError

from deskhand.engine import keys
from deskhand.engine.address import is_embedded, shown
from deskhand.engine.scripts import Command, load_all, script
from deskhand.errors import Busy, ConfigError, NeedsUpgrade, Unavailable, WaitTimeout
from deskhand.steps import Steps, drive, drive_async

T = TypeVar("T")
Flow = Generator[list[Command], list[Any], T]

LONGEST_BLOCK = 2.0
"""Seconds that one blocking read may last: under the socket's timeout, which finds a dead connection."""
_OPTIONS: dict[str, Any] = {"protocol": 2, "socket_timeout": 5, "max_connections": 100_000}
_ERRORS = (redis.ConnectionError, redis.TimeoutError, OSError, ResponseError)
_PAUSE = 0.1


def replies_to(*commands: Command) -> Flow[list[Any]]:
    """The flow of one batch."""
    return (yield list(commands))


def _packed(batch: list[Command]) -> list[bytes]:
    return [b"".join(map(hiredis.pack_command, batch))]  # type: ignore[arg-type]


class _Policy:
    """What both connections do about errors, as steps: a batch to send, or seconds to pause."""

    def __init__(self, url: str, retry_timeout: float) -> None:
        self.url = url
        self._retry_timeout = retry_timeout
        self._reached = False
        self._failing_since = math.inf

    def _make_pool(self, kind: Any) -> Any:
        try:
            return kind.from_url(self.url, **_OPTIONS)
        except ValueError:
            raise ConfigError("The Redis URL is malformed; write it as redis://HOST:PORT/DB.") from None

    def _steps(self, flow: Flow[T], retry_timeout: float | None) -> Steps[T]:
        if not self._reached:
            # No retries yet: a wrong address should fail at once.
            (stored,) = yield from self._deliver([script("format")], 0)
            if stored < keys.FORMAT_VERSION:
                raise NeedsUpgrade("Redis holds the state of an earlier release; run `deskhand migrate`.")
            if stored > keys.FORMAT_VERSION:
                raise ConfigError(
                    f"Redis holds state in format {stored}, and this Deskhand reads format "
                    f"{keys.FORMAT_VERSION}; install the release that wrote it, or a later one."
                )
            self._reached = True
        retry_timeout = self._retry_timeout if retry_timeout is None else retry_timeout
        replies: Any = None
        while True:
            try:
                batch = flow.send(replies)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            replies = (yield from self._deliver(batch, retry_timeout)) if batch else []

    def _deliver(self, batch: list[Command], retry_timeout: float) -> Steps[list[Any]]:
        give_up = time.monotonic() + retry_timeout
        loads: list[Command] = []
        while True:
            replies = yield [*loads, *batch]
            if isinstance(replies, AuthenticationError):
                raise ConfigError(f"Redis at {shown(self.url)} refused the password; check the Redis URL.")
            if isinstance(replies, ResponseError):
                replies = [replies]
            if isinstance(replies, Exception):
                now = time.monotonic()
                self._failing_since = min(self._failing_since, now)
                if now < give_up:
                    yield _PAUSE
                    continue
                if self._reached and now - self._failing_since < self._retry_timeout:
                    raise WaitTimeout(f"The connection to Redis at {shown(self.url)} timed out; try again.")
                raise self._unreachable()
            self._failing_since = math.inf
            error = next((reply for reply in replies if isinstance(reply, ResponseError)), None)
            if error is None:
                return list(replies[len(loads) :])
            if isinstance(error, NoScriptError):
                loads = load_all()
            elif isinstance(error, OutOfMemoryError) or "OOM command" in str(error):
                raise Busy("Redis is full; raise its maxmemory or lower DESKHAND_RETENTION_DAYS.")
            else:
                raise Unavailable(f"Redis refused a command ({error}); run `deskhand doctor`.")

    def _unreachable(self) -> Unavailable:
        if is_embedded(self.url):
            return Unavailable(
                "No desk is running for this folder; start `deskhand up` here, "
                "or set DESKHAND_HOME or DESKHAND_REDIS_URL."
            )
        return Unavailable(f"Cannot reach Redis at {shown(self.url)}; start it, or check DESKHAND_REDIS_URL.")


class Connection(_Policy):
    def __init__(self, url: str, retry_timeout: float = 30) -> None:
        super().__init__(url, retry_timeout)
        self._pool = self._make_pool(redis.ConnectionPool)

    def run(self, flow: Flow[T], retry_timeout: float | None = None) -> T:
        """The flow's result. An outage is waited out for `retry_timeout` seconds."""
        return drive(self._steps(flow, retry_timeout), self._exchange, _ERRORS)

    def close(self) -> None:
        self._pool.disconnect()

    def _exchange(self, batch: list[Command]) -> Any:
        pooled = self._pool.get_connection()
        replies: list[Any] = []
        try:
            pooled.send_packed_command(_packed(batch))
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
        super().__init__(url, retry_timeout)
        self._pool = self._make_pool(redis.asyncio.ConnectionPool)

    async def run(self, flow: Flow[T], retry_timeout: float | None = None) -> T:
        return await drive_async(self._steps(flow, retry_timeout), self._exchange, _ERRORS)

    async def close(self) -> None:
        await self._pool.disconnect()

    async def _exchange(self, batch: list[Command]) -> Any:
        pooled = await self._pool.get_connection()
        replies: list[Any] = []
        try:
            await pooled.send_packed_command(_packed(batch))
            for _ in batch:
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

    It must not be used for a blocking read.
    """

    def __init__(self, url: str, retry_timeout: float) -> None:
        super().__init__(url, retry_timeout)
        self._waiting: list[tuple[list[Command], asyncio.Future[Any]]] = []
        self._sender: asyncio.Task[None] | None = None

    async def _exchange(self, batch: list[Command]) -> Any:
        replies = asyncio.get_running_loop().create_future()
        self._waiting.append((batch, replies))
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send())
        return await replies

    async def _send(self) -> None:
        while self._waiting:
            sending, self._waiting = self._waiting, []
            try:
                replies = iter(
                    await super()._exchange([command for batch, _ in sending for command in batch])
                )
            except Exception as error:
                for _, future in sending:
                    if not future.done():
                        future.set_exception(error)
                continue
            for batch, future in sending:
                own = [next(replies) for _ in batch]
                if not future.done():
                    future.set_result(own)
