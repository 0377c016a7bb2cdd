"""The worker that `ask` and `chat` start for themselves, and the check that commands agree on their work."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from deskhand import layout
from deskhand.codec import digest
from deskhand.embedded import locks
from deskhand.errors import ConfigError, Unavailable
from deskhand.settings import settings

READY = "ready"
_GRACE_SECONDS = 3


@contextlib.contextmanager
def enlisted(*, resident: bool) -> Iterator[bool]:
    """Count this command among those that run workers, and say whether it has to run one.

    Any worker takes any job, so all must have the same project and model. A passing command that brings
    neither of its own leaves the work to `deskhand up`.
    """
    config = settings()
    model = config.model and f"{config.model} ({digest(config.openai_base_url)[:6]})"
    database = config.database_url and digest(config.database_url)
    given = {"project": layout.own() and str(layout.own()), "model": model, "database": database}
    with contextlib.ExitStack() as stack:
        with locks.lock("gate"):
            served = not resident and locks.holder("resident") is not None
            theirs = json.loads(locks.holder("workers") or json.dumps(given))
            for what, mine in given.items():
                if mine != theirs[what] and (mine or not served):
                    raise ConfigError(
                        f"Another deskhand command is using {config.home} with a different {what}; "
                        "stop it, or give this one its own DESKHAND_HOME."
                    )
            if not served:
                locks.write(stack.enter_context(locks.lock("workers", shared=True)), json.dumps(given))
            if resident:
                stack.enter_context(locks.lock("resident", shared=True))
        yield not served


def report_to_parent(text: str) -> None:
    """For a child worker: READY, or why it cannot start."""
    with contextlib.suppress(OSError):  # The parent is gone.
        os.write(0, f"{json.dumps(text)}\n".encode())


def log_path() -> Path:
    return settings().home / "worker.log"


class ChildWorker:
    """A worker process that ends when this one does, even if this one is killed."""

    _line: socket.socket

    def __init__(self, *arguments: Path, module: str = "deskhand.embedded.child") -> None:
        self._command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
        self._start()

    def wait_until_ready(self) -> None:
        with self._line.makefile(encoding="utf-8") as line:
            report = json.loads(line.readline() or "null")
        if report is None:
            raise Unavailable(f"The worker stopped as it started; {log_path()} says why.")
        if report != READY:
            raise ConfigError(report)
        self._ready = True

    def revive(self) -> None:
        """Start it again if a tool has brought it down, so that the job can come to an end."""
        if self._process.poll() is not None:
            self._line.close()
            self._start()
            self.wait_until_ready()

    def stop(self, *, hurry: bool) -> None:
        """It may hold another command's job, so it finishes its work unless there is a hurry."""
        self._line.close()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(0 if not self._ready else _GRACE_SECONDS if hurry else None)
        finally:
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        self._ready = False
        self._line, theirs = socket.socketpair()
        log_path().touch(mode=0o600)
        with theirs, log_path().open("ab") as log:
            self._process = subprocess.Popen(
                self._command,
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
