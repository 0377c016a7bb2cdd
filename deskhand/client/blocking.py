"""The client for ordinary code."""

from collections.abc import Callable, Iterator
from typing import Concatenate, ParamSpec, Self, TypeVar

from deskhand.client.methods import described_by
from deskhand.results import Event, Result
from deskhand.store import decisions, jobs
from deskhand.store.address import redis_url
from deskhand.store.link import Flow, Link
from deskhand.store.submit import forget, submit

P = ParamSpec("P")
T = TypeVar("T")


class Job:
    def __init__(self, link: Link, handle: jobs.Handle) -> None:
        self._link, self._handle = link, handle
        self.id, self.thread = handle.id, handle.thread

    def __repr__(self) -> str:
        return f"<Job {self.id}>"

    def wait(self, timeout: float | None = None) -> Result:
        """The result, once the job has ended or needs a person. Raises TimeoutError after `timeout` s."""
        return self._link.run(jobs.wait(self._handle, timeout), patience=timeout)

    def result(self) -> Result:
        """The job as it stands now."""
        return self._link.run(jobs.result(self._handle))

    def cancel(self) -> bool:
        """Stop the job; False if it had already ended. A write that is under way is left to finish."""
        return self._link.run(jobs.cancel(self._handle))

    def events(self, after: str | None = None, timeout: float | None = None) -> Iterator[Event]:
        """The job's events as they happen, from the start or `after` an event's id, until it has ended."""
        feed = jobs.Feed(self._handle, after, timeout)
        while not feed.ended:
            yield from self._link.run(feed.read(), patience=timeout)


def _method(flow: Callable[P, Flow[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._link.run(flow(*args, **kwargs))

    return described_by(flow, method)


def _job_method(flow: Callable[P, Flow[jobs.Handle]]) -> Callable[Concatenate["Client", P], Job]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Job:
        return Job(self._link, self._link.run(flow(*args, **kwargs)))

    return described_by(flow, method)


class Client:
    """Submits jobs over Redis: the given URL, else DESKHAND_REDIS_URL, else the desk of `deskhand up`.

    It is safe to share between threads.
    """

    def __init__(self, url: str | None = None) -> None:
        self._link = Link(url or redis_url())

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

    def close(self) -> None:
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
