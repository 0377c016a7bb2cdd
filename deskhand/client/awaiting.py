"""The client for async code. The methods are documented on their blocking twins."""

from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from deskhand.client.methods import described_by
from deskhand.results import Event, Result
from deskhand.store import decisions, jobs
from deskhand.store.address import redis_url
from deskhand.store.link import AsyncLink, Flow
from deskhand.store.submit import forget, submit

P = ParamSpec("P")
T = TypeVar("T")


class AsyncJob:
    def __init__(self, link: AsyncLink, handle: jobs.Handle) -> None:
        self._link, self._handle = link, handle
        self.id, self.thread = handle.id, handle.thread

    def __repr__(self) -> str:
        return f"<AsyncJob {self.id}>"

    async def wait(self, timeout: float | None = None) -> Result:
        return await self._link.run(jobs.wait(self._handle, timeout), patience=timeout)

    async def result(self) -> Result:
        return await self._link.run(jobs.result(self._handle))

    async def cancel(self) -> bool:
        return await self._link.run(jobs.cancel(self._handle))

    async def events(self, after: str | None = None, timeout: float | None = None) -> AsyncIterator[Event]:
        feed = jobs.Feed(self._handle, after, timeout)
        while not feed.ended:
            for event in await self._link.run(feed.read(), patience=timeout):
                yield event


def _method(flow: Callable[P, Flow[T]]) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._link.run(flow(*args, **kwargs))

    return described_by(flow, method)


def _job_method(
    flow: Callable[P, Flow[jobs.Handle]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, AsyncJob]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncJob:
        return AsyncJob(self._link, await self._link.run(flow(*args, **kwargs)))

    return described_by(flow, method)


class AsyncClient:
    """`Client`, with every method awaited. It belongs to one event loop."""

    def __init__(self, url: str | None = None) -> None:
        self._link = AsyncLink(url or redis_url())

    submit = _job_method(submit)
    job = _job_method(jobs.find)
    messages = _method(jobs.messages)
    jobs = _method(jobs.recent)
    approvals = _method(decisions.approvals)
    approve = _method(decisions.approve)
    reject = _method(decisions.reject)
    unsettled = _method(decisions.unsettled)
    settle = _method(decisions.settle)
    forget = _method(forget)

    async def close(self) -> None:
        await self._link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()
