"""File locks in DESKHAND_HOME. The system drops a lock when its holder dies, so none is ever stale."""

import fcntl
from typing import IO

from deskhand.settings import settings


def lock(name: str, *, shared: bool = False) -> IO[str]:
    """Wait for the lock. It is held until the file is closed."""
    file = _open(name)
    try:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
    except BaseException:
        file.close()
        raise
    return file


def holder(name: str) -> str | None:
    """What the lock's holders wrote in it, or None if it is free. Ask only while holding `gate`."""
    with _open(name) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            return file.read()
    return None


def write(file: IO[str], text: str) -> None:
    file.truncate(0)
    file.write(text)
    file.flush()


def _open(name: str) -> IO[str]:
    return (settings().make_home() / f"{name}.lock").open("a+", encoding="utf-8")
