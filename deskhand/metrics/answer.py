"""Asking a metrics file for figures."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import Field
from sqlalchemy import URL, Connection, Row

from deskhand.errors import ConfigError, ToolError
from deskhand.metrics.connection import address, reading, schema_version
from deskhand.metrics.figures import figure
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.metrics.plan import Plan
from deskhand.metrics.reader import read
from deskhand.metrics.request import Filters, Request, caller_roles, understand
from deskhand.metrics.schema import Mismatch, Schema
from deskhand.metrics.times import labelled
from deskhand.settings import settings

# Beyond this many names a tool's schema would crowd out the conversation, and the model lists them instead.
_MOST_LISTED = 500


@dataclass
class Answer:
    columns: list[str]
    rows: Iterator[dict[str, Any]]
    total: int
    """How many rows there are, whatever the limit."""
    about: dict[str, Any]
    """What a reader needs beside the figures: the query, its dates, definitions and caveats."""

    def file_name(self, extension: str) -> str:
        """Such as region_revenue_2025-03-01_2025-03-31.csv."""
        subject = re.sub(r"\W+", "_", " ".join(self.columns))[:60]
        return "_".join(filter(None, (subject, self.about["start"], self.about["end"]))) + f".{extension}"


class _Misfit(ConfigError, ToolError):
    """The file does not fit the database. The analyst is told, since asking in another way may help."""


class Metrics:
    """A metrics file. Faults of a request are ToolErrors, and faults of the file ConfigErrors."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.model = read(self.path)
        self._schemas: dict[URL, tuple[int | None, Schema]] = {}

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
                plan = Plan(connection, self._schema(url, connection), self.model, request)
                # Only an unlimited result is streamed, since PostgreSQL runs no cursor in parallel.
                statement = plan.statement.limit(most).execution_options(stream_results=most is None)
                with connection.execute(statement) as result:
                    yield _answer(self.model, request, plan, iter(result), limit)
        except (Mismatch, ConfigError) as error:
            # The tables may have changed since they were read.
            self._schemas.pop(url, None)
            kind = _Misfit if isinstance(error, Mismatch) else ConfigError
            raise kind(f"{Path(*self.path.parts[-2:])}, {error}") from None

    def _schema(self, url: URL, connection: Connection) -> Schema:
        version = schema_version(connection)
        known, schema = self._schemas.get(url, (None, None))
        if not schema or known != version:
            schema = Schema(connection)
            named = (metric.table for metric in self.model.metrics.values() if metric.table)
            if not any(map(schema.has, named)):
                raise Mismatch(
                    "metrics: none of its tables is in the database. "
                    "Run `deskhand metrics init` to draft metrics for it."
                )
            schema.add(self.model.joins)
            self._schemas[url] = version, schema
        return schema


def _choices(names: dict[str, list[str]]) -> Any:
    schema: dict[str, Any] = {"enum": list(names), "x-synonyms": names}
    return Field(json_schema_extra=schema if len(names) <= _MOST_LISTED else {})


def _days_of(labels: Sequence[str], unit: str) -> list[str]:
    try:
        return [str(day) for label in labels for day in astuple(labelled(label, unit))]
    except (ValueError, OverflowError):
        # Such as 9999-12-31 for "never".
        return []


def _answer(
    model: Model, request: Request, plan: Plan, rows: Iterator[Row[Any]], limit: int | None
) -> Answer:
    first = next(rows, None)
    whole: dict[Any, Any] = dict(first._mapping) if first else {}
    total, parts = whole.get("total", 0), plan.lineup.parts

    def edges(what: str, parts: Sequence[str]) -> list[str]:
        names = (plan.lineup.output(part, f"{what}_{edge}") for part in parts for edge in ("min", "max"))
        return sorted({whole[name] for name in names if whole.get(name) is not None})

    def shape(row: Row[Any]) -> dict[str, Any]:
        values = dict(zip(parts, row[len(request.by) :], strict=False))
        shaped = dict(zip(request.by, row, strict=False))
        return shaped | {name: figure(model, name, values) for name in request.metrics}

    for name in request.metrics:
        if len(mixed := edges("mix", model.parts(name))) > 1:
            kept = next(filter(None, (model.metrics[part].never_mix for part in model.parts(name))))
            raise ToolError(
                f"That would mix {mixed[0]} and {mixed[-1]} in {name}. Break it down or filter by {kept}."
            )
    shaped: Iterator[dict[str, Any]] = map(shape, chain([first] if first else [], rows))
    notes = list(dict.fromkeys(plan.notes))
    if request.top and total > request.top:
        read, ranked = list(shaped), [name for name, _ in plan.lineup.ranking]
        if ranked and len(read) > request.top and all(read[-1][name] == read[-2][name] for name in ranked):
            notes.append("The last row ties with at least one that is not shown.")
        shaped, total = iter(read[: request.top]), request.top
    if request.period:
        days = [str(request.period.start), str(request.period.end)]
    else:
        days = edges("day", parts) if plan.knows_span else _days_of(edges("step", parts), plan.step or "")
        notes += ["No period was given, so this covers all time."] if parts else []
    if limit is not None and total > limit:
        notes.append(f"Only the first {limit} of {total} rows are shown. Export a report for them all.")
    about = {
        "metrics": request.metrics,
        "by": request.by,
        "where": plan.where,
        "sort": [f"{name} {'desc' if descending else 'asc'}" for name, descending in request.sort],
        **({"top": request.top} if request.top else {}),
        "start": min(days, default=None),
        "end": max(days, default=None),
        "timezone": str(settings().timezone),
        "definitions": {name: text for name in request.metrics if (text := model.metrics[name].description)},
        "notes": notes,
    }
    return Answer(
        [*request.by, *request.metrics], shaped, total, {k: v for k, v in about.items() if v not in ({}, [])}
    )
