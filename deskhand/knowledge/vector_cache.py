"""Passages' vectors on disk, so that a restart or another worker does not pay the provider for them again."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256

from deskhand.errors import ConfigError
from deskhand.settings import settings

log = logging.getLogger("deskhand.knowledge")

FILE = "embeddings.sqlite"
_FAULTS = (sqlite3.Error, ConfigError)


def load(model: str, texts: Sequence[str]) -> dict[str, bytes]:
    """Return the stored vector of each text that has one."""
    query = "SELECT vector FROM vectors WHERE key = ?"
    with suppress(*_FAULTS), _opened() as cache:
        rows = {text: cache.execute(query, [_key(model, text)]).fetchone() for text in texts}
        return {text: row[0] for text, row in rows.items() if row}
    return {}


def store(model: str, vectors: Mapping[str, bytes]) -> None:
    """Without a cache everything still works."""
    rows = [(_key(model, text), vector) for text, vector in vectors.items()]
    try:
        with _opened() as cache, cache:
            cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
    except _FAULTS as error:
        log.warning("The help articles' vectors cannot be kept in %s: %s", FILE, error)


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(settings().make_home() / FILE)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
        yield cache


def _key(model: str, text: str) -> bytes:
    return sha256(f"{model}\n{text}".encode()).digest()
