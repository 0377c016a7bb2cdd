"""Asking a metrics file for figures."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field
from sqlalchemy import URL, Connection

from deskhand.errors import ConfigError, ToolError
from deskhand.metrics.answer import Answer, answer
from deskhand.metrics.connection import address, reading, schema_version
from deskhand.metrics.memory import Memory
from deskhand.metrics.model import TIME_UNITS
from deskhand.metrics.plan import Plan
from deskhand.metrics.reader import read
from deskhand.metrics.request import Filters, caller_roles, understand
from deskhand.metrics.schema import Mismatch, Schema
from deskhand.settings import settings

# Beyond this many names a tool's schema would crowd out the conversation, and the model lists them instead.
_MOST_LISTED = 500
# How long the tables, and what their columns were seen to hold, are taken on trust.
_SCHEMA_SECONDS = 600


class _Misfit(ConfigError, ToolError):
    """The file does not fit the database. The analyst is told, since asking in another way may help."""


class Metrics:
    """A metrics file. Faults of a request are ToolErrors, and faults of the file ConfigErrors."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.model = read(self.path)
        self._schemas: dict[URL, tuple[object, Schema, Memory]] = {}

    def metric_field(self) -> Any:
        """Metadata for `Annotated[str, …]` that lists the metrics in a tool's schema, and bars no word."""
        return _choices(self.model.metric_words)

    def dimension_field(self) -> Any:
        return _choices(self.model.dimension_words)

    def figure_names(self) -> list[str]:
        """The metrics that can only be numbers, and so need no masking. A `max` may be anyone's e-mail."""
        return [name for name, metric in self.model.metrics.items() if not (metric.min or metric.max)]

    def describe(self, roles: Collection[str] | None = None) -> dict[str, list[dict[str, str]]]:
        """What the caller may ask for."""
        roles = caller_roles() if roles is None else roles
        texts = {
            "metrics": {name: entry.description for name, entry in self.model.metrics.items()},
            "dimensions": {name: entry.description for name, entry in self.model.dimensions.items()}
            | {unit: f"The calendar {unit}." for unit in TIME_UNITS},
        }
        return {
            section: [
                {"name": n, "description": text} for n, text in each.items() if self.model.allows(n, roles)
            ]
            for section, each in texts.items()
        }

    @contextmanager
    def query(
        self,
        metrics: Sequence[str],
        by: Sequence[str] = (),
        period: str | None = None,
        where: Filters | None = None,
        *,
        now: datetime,
        roles: Collection[str] | None = None,
        limit: int | None = None,
        timeout: float = 20,
    ) -> Iterator[Answer]:
        """The rows come from the database as they are read, so read them inside the `with`.

        `roles` defaults to those of the tool call that is running.
        """
        today = now.astimezone(settings().timezone).date()
        request = understand(self.model, metrics, by, period, where or {}, today, roles)
        # One more than the top shows whether the last of them is tied.
        most = min(filter(None, (limit, request.top and request.top + 1)), default=None)
        url = address()
        try:
            with reading(url, timeout) as connection:
                schema, memory = self._schema(url, connection)
                plan = Plan(connection, schema, self.model, request)
                memory.keep()
                # Only an unlimited result is streamed, since PostgreSQL runs no cursor in parallel.
                statement = plan.statement.limit(most).execution_options(stream_results=most is None)
                with connection.execute(statement) as result:
                    yield answer(self.model, request, plan, iter(result), limit)
        except (Mismatch, ConfigError) as error:
            # The tables may have changed since they were read.
            self._schemas.pop(url, None)
            kind = _Misfit if isinstance(error, Mismatch) else ConfigError
            raise kind(f"{Path(*self.path.parts[-2:])}, {error}") from None

    def _schema(self, url: URL, connection: Connection) -> tuple[Schema, Memory]:
        version = schema_version(connection), time.monotonic() // _SCHEMA_SECONDS
        known = self._schemas.get(url)
        if not known or known[0] != version:
            schema = Schema(connection)
            named = (metric.table for metric in self.model.metrics.values() if metric.table)
            if not any(map(schema.has, named)):
                raise Mismatch(
                    "metrics: none of its tables is in the database. "
                    "Run `deskhand metrics init` to draft metrics for it."
                )
            schema.add(self.model.joins)
            known = self._schemas[url] = version, schema, Memory(url, schema.tables.values())
        return known[1:]


def _choices(names: dict[str, list[str]]) -> Any:
    schema: dict[str, Any] = {"enum": list(names), "x-synonyms": names}
    return Field(json_schema_extra=schema if len(names) <= _MOST_LISTED else {})
