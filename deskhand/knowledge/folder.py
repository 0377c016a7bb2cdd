"""Listing the files of a folder of articles, each with a stamp that changes when it does."""

import os
import stat
from contextlib import suppress
from pathlib import Path

Stamp = tuple[int, ...]

# What pages come with, and what editors leave behind.
_NOT_ARTICLES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico", ".mp4", ".css", ".js", ".woff", ".woff2"),
    *(".tmp", ".bak", "~", "thumbs.db", "desktop.ini"),
)
_HIDDEN = (".", "~$", "__MACOSX")


def stamp_of(path: str | Path) -> Stamp | None:
    """Return None for what is no file, or is gone."""
    with suppress(OSError):
        found = os.stat(path)  # noqa: PTH116  A Path for each of 10,000 files would double the time.
        if stat.S_ISREG(found.st_mode):
            return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino
    return None


def scan(folder: Path) -> dict[str, Stamp]:
    """Return each file's stamp, by its path in the folder. Links are followed, to each folder once."""
    stamps: dict[str, Stamp] = {}
    seen = set()

    def list_closed(error: OSError) -> None:
        """Reading it as a file then names the fault."""
        if isinstance(error, PermissionError):
            stamps[os.path.relpath(error.filename, folder)] = ()

    for parent, folders, names in os.walk(folder, onerror=list_closed, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for name in sorted(names):
            is_article = not (name.startswith(_HIDDEN) or name.lower().endswith(_NOT_ARTICLES))
            if is_article and (stamp := stamp_of(f"{parent}/{name}")):
                stamps[prefix + name] = stamp
    return stamps
