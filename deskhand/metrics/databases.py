"""Chooses the database that a query reads: the team's, or else the one that holds the imported sheets."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import URL, Connection

from deskhand.errors import ConfigError, ToolError
from deskhand.metrics.connection import address, reading, schema_version, sheets_address
from deskhand.metrics.model import Model
from deskhand.metrics.profile_cache import ProfileCache
from deskhand.metrics.reflection import IMPORTED
from deskhand.metrics.request import Request
from deskhand.metrics.schema import Schema, SchemaMismatch

# How long the reflected tables and their column profiles are cached.
_SCHEMA_SECONDS = 600


class Databases:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._cached: dict[tuple[URL, bool], tuple[object, Schema, ProfileCache]] = {}

    @contextmanager
    def open(self, request: Request, timeout: float) -> Iterator[tuple[Connection, Schema]]:
        """Connect to the database that has the request's tables. A name that both have means the team's."""
        needed, sheets = self._tables_of(request), sheets_address()
        is_sheets = all(table.startswith(f"{IMPORTED}.") for _, tables in needed for table in tables)
        if not (sheets and is_sheets):
            with self._reading(address(), timeout) as (connection, schema):
                here = [name for name, tables in needed if any(map(schema.has, tables))]
                missing = [(name, tables) for name, tables in needed if not any(map(schema.has, tables))]
                in_sheets = self._in_sheets(sheets, missing, timeout) if sheets and missing else []
                if not in_sheets:
                    self._require_a_table(schema)
                    yield connection, schema
                    return
            if here:
                raise ToolError(
                    f"{in_sheets[0]} comes from an imported sheet, and {here[0]} from another database. "
                    "One query reads only one of them, so ask for each separately."
                )
        assert sheets
        with self._reading(sheets, timeout, only_sheets=True) as opened:
            yield opened

    def _tables_of(self, request: Request) -> list[tuple[str, Sequence[str]]]:
        """List each metric and dimension of the request, with the tables of which it needs one."""
        metrics, dimensions = self._model.metrics, self._model.dimensions
        names = (*request.by, *(test.name for test in request.where))
        return [
            *((name, [metrics[part].table]) for name in request.metrics for part in self._model.parts(name)),
            *((name, dimensions[name].table) for name in names if name in dimensions),
        ]

    def _in_sheets(self, url: URL, needed: list[tuple[str, Sequence[str]]], timeout: float) -> list[str]:
        with self._reading(url, timeout, only_sheets=True) as (_, schema):
            return [name for name, tables in needed if any(map(schema.has, tables))]

    def _require_a_table(self, schema: Schema) -> None:
        if not any(schema.has(metric.table) for metric in self._model.metrics.values()):
            raise SchemaMismatch(
                "metrics: none of its tables is in the database. "
                "Run `deskhand metrics init` to draft metrics for it."
            )

    @contextmanager
    def _reading(
        self, url: URL, timeout: float, only_sheets: bool = False
    ) -> Iterator[tuple[Connection, Schema]]:
        key = url, only_sheets
        try:
            with reading(url, timeout) as connection:
                version = schema_version(connection), time.monotonic() // _SCHEMA_SECONDS
                cached = self._cached.get(key)
                if not cached or cached[0] != version:
                    schema = self._schema(connection, only_sheets)
                    cached = self._cached[key] = version, schema, ProfileCache(url, schema.tables.values())
                yield connection, cached[1]
                cached[2].save()
        except (SchemaMismatch, ConfigError):
            # The tables may have changed since they were read.
            self._cached.clear()
            raise

    def _schema(self, connection: Connection, only_sheets: bool) -> Schema:
        schema = Schema(connection, table_names(self._model), only_sheets)
        for join in self._model.joins:
            # A sheet may share its name with a table of the team's, whose joins are not the sheet's.
            if not only_sheets or all(schema.has(end.table or "") for end in (join.source, join.to)):
                schema.add([join])
        return schema


def table_names(model: Model) -> set[str]:
    """Return the tables that the file's metrics, dimensions and joins name."""
    names = {name for metric in model.metrics.values() for name in (metric.table, *metric.through)}
    names |= {name for dimension in model.dimensions.values() for name in dimension.table}
    return names | {end.table or "" for join in model.joins for end in (join.source, join.to)}
