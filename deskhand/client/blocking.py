"""The client for ordinary code."""

from collections.abc import Callable, Iterable, Iterator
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
from deskhand.steps import Steps, drive

P = ParamSpec("P")
T = TypeVar("T")


class Job:
    def __init__(self, client: "Client", handle: jobs.Handle) -> None:
        self._client, self._handle = client, handle
        self.id, self.thread = handle.id, handle.thread

    def __repr__(self) -> str:
        return f"<Job {self.id}>"

    def wait(self, timeout: float | None = None) -> Result:
        """The result, once the job has ended or needs a person. Raises TimeoutError after `timeout` s."""
        return self._client._run(jobs.wait, timeout, self._handle, timeout)

    def result(self) -> Result:
        """The job as it stands now."""
        return self._client._run(jobs.result, None, self._handle)

    def trace(self) -> list[Step]:
        """Each step so far, with its times and tokens."""
        return self._client._run(trace, None, self._handle)

    def resume(self, value: Any = None, interrupt: str | None = None) -> None:
        """Answer the job's interrupt, or the one with this id. The job goes on."""
        self._client._run(resume, None, self._handle, value, interrupt)

    def cancel(self) -> bool:
        """Stop the job; False if it had already ended. A write that is under way is left to finish."""
        return self._client._run(jobs.cancel, None, self._handle)

    def events(self, after: str | None = None, timeout: float | None = None) -> Iterator[Event]:
        """The job's events as they happen, from the start or `after` an event's id, until it has ended."""
        return self._client._read(self._client._flows.job_feed(self._handle, after, timeout), timeout)


class Batch:
    def __init__(self, client: "Client", handles: list[jobs.Handle]) -> None:
        self._client, self._handles = client, handles
        self.jobs = [Job(client, each) for each in handles]

    def __repr__(self) -> str:
        return f"<Batch of {len(self.jobs):,} jobs>"

    def progress(self) -> Progress:
        """How many of its jobs have each status."""
        return self._client._drive(batches.progress(self._handles))

    def wait(
        self, timeout: float | None = None, on_progress: Callable[[Progress], object] | None = None
    ) -> list[Result]:
        """The results in order, once each job has ended or needs a person. `on_progress` is told of each change."""
        return self._client._drive(batches.wait(self._handles, timeout, on_progress), timeout)

    def cancel(self) -> int:
        """Stop its jobs, and return how many had not ended."""
        return self._client._drive(batches.cancel(self._handles))


def _method(flow: Callable[P, Flow[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(flow, None, *args, **kwargs)

    return described_by(flow, method)


def _job_method(flow: Callable[P, Flow[jobs.Handle]]) -> Callable[Concatenate["Client", P], Job]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Job:
        return Job(self, self._run(flow, None, *args, **kwargs))

    return described_by(flow, method)


class Client:
    """Reaches a desk at a Redis or HTTP URL; else at DESKHAND_REDIS_URL; else the one of `deskhand up`.

    It is safe to share between threads.
    """

    def __init__(self, url: str | None = None, *, api_key: str | None = None) -> None:
        self._connection, self._flows = connect(url, api_key, awaited=False)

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

    def submit_many(
        self, items: Iterable[Item], *, priority: Priority = "low", key: str | None = None, **common: Any
    ) -> Batch:
        """Submit each text, or dict of `submit`'s options, with the `common` options unless it has its own.

        With a `key`, the same call again gives the same jobs, and submits only those that are missing.
        """
        return self._drive(
            batches.submit_many(items, key, common | {"priority": priority}, partial(Batch, self))
        )

    def events(
        self, thread: str, *, user: str | None = None, after: str | None = None, timeout: float | None = None
    ) -> Iterator[Event]:
        """A thread's events, replies by staff among them, from now or `after` an event's id."""
        return self._read(self._flows.thread_feed(thread, user, after, timeout), timeout)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _run(
        self, flow: Callable[P, Flow[T]], retry_timeout: float | None, /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        result: T = self._connection.run(self._flows.call(flow, *args, **kwargs), retry_timeout)
        return result

    def _drive(self, steps: Steps[T], retry_timeout: float | None = None) -> T:
        return drive(steps, lambda step: self._run(step[0], retry_timeout, *step[1:]), (DeskhandError,))

    def _read(self, feed: Any, retry_timeout: float | None) -> Iterator[Event]:
        while not feed.ended:
            yield from self._connection.run(feed.read(), retry_timeout)
