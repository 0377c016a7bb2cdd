"""Daemon threads for sync tools. There is always one to be had, however many hang."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

_MAX_IDLE = 32
_idle: list[SimpleQueue[Callable[[], None]]] = []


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
