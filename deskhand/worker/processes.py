"""Runs several workers under one command. Where it is safe, they are forked, and share their libraries' memory."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import wait
from typing import Any

log = logging.getLogger("deskhand.worker")

Work = Callable[[Callable[[], None]], None]
"""Runs one worker, and calls its argument once the worker is ready. It must be fit for pickling."""

_START_METHOD = "spawn" if sys.platform == "darwin" else "fork"
"""On macOS, system calls such as the one behind `getproxies()` may crash a forked process."""


def run_several(count: int, work: Work) -> None:
    """Run until a signal. A worker that exits is replaced, unless it never became ready: then all stop."""
    if _START_METHOD == "fork":
        # Not the project, whose modules may open connections or start threads as they load.
        for module in ("deskhand.worker.runner", "deskhand.llm.configured", "celery.apps.worker"):
            import_module(module)
        gc.freeze()
    context: Any = multiprocessing.get_context(_START_METHOD)
    running: dict[Any, Any] = {}
    try:
        while True:
            while len(running) < count:
                ready = context.Event()
                child = context.Process(target=_child, args=(work, ready))
                running[child] = ready
                child.start()
            ended = wait([child.sentinel for child in running])
            for child in [child for child in running if child.sentinel in ended]:
                child.join()
                if not running.pop(child).is_set():
                    sys.exit(1)  # The child has already reported why.
                log.warning("Worker %s ended with status %s; starting another", child.pid, child.exitcode)
    finally:
        started = [child for child in running if child.pid]
        for child in started:
            child.terminate()
        for child in started:
            child.join()


def _child(work: Work, ready: Any) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    work(ready.set)


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
