"""Runs a stdio server so that it ends with the worker, even one that was killed: `tether.py COMMAND…`.

The SDK starts this script as the leader of a new process group, which the server and its children share.
Closing standard input only asks a server to exit, which a busy or hung one ignores.
"""

import os
import select
import signal
import subprocess
import sys
import threading
import time

_GRACE_SECONDS = 1


def _end_with_worker() -> None:
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)  # Without reading: the input belongs to the server.
    hang_up.poll()
    for number in (signal.SIGTERM, signal.SIGKILL):
        time.sleep(_GRACE_SECONDS)
        os.killpg(os.getpid(), number)


def main(command: list[str]) -> None:
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]} ({error.strerror}).")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_worker, daemon=True).start()
    server.wait()
    # A child that it left behind would hold its output open, and hide its death from the worker.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
