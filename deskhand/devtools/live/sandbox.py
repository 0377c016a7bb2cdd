"""The sandbox's process: a Redis and records of its own, and a worker that makes no write.

Its standard input is a socket to the command, and it ends when that closes.
"""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from deskhand.devtools.studio import cut_off
from deskhand.embedded.redis import server_binary
from deskhand.embedded.worker import READY, report_to_parent
from deskhand.engine import keys
from deskhand.engine.connection import Connection, replies_to
from deskhand.errors import DeskhandError, Unavailable

_JOBS_AT_ONCE = 16
_SOCKET = "redis.sock"


def redis_url_in(folder: Path) -> str:
    return f"unix://{folder / _SOCKET}"


def main(root: Path, folder: Path) -> None:
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(cut_off(redis_url_in(folder)))
        command = [server_binary(), "--port", "0", "--unixsocket", _SOCKET, "--save", ""]
        server = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
        stack.callback(server.kill)
        try:
            _start_worker(root, folder, server)
        except DeskhandError as error:
            return report_to_parent(str(error))
        report_to_parent(READY)
        with suppress(OSError):
            os.read(0, 1)


def _start_worker(root: Path, folder: Path, server: subprocess.Popen[bytes]) -> None:
    """With no Celery, so that none of the project's own tasks runs here."""
    from deskhand.devtools.live.dry_job import DryJob
    from deskhand.worker.runner import Runner
    from deskhand.worker.slots import Slots

    while not (folder / _SOCKET).exists():
        with suppress(subprocess.TimeoutExpired):
            raise Unavailable(
                f"The sandbox's Redis stopped as it started, with the code {server.wait(0.01)}."
            )
    runner = Runner(root, Slots(_JOBS_AT_ONCE, [keys.JOB_QUEUE]), lambda: None, dry_run=DryJob)
    runner.start()

    def keep_waking() -> None:
        with closing(Connection(redis_url_in(folder))) as redis, suppress(DeskhandError):
            while True:
                if redis.run(replies_to(("BLPOP", keys.CELERY_PREFIX + keys.JOB_QUEUE, 1)))[0]:
                    runner.wake(keys.JOB_QUEUE, 0)

    threading.Thread(target=keep_waking, daemon=True).start()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
    os._exit(0)  # A node may still be running in a thread.
