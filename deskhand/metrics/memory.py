"""What was seen in a large SQLite file's columns, kept for the next process until the file changes."""

import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import URL, Table

from deskhand.errors import ConfigError
from deskhand.metrics.survey import Contents
from deskhand.settings import settings

_KEPT = TypeAdapter(tuple[str, dict[str, Contents]])
# A file written again within one tick of its clock keeps its time.
_SETTLED_SECONDS = 2


class Memory:
    """Make it before the columns are looked at. Failing to read or write it costs only another look."""

    def __init__(self, url: URL, tables: Iterable[Table]) -> None:
        self._columns = {repr((table.name, each.name)): each for table in tables for each in table.columns}
        self._stamp = _stamp(Path(str(url.database))) if url.drivername == "sqlite" else None
        self._path = settings().home / "surveys" / blake2b(str(url).encode(), digest_size=8).hexdigest()
        self._kept: dict[str, Contents] = {}
        with suppress(OSError, ValidationError):
            stamp, kept = _KEPT.validate_json(self._path.read_bytes())
            self._kept = kept if stamp == self._stamp else {}
        for name in self._kept.keys() & self._columns.keys():
            self._columns[name].info["contents"] = self._kept[name]

    def keep(self) -> None:
        if not self._stamp:
            return
        seen = {name: found for name, each in self._columns.items() if (found := each.info.get("contents"))}
        if seen != self._kept:
            self._kept = seen
            with suppress(OSError, ConfigError):
                settings().make_home()
                self._path.parent.mkdir(exist_ok=True)
                self._path.write_bytes(_KEPT.dump_json((self._stamp, seen)))


def _stamp(path: Path) -> str | None:
    try:
        files = [each.stat() for each in (path, Path(f"{path.resolve()}-wal")) if each.exists()]
    except OSError:
        return None
    # A reader leaves an empty log behind.
    files = [file for file in files if file.st_size]
    if any(time.time() - file.st_mtime < _SETTLED_SECONDS for file in files):
        return None
    return repr([(file.st_ino, file.st_size, file.st_mtime_ns) for file in files])
