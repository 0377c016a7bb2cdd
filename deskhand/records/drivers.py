"""All that differs between SQLite and PostgreSQL."""

import re
import sqlite3
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, func, make_url, select
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from deskhand.errors import ConfigError, Unavailable

BUSY_SECONDS = 30
CONNECT_SECONDS = 5
MYSQL = "mysql+pymysql"
_ROWS_AT_ONCE = 1000
# Spaces part the options, and a backslash escapes the next character.
_SEARCH_PATH = re.compile(r"(?<!\S)(?:-c\s*|--)search[_-]path=((?:\\.|\S)*)")


class NoConnection(Unavailable):
    """No connection could be made, so no statement was sent."""


def parse(text: str, or_mysql: bool = False) -> URL:
    """Parse DESKHAND_DATABASE_URL. No error quotes it, since it holds a password. Only analytics reads MySQL."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    is_mysql = or_mysql and url.get_backend_name() in ("mysql", "mariadb") and bool(url.database)
    if is_mysql or url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        # The rest of such a password would be taken for the host, and shown in errors.
        if url.password and text.split(":", 2)[2].count("@") > 1:
            raise ConfigError("The password in DESKHAND_DATABASE_URL holds an @, so write that as %40.")
        return url.set(drivername=MYSQL if is_mysql else "postgresql+psycopg")
    if url.drivername in ("sqlite", "sqlite+pysqlite") and url.database and url.database != ":memory:":
        return sqlite_url(Path(url.database))
    servers = "postgresql://user:password@host/name" + (
        ", mysql://user:password@host/name" if or_mysql else ""
    )
    raise ConfigError(f"DESKHAND_DATABASE_URL must look like {servers} or sqlite:///path/to/file.")


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path.absolute()))


def label(url: URL) -> str:
    """Name the database for messages, without its password."""
    if url.drivername == "sqlite":
        return f"SQLite at {url.database}"
    port = f":{url.port}" if url.port else ""
    kind = "MySQL" if url.drivername == MYSQL else "PostgreSQL"
    return f"{kind} at {url.host or url.query.get('host', 'localhost')}{port}/{url.database or ''}"


def create(url: URL) -> Engine:
    # Parameters are hidden because they are customers' data, and errors end up in logs.
    if url.drivername == "sqlite":
        _create_private(Path(str(url.database)))
        engine = create_engine(url, hide_parameters=True, connect_args={"timeout": BUSY_SECONDS})
        event.listen(engine, "connect", _prepare_sqlite)
    else:
        engine = create_postgres(
            url, hide_parameters=True, pool_pre_ping=True, isolation_level="READ COMMITTED"
        )
    event.listen(engine, "handle_error", lambda context: _raise_if_unreachable(url, context))
    return engine


def create_postgres(url: URL, **options: Any) -> Engine:
    """Return an engine that keeps nothing on the server between transactions.

    Behind a pooler such as PgBouncer, each transaction may get another server connection, which others also use.
    """
    url, search_path = _without_search_path(url)
    url = url.set(query={"connect_timeout": str(CONNECT_SECONDS), **url.query})
    engine = create_engine(url, connect_args={"prepare_threshold": None}, **options)
    if search_path is not None:
        set_locally = select(func.set_config("search_path", search_path, True))
        event.listen(engine, "begin", lambda connection: connection.execute(set_locally).close())
    return engine


def _without_search_path(url: URL) -> tuple[URL, str | None]:
    """Take the search path out of the start-up options, which a pooler refuses or silently drops."""
    options = " ".join(url.normalized_query.get("options", ()))
    if not (paths := _SEARCH_PATH.findall(options)):
        return url, None
    rest = _SEARCH_PATH.sub("", options).strip()
    url = url.update_query_dict({"options": rest}) if rest else url.difference_update_query(["options"])
    return url, re.sub(r"\\(.)", r"\1", paths[-1])


def lock(connection: Connection, name: str) -> None:
    """Begin a transaction that waits for every other with this name. SQLite has one lock for all names."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        digest = blake2b(f"deskhand {name}".encode(errors="replace"), digest_size=8).digest()
        connection.execute(select(func.pg_advisory_xact_lock(int.from_bytes(digest, signed=True))))


