"""A spare copy of the vaults' key, for a desk with no DESKHAND_SECRET_KEY.

That key is in Redis, and the archive may outlive Redis. The copy is in neither the database nor DESKHAND_HOME, so
that a backup of the database never holds what opens it.
"""

import logging
from pathlib import Path

from platformdirs import user_data_path

from deskhand.engine import keys
from deskhand.engine.connection import Connection, replies_to
from deskhand.records.identity import database_id
from deskhand.settings import settings

log = logging.getLogger("deskhand.archive")


def keep_copy(redis: Connection) -> None:
    (secret,) = redis.run(replies_to(("GET", keys.SECRET)))
    if settings().secret_key or not secret:
        return
    path = _path()
    try:
        known = _read(path)
        if new := [key for key in secret.split() if key not in known]:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            with path.open("ab") as file:
                file.write(b"".join(key + b"\n" for key in new))
    except OSError as error:
        log.warning("Only Redis has the vaults' key (%s: %s); set DESKHAND_SECRET_KEY", path, error.strerror)


def load_copy(redis: Connection) -> None:
    """If Redis has made a new key meanwhile, the old one joins it, and only opens."""
    for key in _read(_path()):
        _, secret = redis.run(replies_to(("SET", keys.SECRET, key, "NX"), ("GET", keys.SECRET)))
        if key not in secret.split():
            redis.run(replies_to(("APPEND", keys.SECRET, b" " + key)))


def _path() -> Path:
    return user_data_path("deskhand-keys") / database_id()


def _read(path: Path) -> list[bytes]:
    return path.read_bytes().split() if path.is_file() else []
