"""The one way in to the records: which database, ready for use."""

import atexit
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import URL, Connection, Engine
from sqlalchemy.exc import DBAPIError

from deskhand.errors import ConfigError, TryLater
from deskhand.records import drivers, sample, schema
from deskhand.records.tables import REVISION
from deskhand.settings import settings
from deskhand.toolcalls.context import context_in_job

_engines: dict[URL, Engine] = {}
# Also keeps Alembic, whose state is global, to one thread at a time.
_opening = threading.Lock()


def engine() -> Engine:
    """The records' database, at this release's revision. Under Studio it is a throwaway sample shop."""
    return _engine(may_migrate=False)


def address() -> URL:
    """The records' URL, without opening or creating the database."""
    return _target()[0]


def migrate() -> str:
    """Create or upgrade the tables, and return the revision reached."""
    _engine(may_migrate=True)
    return REVISION


def describe() -> str:
    """Which database this is and at which revision, read from it now."""
    with reading() as connection:
        return f"{drivers.label(connection.engine.url)}, revision {schema.revision(connection)}"


def reading() -> Connection:
    return engine().connect()


@contextmanager
def writing(lock: str) -> Iterator[Connection]:
    """One transaction. Those that name the same lock run in turn, so each may read and then write."""
    with engine().begin() as connection:
        drivers.lock(connection, lock)
        yield connection


@contextmanager
def or_try_later() -> Iterator[None]:
    """For a tool that has done nothing yet: if the database cannot be reached, say that nothing happened."""
    try:
        yield
    except drivers.NoConnection as error:
        raise TryLater("The records cannot be reached.") from error


@atexit.register
def close() -> None:
    """Close every idle connection. The next use opens and checks the database again."""
    while _engines:
        _engines.popitem()[1].dispose()


def _engine(may_migrate: bool) -> Engine:
    url, embedded = _target()
    if opened := _engines.get(url):
        return opened
    with _opening:
        if url not in _engines:
            _engines[url] = _open(url, embedded, may_migrate or url.drivername == "sqlite")
        return _engines[url]


def _target() -> tuple[URL, bool]:
    """The database's URL, and whether it is an embedded one."""
    if (call := context_in_job()) and call.scratch:
        with _opening:
            return drivers.sqlite_url(_scratch_folder() / "records.sqlite"), True
    if configured := settings().database_url:
        return drivers.parse(configured), False
    return drivers.sqlite_url(settings().make_home() / "records.sqlite"), True


@cache
def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="deskhand-scratch-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _open(url: URL, embedded: bool, may_migrate: bool) -> Engine:
    opened = drivers.create(url)
    try:
        with opened.connect() as connection:
            found = schema.revision(connection)
        if found != REVISION:
            if not may_migrate:
                raise ConfigError(
                    f"{drivers.label(url)} lacks this release's tables, so run `deskhand migrate` first."
                )
            _upgrade(opened, embedded)
    except BaseException as error:
        opened.dispose()
        if isinstance(error, DBAPIError):
            raise ConfigError(
                f"Cannot set up {drivers.label(url)} ({drivers.reason(error.orig)}); fix that and try again."
            ) from None
        raise
    return opened


def _upgrade(opened: Engine, embedded: bool) -> None:
    with opened.begin() as connection:
        drivers.lock(connection, "migrate")
        # Read again under the lock: another process may have got here first.
        found = schema.revision(connection)
        if found != REVISION:
            schema.upgrade(connection)
        # In the transaction that makes the tables, so the sample is there exactly once or not at all.
        if found is None and embedded:
            sample.seed(connection)
