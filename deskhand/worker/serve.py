"""Running a project's Celery app in this process."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from celery import signals

from deskhand.project import import_from


def serve(
    root: Path, on_ready: Callable[[], None], queues: Sequence[str] | None = None, **options: Any
) -> None:
    """Work until SIGTERM or Ctrl-C, then finish what is in hand."""
    # Celery's warning is about pickled tasks, and ours are JSON.
    warnings.filterwarnings("ignore", message="(?s).*superuser privileges")
    signals.worker_ready.connect(lambda **_: on_ready(), weak=False)
    app = import_from(root, "workers").app
    quiet_start = {"quiet": True, "without_mingle": True, "without_gossip": True, "without_heartbeat": True}
    app.Worker(queues=queues, loglevel="WARNING", redirect_stdouts=False, **quiet_start, **options).start()
