"""What a client sends over Redis: the store's own flows."""

from collections.abc import Callable
from typing import Any

from deskhand.engine import threads
from deskhand.engine.feed import Feed, JobFeed
from deskhand.toolcalls.ledger import ANONYMOUS

job_feed = JobFeed


def call(flow: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return flow(*args, **kwargs)


def thread_feed(thread: str, user: str | None, after: str | None, timeout: float | None) -> Feed:
    return Feed(threads.id_of(thread, ANONYMOUS if user is None else user), after, timeout)
