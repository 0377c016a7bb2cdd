"""Where Redis is: the configured URL, or the private socket of the embedded server."""

import os
import stat
from pathlib import Path

from deskhand.codec import digest
from deskhand.errors import ConfigError


def redis_url() -> str:
    from deskhand.settings import settings  # Slow to import, and a client given a URL needs none.

    return settings().redis_url or f"unix://{embedded_socket(settings().home)}"


def embedded_socket(home: Path) -> Path:
    # Not inside `home`: a socket's path may have only about 100 bytes.
    folder = _socket_folder()
    folder.mkdir(mode=0o700, exist_ok=True)
    info = folder.lstat()
    if not stat.S_ISDIR(info.st_mode) or info.st_uid != os.getuid() or info.st_mode & 0o077:
        raise ConfigError(f"{folder} is not private to you; remove it, or set DESKHAND_REDIS_URL.")
    return folder / f"{digest(str(home))}.sock"


def is_embedded(url: str) -> bool:
    return url.startswith(f"unix://{_socket_folder()}/")


def shown(url: str) -> str:
    """The address without its credentials."""
    scheme, _, hosts, path, _ = split(url)
    return f"{scheme}://{hosts}{path}"


def split(url: str) -> tuple[str, str, str, str, str]:
    """The scheme, credentials, hosts, path and query. `urlsplit` refuses a list of IPv6 hosts."""
    scheme, _, rest = url.partition("://")
    rest, _, query = rest.partition("#")[0].partition("?")
    place, slash, path = rest.partition("/")
    credentials, _, hosts = place.rpartition("@")
    return scheme.lower(), credentials, hosts, slash + path, query


def _socket_folder() -> Path:
    return Path(f"/tmp/deskhand-{os.getuid()}")
