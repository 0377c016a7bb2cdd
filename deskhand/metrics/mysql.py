"""Connects to MySQL or MariaDB, and compiles SQL that gives there what it gives on PostgreSQL."""

from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Boolean,
    Column,
    Connection,
    Date,
    DateTime,
    Double,
    Engine,
    Float,
    Integer,
    NullPool,
    Numeric,
    String,
    Table,
    create_engine,
)
from sqlalchemy.dialects import mysql
from sqlalchemy.dialects.mysql.base import MySQLCompiler
from sqlalchemy.sql.elements import Null

from deskhand.errors import ConfigError
from deskhand.records import drivers

_OPTIONS = ("charset", "unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "ssl_check_hostname")
_COLLATIONS = """SELECT table_name, column_name, collation_name FROM information_schema.columns
WHERE table_schema = coalesce(%s, database()) AND collation_name IS NOT NULL"""


def create(url: URL, timeout: float) -> Engine:
    if unknown := url.query.keys() - _OPTIONS:
        raise ConfigError(
            f"DESKHAND_ANALYTICS_URL has the option {min(unknown)!r}, which is not for this driver. "
            f"Take it out; the options are {', '.join(_OPTIONS)}."
        )
    for name in ("ssl_ca", "ssl_cert", "ssl_key"):
        if name in url.query and not Path(str(url.query[name])).is_file():
            raise ConfigError(
                f"There is no file {url.query[name]}; correct {name} in DESKHAND_ANALYTICS_URL."
            )
    engine = create_engine(
        url.update_query_dict({"charset": "utf8mb4"}),
        poolclass=NullPool,
        connect_args={
            "connect_timeout": drivers.CONNECT_SECONDS,
            # For a server that has gone silent, and so enforces no limit.
            "read_timeout": timeout + drivers.CONNECT_SECONDS,
            # The driver would encode it as Latin-1.
            "password": str(url.password or "").encode(),
            # No modes of the server's, such as ANSI_QUOTES. Without this one, `price - cost` may not be negative.
            "sql_mode": "NO_UNSIGNED_SUBTRACTION",
        },
    )
    engine.dialect.statement_compiler = _Compiler
    return engine


def prepare(connection: Connection, timeout: float) -> None:
    """Make the session read-only, limit its statements' time, and have it give TIMESTAMP columns in UTC."""
    is_mariadb = getattr(connection.dialect, "is_mariadb", False)
    version = connection.dialect.server_version_info or ()
    if version < ((10, 5) if is_mariadb else (8, 0, 17)):
        raise ConfigError(
            f"{drivers.label(connection.engine.url)} is version {'.'.join(map(str, version[:3]))}. "
            "Analytics needs MySQL 8.0.17 or MariaDB 10.5, or later; point it at a newer replica."
        )
    milliseconds = round(timeout * 1000) + 1
    limit = (
        f"max_statement_time = {milliseconds / 1000}"
        if is_mariadb
        else f"max_execution_time = {milliseconds}"
    )
    connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
    # A quotient or a mean would otherwise keep only four more decimal places than its operands.
    connection.exec_driver_sql(f"SET SESSION {limit}, time_zone = '+00:00', div_precision_increment = 20")


def describe_columns(connection: Connection, schema: str | None, tables: list[Table]) -> None:
    """Give MySQL's own types their standard meaning, and note each text column's collation in its `info`."""
    collations = {(row[0], row[1]): row[2] for row in connection.exec_driver_sql(_COLLATIONS, (schema,))}
    for column in (column for table in tables for column in table.columns):
        kind = column.type
        column.info["collation"] = collations.get((column.table.name, column.name))
        if isinstance(kind, mysql.TIMESTAMP):
            column.type = DateTime(timezone=True)
        elif isinstance(kind, mysql.BIT):
            column.type, column.info["bits"] = Boolean() if kind.length == 1 else Integer(), True
        elif isinstance(kind, mysql.TINYINT) and kind.display_width == 1:
            # BOOLEAN is stored so, and so is many a status from 0 to 9.
            column.type, column.info["number"] = Boolean(), True
        elif isinstance(kind, mysql.TIME):
            column.info["duration"] = True
        elif isinstance(kind, mysql.YEAR):
            column.type = Integer()


class _Compiler(MySQLCompiler):
    def visit_column(self, column: Any, *arguments: Any, **options: Any) -> str:
        """Read a table's column in the form that groups, compares and adds up exactly."""
        sql = super().visit_column(column, *arguments, **options)
        table = getattr(column.table, "element", column.table)
        if not (isinstance(column, Column) and isinstance(table, Table)) or options.get("as_stored"):
            return sql
        if isinstance(column.type, String):
            return self._exact_text(sql)
        if isinstance(column.type, Date | DateTime):
            # 0000-00-00 stands for no date.
            return f"IF({sql} = 0, NULL, {sql})"
        if isinstance(column.type, Float) and not isinstance(column.type, Double | mysql.REAL):
            return _as_entered(sql)
        return f"({sql} + 0)" if table.c[column.name].info.get("bits") else sql

    def visit_cast(self, cast: Any, **options: Any) -> str:
        value = self.process(cast.clause, **options)
        if isinstance(cast.clause, Null):
            return value
        if isinstance(cast.type, String):
            return self._exact_text(value)
        if isinstance(cast.type, Float):
            return f"CAST({value} AS DOUBLE)"
        if isinstance(cast.type, Numeric) and cast.type.precision is None:
            # A plain DECIMAL has no decimal places.
            return f"CAST({value} AS DECIMAL(50, 15))"
        return super().visit_cast(cast, **options)

    def visit_nulls_last_op_unary_modifier(self, unary: Any, _operator: Any, **options: Any) -> str:
        ordered = unary.element
        value = ordered.element if getattr(ordered, "modifier", None) else ordered
        return f"({self.process(value, **options)}) IS NULL, {self.process(ordered, **options)}"

    def visit_length_func(self, function: Any, **options: Any) -> str:
        # LENGTH counts bytes.
        return f"CHAR_LENGTH{self.function_argspec(function, **options)}"

    def _exact_text(self, sql: str) -> str:
        """The usual collations take `a`, `A`, `á` and `a ` for one value, and some take all emoji for one."""
        collation = "utf8mb4_nopad_bin" if self.dialect.is_mariadb else "utf8mb4_0900_bin"
        return f"(CONVERT({sql} USING utf8mb4) COLLATE {collation})"


def _as_entered(sql: str) -> str:
    """Return the shortest number that gives this FLOAT. Entered as 123456.7, it would add up as 123456.703125."""
    magnitude = f"FLOOR(LOG10(NULLIF(ABS({sql}), 0)))"
    rounded = (f"ROUND({sql} + 0e0, {digits - 1} - {magnitude})" for digits in (6, 7, 8))
    choices = " ".join(f"WHEN CAST({each} AS FLOAT) = {sql} THEN {each}" for each in rounded)
    return f"CASE {choices} ELSE {sql} END"
