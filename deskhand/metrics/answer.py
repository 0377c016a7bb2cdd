"""Turns a query's rows into an answer: the figures, with their totals, dates, definitions and notes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import chain, islice
from typing import Any

from sqlalchemy import Row

from deskhand.errors import ToolError
from deskhand.metrics.changes import with_changes
from deskhand.metrics.figures import figure, has_shares, share
from deskhand.metrics.model import Model
from deskhand.metrics.options import change_columns, share_column
from deskhand.metrics.plan import Plan
from deskhand.metrics.request import Request
from deskhand.metrics.roles import describe_filters
from deskhand.periods.labels import period_of_label
from deskhand.settings import settings


@dataclass
class Answer:
    columns: list[str]
    rows: Iterator[dict[str, Any]]
    total: int
    """The row count before the limit is applied."""
    about: dict[str, Any]
    """Context for the figures: their totals, the query, its dates, definitions and caveats."""
    added: Sequence[str] = ()
    """The columns that `show` added."""

    def metrics_and_dimensions(self, model: Model) -> tuple[list[str], list[str]]:
        asked = [name for name in self.columns if name not in self.added]
        return [n for n in asked if n in model.metrics], [n for n in asked if n not in model.metrics]

    def file_name(self, extension: str) -> str:
        """Return a name such as region_revenue_2025-03-01_2025-03-31.csv."""
        subject = re.sub(r"\W+", "_", " ".join(self.columns))[:60]
        return "_".join(filter(None, (subject, self.about["start"], self.about["end"]))) + f".{extension}"


class _Summary:
    """What the statement says about the whole result. Every row carries it."""

    def __init__(self, model: Model, plan: Plan, row: Mapping[Any, Any]) -> None:
        self._model, self._builder, self._row = model, plan.builder, row
        self.row_count: int = row.get("row_count", 0)
        self.totals = {part: row.get(plan.builder.output(part, "total")) for part in plan.builder.parts}

    def extremes(self, what: str, parts: Sequence[str]) -> list[str]:
        names = (self._builder.output(part, f"{what}_{bound}") for part in parts for bound in ("min", "max"))
        return sorted({self._row[name] for name in names if self._row.get(name) is not None})

    def mixed(self, name: str) -> dict[str, list[str]]:
        """Return each `never_mix` dimension of this metric that has several values, with two or more of them."""
        guards = {part: self._model.metrics[part].never_mix for part in self._model.parts(name)}
        found = {
            dimension: self.extremes("mix", [part for part in guards if guards[part] == dimension])
            for dimension in filter(None, guards.values())
        }
        return {dimension: values for dimension, values in found.items() if len(values) > 1}


def answer(model: Model, request: Request, plan: Plan, rows: Iterator[Row[Any]], limit: int | None) -> Answer:
    first = next(rows, None)
    summary = _Summary(model, plan, first._mapping if first else {})
    notes, parts = list(plan.notes), plan.builder.parts
    totalled = _check_mixing(request, summary, notes)
    shared = _metrics_with_shares(model, request, notes)
    columns = _columns(request, shared)

    def figures(values: Mapping[str, Any]) -> dict[str, Any]:
        found = {name: figure(model, name, values) for name in request.metrics}
        for name in shared:
            found[share_column(name)] = share(model, name, values, summary.totals)
        return found

    def to_dict(row: Row[Any]) -> dict[str, Any]:
        values = dict(zip(parts, row[len(request.by) :], strict=False))
        return dict(zip(request.by, row, strict=False)) | figures(values)

    output: Iterator[dict[str, Any]] = map(to_dict, chain([first] if first else [], rows))
    total = summary.row_count
    if "change" in request.show:
        filled, more_notes = with_changes(request, output, empty=figures(dict.fromkeys(parts)))
        output, total = iter(filled), len(filled)
        notes += more_notes
    ranked = {"top": request.top, "groups": total} if request.top else {}
    if request.top and total > request.top:
        *kept, after = islice(output, request.top + 1)
        if request.ranking and all(kept[-1][name] == after[name] for name, _ in request.ranking):
            notes.append("The last row ties with at least one that is not shown.")
        output, total = iter(kept), request.top
    if request.show:
        output = ({name: row[name] for name in columns} for row in output)
    if parts and not request.period:
        notes.append("No period was given, so this covers all time.")
    if limit is not None and total > limit:
        notes.append(f"Only the first {limit} of {total} rows are shown. Export a report for them all.")
    if limited_to := describe_filters(request.row_filters):
        notes.insert(0, f"Your roles limit this to {limited_to}.")
    days = _days(request, plan, summary)
    about = {
        "totals": {name: figure(model, name, summary.totals) for name in totalled if first and request.by},
        "metrics": request.metrics,
        "by": request.by,
        "where": plan.where,
        **({"limited_to": limited_to} if limited_to else {}),
        "show": request.show,
        "sort": [f"{name} {'desc' if descending else 'asc'}" for name, descending in request.sort],
        **ranked,
        "start": min(days, default=None),
        "end": max(days, default=None),
        "timezone": str(settings().timezone),
        "definitions": {name: text for name in request.metrics if (text := model.metrics[name].description)},
        "notes": list(dict.fromkeys(notes)),
    }
    about = {key: value for key, value in about.items() if value not in ({}, [])}
    added = [name for name in columns if name not in (*request.by, *request.metrics)]
    return Answer(columns, islice(output, limit), total, about, added)


def _check_mixing(request: Request, summary: _Summary, notes: list[str]) -> list[str]:
    """Refuse a figure that would mix currencies, say. Return the metrics whose total does not."""
    for name in request.metrics:
        for dimension, values in summary.mixed(name).items():
            mixing = f"would mix {values[0]} and {values[-1]} in {name}"
            if dimension not in request.by:
                raise ToolError(f"That {mixing}. Break it down or filter by {dimension}.")
            if "share" in request.show:
                raise ToolError(f"A share of the total {mixing}. Filter by {dimension}.")
            notes.append(f"{name} has no total, because it has more than one {dimension}.")
    return [name for name in request.metrics if not summary.mixed(name)]


def _metrics_with_shares(model: Model, request: Request, notes: list[str]) -> list[str]:
    if "share" not in request.show:
        return []
    shared = [name for name in request.metrics if has_shares(model, name)]
    for name in request.metrics:
        reason = f"{name} is not a sum or a count, so a row of it is no share of its total."
        if not shared:
            raise ToolError(f"{reason} Leave out the share, or choose another metric.")
        if name not in shared:
            notes.append(reason)
        elif any(model.metrics[part].count_distinct for part in model.parts(name)):
            notes.append(f"{name} counts different values, so its shares may add up to more than the whole.")
    return shared


def _columns(request: Request, shared: Sequence[str]) -> list[str]:
    columns = list(request.by)
    for name in request.metrics:
        columns.append(name)
        if name in shared:
            columns.append(share_column(name))
        if "change" in request.show:
            columns += change_columns(name)
    if twice := next((name for name in columns if columns.count(name) > 1), None):
        raise ToolError(f"`show` would add a second column called {twice}. Ask for the two separately.")
    return columns


def _days(request: Request, plan: Plan, summary: _Summary) -> list[str]:
    """Return days of which the first and the last bound the figures."""
    if request.period:
        return [str(request.period.start), str(request.period.end)]
    if plan.knows_span:
        days = summary.extremes("day", plan.builder.parts)
        return [day for day in days if day[:1].isdigit()]  # Not '' or 'infinity'.
    labels = summary.extremes("step", plan.builder.parts)
    try:
        return [str(day) for label in labels for day in astuple(period_of_label(label, plan.step or ""))]
    except (ValueError, OverflowError):
        # Such as 9999-12-31 for "never".
        return []
