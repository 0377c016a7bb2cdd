"""The client for async code. The methods are documented on their blocking twins."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from functools import partial
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from deskhand.client import batches
from deskhand.client.batches import Item, Progress
from deskhand.client.connect import connect
from deskhand.client.hand_offs import finish, settle
from deskhand.client.merge import merge_user
from deskhand.client.methods import described_by
from deskhand.client.retry import retry
from deskhand.client.schedules import schedule, schedules
from deskhand.client.submit import forget, resume, submit
from deskhand.engine import decisions, jobs, lists, threads
from deskhand.engine.connection import Flow
from deskhand.engine.schedules.stored import unschedule
from deskhand.engine.trace import trace
from deskhand.engine.visitors import visitor_token
from deskhand.errors import DeskhandError
from deskhand.results import Event, Priority, Result, Step
from deskhand.steps import Steps, drive_async

P = ParamSpec("P")
T = TypeVar("T")


class AsyncJob:
    def __init__(self, client: "AsyncClient", handle: jobs.Handle) -> None:
        self._client, self._handle = client, handle
        self.id, self.thread = handle.id, handle.thread

    def __repr__(self) -> str:
        return f"<AsyncJob {self.id}>"

    async def wait(self, timeout: float | None = None) -> Result:
        return await self._client._run(jobs.wait, timeout, self._handle, timeout)

    async def result(self) -> Result:
        return await self._client._run(jobs.result, None, self._handle)

    async def trace(self) -> list[Step]:
        return await self._client._run(trace, None, self._handle)

    async def resume(self, value: Any = None, interrupt: str | None = None) -> None:
        await self._client._run(resume, None, self._handle, value, interrupt)

    async def cancel(self) -> bool:
        return await self._client._run(jobs.cancel, None, self._handle)

    def events(self, after: str | None = None, timeout: float | None = None) -> AsyncIterator[Event]:
        return self._client._read(self._client._flows.job_feed(self._handle, after, timeout), timeout)


class AsyncBatch:
    def __init__(self, client: "AsyncClient", handles: list[jobs.Handle]) -> None:
        self._client, self._handles = client, handles
        self.jobs = [AsyncJob(client, each) for each in handles]

    def __repr__(self) -> str:
        return f"<AsyncBatch of {len(self.jobs):,} jobs>"

    async def progress(self) -> Progress:
        return await self._client._drive(batches.progress(self._handles))

    async def wait(
        self, timeout: float | None = None, on_progress: Callable[[Progress], object] | None = None
    ) -> list[Result]:
        return await self._client._drive(batches.wait(self._handles, timeout, on_progress), timeout)

    async def cancel(self) -> int:
        return await self._client._drive(batches.cancel(self._handles))


def _method(flow: Callable[P, Flow[T]]) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(flow, None, *args, **kwargs)

    return described_by(flow, method)


def _job_method(
    flow: Callable[P, Flow[jobs.Handle]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, AsyncJob]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncJob:
        return AsyncJob(self, await self._run(flow, None, *args, **kwargs))

    return described_by(flow, method)


class AsyncClient:
    """`Client`, with every method awaited. It belongs to one event loop."""

    def __init__(self, url: str | None = None, *, api_key: str | None = None) -> None:
        self._connection, self._flows = connect(url, api_key, awaited=True)

    submit = _job_method(submit)
    job = _job_method(jobs.find)
    retry = _job_method(retry)
    jobs = _method(lists.jobs)
    approvals = _method(lists.approvals)
    approve = _method(decisions.approve)
    reject = _method(decisions.reject)
    unsettled = _method(lists.unsettled)
    settle = _method(settle)
    complete = _method(decisions.complete)
    messages = _method(threads.messages)
    file = _method(threads.file)
    thread = _method(threads.find)
    hand_offs = _method(lists.hand_offs)
    take_over = _method(threads.take_over)
    reply = _method(threads.reply)
    release = _method(threads.release)
    finish = _method(finish)
    forget = _method(forget)
    schedule = _method(schedule)
    schedules = _method(schedules)
    unschedule = _method(unschedule)
    visitor_token = _method(visitor_token)
    merge_user = _method(merge_user)
    audit = _method(lists.audit)
    unanswered = _method(lists.unanswered)
    threads = _method(lists.conversations)

    async def submit_many(
        self, items: Iterable[Item], *, priority: Priority = "low", key: str | None = None, **common: Any
    ) -> AsyncBatch:
        return await self._drive(
            batches.submit_many(items, key, common | {"priority": priority}, partial(AsyncBatch, self))
        )

    def events(
        self, thread: str, *, user: str | None = None, after: str | None = None, timeout: float | None = None
    ) -> AsyncIterator[Event]:
        return self._read(self._flows.thread_feed(thread, user, after, timeout), timeout)

    async def close(self) -> None:
        await self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def _run(
        self, flow: Callable[P, Flow[T]], retry_timeout: float | None, /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        result: T = await self._connection.run(self._flows.call(flow, *args, **kwargs), retry_timeout)
        return result

    async def _drive(self, steps: Steps[T], retry_timeout: float | None = None) -> T:
        return await drive_async(
            steps, lambda step: self._run(step[0], retry_timeout, *step[1:]), (DeskhandError,)
        )

    async def _read(self, feed: Any, retry_timeout: float | None) -> AsyncIterator[Event]:
        while not feed.ended:
            for event in await self._connection.run(feed.read(), retry_timeout):
                yield event
