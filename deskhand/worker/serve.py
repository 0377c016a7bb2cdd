"""Running a project's Celery app in this process."""

import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from celery import signals
from celery.worker import state

from deskhand.project.imports import put_on_path
from deskhand.worker.app import create_app


def serve(
    root: Path, on_ready: Callable[[], None], queues: Sequence[str] | None = None, **options: Any
) -> None:
    """Work until SIGTERM or Ctrl-C, then finish what is in hand. Any other end exits with an error."""
    # Celery's warning is about pickled tasks, and ours are JSON.
    warnings.filterwarnings("ignore", message="(?s).*superuser privileges")
    # This one is about tasks that run twice after a reconnection, which leases rule out.
    warnings.filterwarnings("ignore", message="(?s).*worker_cancel_long_running_tasks_on_connection_loss")
    signals.worker_ready.connect(lambda **_: on_ready(), weak=False)
    app = _app_of(root)
    quiet_start = {"quiet": True, "without_mingle": True, "without_gossip": True, "without_heartbeat": True}
    worker = app.Worker(queues=queues, loglevel="WARNING", redirect_stdouts=False, **quiet_start, **options)
    worker.start()
    was_signalled = state.should_stop is not None or state.should_terminate is not None
    if not was_signalled and worker.exitcode != 0:
        sys.exit(worker.exitcode or 1)


def _app_of(root: Path) -> Any:
    """Return the project's own app, to which it may have added tasks. A plain LangGraph project has none."""
    own = [path for path in (root / "workers" / "__init__.py", root / "workers.py") if path.is_file()]
    if not (own and b"deskhand" in own[0].read_bytes()):
        return create_app(root)
    put_on_path([root])
    return import_module("workers").app
