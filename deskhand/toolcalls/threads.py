"""Daemon threads for sync tools and sync nodes. There is always one to be had, however many hang."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from queue import SimpleQueue
from typing import Any

_MAX_IDLE = 32
_idle: list[SimpleQueue[Callable[[], None]]] = []

abandoned: set[object] = set()
"""The attempts and the groups of threads that were given up and still run."""


def in_thread(work: Callable[[], None]) -> None:
    # An idle one is used again, because starting a thread blocks the event loop until it runs.
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="deskhand-tool", daemon=True).start()
    inbox.put(work)


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _MAX_IDLE:
            return
        _idle.append(inbox)


class ThreadGroup:
    """The threads of one job or tool call. Work past the limit queues, and so delays nobody else."""

    LIMIT = 64

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queue: deque[Callable[[], None]] = deque()
        self._running = 0

    def start(self, work: Callable[[], None]) -> None:
        with self._lock:
            self._queue.append(work)
            if self._running == self.LIMIT:
                return
            self._running += 1
        in_thread(self._drain)

    def abandon(self) -> None:
        with self._lock:
            if self._running:
                abandoned.add(self)

    def _drain(self) -> None:
        while work := self._next():
            work()

    def _next(self) -> Callable[[], None] | None:
        with self._lock:
            if self._queue:
                return self._queue.popleft()
            self._running -= 1
            if not self._running:
                abandoned.discard(self)
            return None


thread_group: ContextVar[ThreadGroup] = ContextVar("deskhand_thread_group")


class GroupedExecutor(ThreadPoolExecutor):
    """A loop's default executor, on which LangGraph runs sync nodes. The usual one has a few threads for all."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        group = thread_group.get(None) or ThreadGroup()
        group.start(partial(_resolve, future, partial(fn, *args, **kwargs)))
        return future


def _resolve(future: Future[Any], call: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
