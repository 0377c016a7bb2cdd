"""A statement's rows as figures, with what a reader needs beside them."""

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
from deskhand.metrics.times import labelled
from deskhand.settings import settings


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


def _days_of(labels: Sequence[str], unit: str) -> list[str]:
    try:
        return [str(day) for label in labels for day in astuple(labelled(label, unit))]
    except (ValueError, OverflowError):
        # Such as 9999-12-31 for "never".
        return []


def answer(model: Model, request: Request, plan: Plan, rows: Iterator[Row[Any]], limit: int | None) -> Answer:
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
        days = [day for day in days if day[:1].isdigit()]  # Not '' or 'infinity'.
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
