"""The process of `ChildWorker`. Its standard input is a socket to the parent."""

import contextlib
import gc
import os
import signal
import sys
import threading
from pathlib import Path

from deskhand.embedded import redis
from deskhand.embedded.worker import READY, report_to_parent


def _stop_with_parent() -> None:
    with contextlib.suppress(OSError):
        os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _ready() -> None:
    gc.enable()
    report_to_parent(READY)
    threading.Thread(target=_stop_with_parent, daemon=True).start()


def main(root: Path) -> None:
    gc.disable()  # Imports make little garbage, and searching it would add a tenth to the start.
    from deskhand.worker.serve import serve

    # As one of its users, this process stops Redis if the parent was killed before it could.
    with redis.running():
        try:
            serve(root, _ready)
        except SystemExit as end:
            if isinstance(end.code, str):
                report_to_parent(end.code)
            raise


if __name__ == "__main__":
    main(Path(sys.argv[1]))
