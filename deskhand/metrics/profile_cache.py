"""An on-disk cache of a large SQLite file's column profiles, valid until the file changes."""

import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import URL, Table

from deskhand.errors import ConfigError
from deskhand.metrics.profiling import Contents
from deskhand.settings import settings

_CACHE_FORMAT = TypeAdapter(tuple[str, dict[str, Contents]])
# A file written twice within one clock tick keeps the same mtime.
_SETTLED_SECONDS = 2


class ProfileCache:
    """Create it before profiling any column. A failed read or write only means profiling again."""

    def __init__(self, url: URL, tables: Iterable[Table]) -> None:
        self._columns = {repr((table.name, each.name)): each for table in tables for each in table.columns}
        self._fingerprint = _fingerprint(Path(str(url.database))) if url.drivername == "sqlite" else None
        self._path = settings().home / "surveys" / blake2b(str(url).encode(), digest_size=8).hexdigest()
        self._saved: dict[str, Contents] = {}
        with suppress(OSError, ValidationError):
            fingerprint, saved = _CACHE_FORMAT.validate_json(self._path.read_bytes())
            self._saved = saved if fingerprint == self._fingerprint else {}
        for name in self._saved.keys() & self._columns.keys():
            self._columns[name].info["contents"] = self._saved[name]

    def save(self) -> None:
        if not self._fingerprint:
            return
        seen = {name: found for name, each in self._columns.items() if (found := each.info.get("contents"))}
        if seen != self._saved:
            self._saved = seen
            with suppress(OSError, ConfigError):
                settings().make_home()
                self._path.parent.mkdir(exist_ok=True)
                self._path.write_bytes(_CACHE_FORMAT.dump_json((self._fingerprint, seen)))


def _fingerprint(path: Path) -> str | None:
    try:
        files = [each.stat() for each in (path, Path(f"{path.resolve()}-wal")) if each.exists()]
    except OSError:
        return None
    # A reader leaves an empty WAL file behind.
    files = [file for file in files if file.st_size]
    if any(time.time() - file.st_mtime < _SETTLED_SECONDS for file in files):
        return None
    return repr([(file.st_ino, file.st_size, file.st_mtime_ns) for file in files])
