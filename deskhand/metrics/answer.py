"""Asking a metrics file for figures."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import Field
from sqlalchemy import URL, Connection, RowMapping

from deskhand.errors import ConfigError, ToolError
from deskhand.metrics.connection import address, reading
from deskhand.metrics.figures import figure
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.metrics.plan import Plan
from deskhand.metrics.reader import read
from deskhand.metrics.request import Filters, Request, understand
from deskhand.metrics.schema import Mismatch, Schema
from deskhand.settings import settings


@dataclass
class Answer:
    columns: list[str]
    rows: Iterator[dict[str, Any]]
    total: int
    """How many rows there are, whatever the limit."""
    about: dict[str, Any]
    """What a reader needs beside the figures: their dates, filters, definitions and caveats."""

    def file_name(self, extension: str) -> str:
        """Such as region_revenue_2025-03-01_2025-03-31.csv."""
        subject = re.sub(r"\W+", "_", " ".join(self.columns))[:60]
        return "_".join(filter(None, (subject, self.about["start"], self.about["end"]))) + f".{extension}"


class Metrics:
    """A metrics file. Faults of a request are ToolErrors, and faults of the file ConfigErrors."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.model = read(self.path)
        self._schemas: dict[URL, Schema] = {}

    def metric_field(self) -> Any:
        """Metadata for `Annotated[str, …]` that lists the metrics in a tool's schema, and bars no word."""
        return _choices(self.model.metric_words)

    def dimension_field(self) -> Any:
        return _choices(self.model.dimension_words)

    def describe(self) -> dict[str, list[dict[str, str]]]:
        dimensions = {name: entry.description for name, entry in self.model.dimensions.items()}
        dimensions |= {unit: f"The calendar {unit}." for unit in TIME_UNITS}
        return {
            "metrics": [
                {"name": name, "description": m.description} for name, m in self.model.metrics.items()
            ],
            "dimensions": [{"name": name, "description": text} for name, text in dimensions.items()],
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
        limit: int | None = None,
        timeout: float = 20,
    ) -> Iterator[Answer]:
        """The rows come from the database as they are read, so read them inside the `with`."""
        today = now.astimezone(settings().timezone).date()
        request = understand(self.model, metrics, by, period, where or {}, today)
        url = address()
        try:
            with reading(url, timeout) as connection:
                plan = self._plan(url, connection, request)
                # Only an unlimited result is streamed, since PostgreSQL runs no cursor in parallel.
                statement = plan.statement.limit(limit).execution_options(stream_results=limit is None)
                with connection.execute(statement) as result:
                    yield _answer(self.model, request, plan, iter(result.mappings()), limit)
        except (Mismatch, ConfigError) as error:
            # The tables may have changed since they were read.
            self._schemas.pop(url, None)
            raise ConfigError(f"{self.path}, {error}") from None

    def _plan(self, url: URL, connection: Connection, request: Request) -> Plan:
        try:
            schema = self._schemas.get(url) or Schema(connection, self.model.joins)
        except Mismatch as error:
            raise Mismatch(f"joins: {error}") from None
        self._schemas[url] = schema
        return Plan(connection, schema, self.model, request)


def _choices(names: dict[str, list[str]]) -> Any:
    schema: dict[str, Any] = {"enum": list(names), "x-synonyms": names}
    return Field(json_schema_extra=schema)


def _answer(
    model: Model, request: Request, plan: Plan, rows: Iterator[RowMapping], limit: int | None
) -> Answer:
    first = next(rows, None)
    whole: dict[Any, Any] = dict(first or {})
    total = whole.get("total", 0)

    def edges(what: str, parts: Sequence[str]) -> list[str]:
        found = (whole.get(plan.output(part, f"{what}_{edge}")) for part in parts for edge in ("min", "max"))
        return sorted({value for value in found if value is not None})

    for name in request.metrics:
        if len(mixed := edges("mix", model.parts(name))) > 1:
            kept = next(filter(None, (model.metrics[part].never_mix for part in model.parts(name))))
            raise ToolError(
                f"That would mix {mixed[0]} and {mixed[-1]} in {name}. Break it down or filter by {kept}."
            )
    days = (
        [str(request.period.start), str(request.period.end)] if request.period else edges("day", plan.parts)
    )
    notes = list(dict.fromkeys(plan.notes))
    if not request.period:
        notes.append("No period was given, so this covers all time.")
    if limit is not None and total > limit:
        notes.append(f"Only the first {limit} of {total} rows are shown. Export a report for them all.")
    about = {
        "start": min(days, default=None),
        "end": max(days, default=None),
        "timezone": str(settings().timezone),
        "where": plan.where,
        "definitions": {name: text for name in request.metrics if (text := model.metrics[name].description)},
        "notes": notes,
    }
    shaped = (_row(model, request, plan, row) for row in chain([first] if first else [], rows))
    return Answer(
        [*request.by, *request.metrics], shaped, total, {k: v for k, v in about.items() if v not in ({}, [])}
    )


def _row(model: Model, request: Request, plan: Plan, row: RowMapping) -> dict[str, Any]:
    keys = {name: row[f"key_{at}"] for at, name in enumerate(request.by)}
    values = {part: row[plan.output(part, "value")] for part in plan.parts}
    return keys | {name: figure(model, name, values) for name in request.metrics}
