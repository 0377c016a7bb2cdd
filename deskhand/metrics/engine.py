"""Runs queries against a metrics file."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from deskhand.codec import SHEET_HINT
from deskhand.errors import ConfigError, ToolError
from deskhand.metrics import changes
from deskhand.metrics.answer import Answer, answer
from deskhand.metrics.databases import Databases
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.metrics.options import Filters, change_columns, share_column
from deskhand.metrics.plan import Plan
from deskhand.metrics.reader import read
from deskhand.metrics.request import Request, understand
from deskhand.metrics.roles import caller_roles
from deskhand.metrics.schema import Schema, SchemaMismatch
from deskhand.settings import settings

# Beyond this many names a tool's schema would crowd out the conversation, and the model lists them instead.
MAX_LISTED = 500


class _MismatchToolError(ConfigError, ToolError):
    """The file does not match the database. Also a ToolError, since a different query may work."""


class Metrics:
    """A metrics file. An invalid request raises ToolError, and an invalid file ConfigError."""

    def __init__(self, path: Path | str, model: Model | None = None) -> None:
        self.path = Path(path)
        self.model = model or read(self.path)
        self._databases = Databases(self.model)

    def metric_field(self, *, or_sheets: bool = False) -> Any:
        """Return `Annotated[str, …]` metadata that lists the metrics in a tool's schema but accepts any word.

        With `or_sheets`, it also lists those of the sheets that were sent on the thread.
        """
        return _choices(self.model.metric_words, {SHEET_HINT: "metric"} if or_sheets else {})

    def dimension_field(self, *, or_sheets: bool = False) -> Any:
        return _choices(self.model.dimension_words, {SHEET_HINT: "dimension"} if or_sheets else {})

    def figure_names(self) -> list[str]:
        """Return the columns that are always numbers, and so need no masking. A `max` may be an e-mail address."""
        metrics = self.model.metrics
        added = [column for name in metrics for column in (share_column(name), *change_columns(name))]
        return [
            *(name for name, metric in metrics.items() if not (metric.min or metric.max)),
            *(column for column in added if column not in metrics and column not in self.model.dimensions),
        ]

    def describe(self, roles: Collection[str] | None = None) -> dict[str, list[dict[str, str]]]:
        """List the metrics and dimensions that the caller may use."""
        roles = caller_roles(self.model) if roles is None else roles
        texts = {
            "metrics": {name: entry.description for name, entry in self.model.metrics.items()},
            "dimensions": {name: entry.description for name, entry in self.model.dimensions.items()}
            | {unit: f"The {unit} that a record is dated in." for unit in TIME_UNITS},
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
        """Run a query. The rows are streamed from the database, so read them inside the `with`.

        `roles` defaults to those of the tool call that is running.
        """
        today = now.astimezone(settings().timezone).date()
        request = understand(self.model, metrics, by, period, where or {}, today, roles)
        max_rows = _rows_to_read(request, limit)
        try:
            with self._open(request, timeout) as (connection, schema):
                plan = Plan(connection, schema, self.model, request)
                # Only an unlimited result is streamed, since PostgreSQL runs no cursor in parallel.
                statement = plan.statement.limit(max_rows).execution_options(stream_results=max_rows is None)
                with connection.execute(statement) as result:
                    yield answer(self.model, request, plan, iter(result), limit)
        except (SchemaMismatch, ConfigError) as error:
            if request.row_filters and isinstance(error.__context__, DBAPIError):
                # The database may quote a value that it could not read, from anyone's row.
                raise ConfigError(
                    "The database refused a query. Run it with `deskhand metrics query` to see why."
                ) from None
            kind = _MismatchToolError if isinstance(error, SchemaMismatch) else ConfigError
            raise kind(f"{Path(*self.path.parts[-2:])}, {error}") from None

    def _open(self, request: Request, timeout: float) -> AbstractContextManager[tuple[Connection, Schema]]:
        return self._databases.open(request, timeout)


def _rows_to_read(request: Request, limit: int | None) -> int | None:
    if "change" in request.show:
        return changes.MAX_ROWS + 1
    # One more than the top shows whether the last of them is tied.
    return request.top + 1 if request.top else limit


def _choices(names: dict[str, list[str]], hints: dict[str, Any]) -> Any:
    schema: dict[str, Any] = {"enum": list(names), "x-synonyms": names}
    return Field(json_schema_extra=schema | hints if len(names) <= MAX_LISTED else hints)