def upsert(connection: Connection, table: Table) -> Any:
    """Return an INSERT that supports ON CONFLICT."""
    # Imported here so that a start on SQLite does not load PostgreSQL's dialect.
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def upsert_rows(
    connection: Connection,
    table: Table,
    rows: Sequence[Mapping[str, Any]],
    keep: Collection[str] = (),
    also: Collection[str] = (),
    only_if: str = "true",
) -> None:
    """Insert the rows, or update those that are there: if the table has a `revision`, only to a later one.

    The columns in `keep` are set only by an insert. An update has the further assignments in `also`,
    and the further condition `only_if`, both in SQL.

    As few statements as can be. `executemany` gives up the interpreter after each row, and beside a busy event
    loop it would wait 5 ms to get it back. SQLAlchemy takes longer to compile many rows than they take to store.
    """
    if not rows:
        return
    dialect, names = connection.dialect, list(rows[0])
    quoted = [dialect.identifier_preparer.quote(name) for name in names]
    converters = [table.c[name].type.dialect_impl(dialect).bind_processor(dialect) for name in names]
    marks = f"({', '.join(['?' if dialect.name == 'sqlite' else '%s'] * len(names))})"
    key = ", ".join(dialect.identifier_preparer.quote(column.name) for column in table.primary_key)
    changes = (
        f"{each} = excluded.{each}" for name, each in zip(names, quoted, strict=True) if name not in keep
    )
    update = f"ON CONFLICT ({key}) DO UPDATE SET {', '.join([*changes, *also])}"
    if "revision" in names:
        update += f" WHERE {table.name}.revision < excluded.revision AND ({only_if})"
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        values = tuple(
            convert(row[name]) if convert else row[name]
            for row in part
            for name, convert in zip(names, converters, strict=True)
        )
        insert = f"INSERT INTO {table.name} ({', '.join(quoted)}) VALUES {', '.join([marks] * len(part))}"
        connection.exec_driver_sql(f"{insert} {update}", values)


def _create_private(path: Path) -> None:
    try:
        # An existing file is never opened here: closing it would drop the locks that SQLite holds on it.
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise ConfigError(
            f"Cannot create {path} ({error.strerror}); choose a folder that exists and you can write to."
        ) from None


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")
    # When two processes switch a new file to WAL at once, SQLite fails one without waiting.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _raise_if_unreachable(url: URL, context: ExceptionContext) -> None:
    # A failed ping is not an outage yet: the pool goes on to try a new connection.
    if context.is_pre_ping or not isinstance(context.original_exception, Exception):
        return
    if context.connection is None or context.is_disconnect:
        kind = NoConnection if context.connection is None else Unavailable
        raise kind(
            f"Cannot reach {label(url)} ({reason(context.original_exception)}); "
            "check the database and DESKHAND_DATABASE_URL."
        ) from None


def is_outage(error: BaseException) -> bool:
    """Whether the database takes no work for now, whatever the statement: it is away, locked, full or read-only."""
    if str(getattr(getattr(error, "orig", None), "sqlstate", "")).startswith(
        "54"
    ):  # A value is past a limit.
        return False
    return isinstance(error, Unavailable | OperationalError | InternalError | PoolTimeout)


def first_line(error: BaseException | None) -> str:
    # MySQL's driver gives a number, then the text.
    text = error.args[-1] if error and error.args and isinstance(error.args[0], int) else error
    return str(text).partition("\n")[0]


def reason(error: BaseException | None) -> str:
    """Shorten a driver's error, which may run to many lines, to its cause."""
    line = first_line(error).partition(" (using password")[0]
    if refused := re.search(r"unsupported startup parameter.*", line):
        return f"its pooler says {refused[0]}; take that out of the URL, and use ALTER ROLE … SET"
    return line.rpartition(": ")[2].strip(" .")
