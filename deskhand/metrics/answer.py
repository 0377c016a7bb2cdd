"""Turns a query's rows into an answer: the figures, with their dates, definitions and notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import chain
from typing import Any

from sqlalchemy import Row

from deskhand.errors import ToolError
from deskhand.metrics.figures import figure
from deskhand.metrics.model import Model
from deskhand.metrics.plan import Plan
from deskhand.metrics.request import Request
from deskhand.metrics.times import period_of_label
from deskhand.settings import settings


@dataclass
class Answer:
    columns: list[str]
    rows: Iterator[dict[str, Any]]
    total: int
    """The row count before the limit is applied."""
    about: dict[str, Any]
    """Context for the figures: the query, its dates, definitions and caveats."""

    def file_name(self, extension: str) -> str:
        """Return a name such as region_revenue_2025-03-01_2025-03-31.csv."""
        subject = re.sub(r"\W+", "_", " ".join(self.columns))[:60]
        return "_".join(filter(None, (subject, self.about["start"], self.about["end"]))) + f".{extension}"


def _days_of(labels: Sequence[str], unit: str) -> list[str]:
    try:
        return [str(day) for label in labels for day in astuple(period_of_label(label, unit))]
    except (ValueError, OverflowError):
        # Such as 9999-12-31 for "never".
        return []


def answer(model: Model, request: Request, plan: Plan, rows: Iterator[Row[Any]], limit: int | None) -> Answer:
    first = next(rows, None)
    first_row: dict[Any, Any] = dict(first._mapping) if first else {}
    total, parts = first_row.get("total", 0), plan.builder.parts

    def extremes(what: str, parts: Sequence[str]) -> list[str]:
        names = (plan.builder.output(part, f"{what}_{bound}") for part in parts for bound in ("min", "max"))
        return sorted({first_row[name] for name in names if first_row.get(name) is not None})

    def to_dict(row: Row[Any]) -> dict[str, Any]:
        values = dict(zip(parts, row[len(request.by) :], strict=False))
        output = dict(zip(request.by, row, strict=False))
        return output | {name: figure(model, name, values) for name in request.metrics}

    for name in request.metrics:
        if len(mixed := extremes("mix", model.parts(name))) > 1:
            dimension = next(filter(None, (model.metrics[part].never_mix for part in model.parts(name))))
            raise ToolError(
                f"That would mix {mixed[0]} and {mixed[-1]} in {name}. Break it down or filter by {dimension}."
            )
    output: Iterator[dict[str, Any]] = map(to_dict, chain([first] if first else [], rows))
    notes = list(dict.fromkeys(plan.notes))
    if request.top and total > request.top:
        fetched, ranked = list(output), [name for name, _ in plan.builder.ranking]
        if (
            ranked
            and len(fetched) > request.top
            and all(fetched[-1][name] == fetched[-2][name] for name in ranked)
        ):
            notes.append("The last row ties with at least one that is not shown.")
        output, total = iter(fetched[: request.top]), request.top
    if request.period:
        days = [str(request.period.start), str(request.period.end)]
    else:
        days = (
            extremes("day", parts) if plan.knows_span else _days_of(extremes("step", parts), plan.step or "")
        )
        days = [day for day in days if day[:1].isdigit()]  # Not '' or 'infinity'.
        if parts:
            notes.append("No period was given, so this covers all time.")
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
        [*request.by, *request.metrics], output, total, {k: v for k, v in about.items() if v not in ({}, [])}
    )
