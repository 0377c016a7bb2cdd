"""Adds each row's change from the step before it, after filling in the steps that have no records.

The changes need every row, so the filters on metrics and the order are applied here, and not by the database.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics.figures import change
from deskhand.metrics.model import TIME_UNITS
from deskhand.metrics.options import change_columns
from deskhand.metrics.request import Request, Sort
from deskhand.metrics.steps import partial_step_notes, steps_between
from deskhand.periods.labels import period_of_label, time_label
from deskhand.periods.period import Period, containing

Row = dict[str, Any]
MAX_ROWS = 200_000


def with_changes(request: Request, rows: Iterable[Row], empty: Row) -> tuple[list[Row], list[str]]:
    """Return the rows in their final order, and notes on them. `empty` has the figures of a step with no records."""
    units = [unit for unit in TIME_UNITS if unit in request.by]
    dimensions = [name for name in request.by if name not in TIME_UNITS]
    series: defaultdict[tuple[Any, ...], dict[str | None, Row]] = defaultdict(dict)
    if not dimensions:
        series[()] = {}
    for count, row in enumerate(rows, 1):
        _check_size(count)
        series[tuple(row[name] for name in dimensions)][row[units[0]]] = row
    steps = _steps(request, units[0], {label for by_label in series.values() for label in by_label})
    _check_size(len(steps) * len(series))
    labels = [
        {unit: time_label(containing(step.start, unit).start, unit) for unit in units} for step in steps
    ]

    filled = []
    for key, by_label in series.items():
        blank, previous = dict(zip(dimensions, key, strict=True)) | empty, None
        for times in labels:
            row = by_label.pop(times[units[0]], blank | times)
            filled.append(row | _changes(request, previous, row))
            previous = row
        # What is left has no date, and so no step before it.
        filled += (row | _changes(request, None, row) for row in by_label.values())

    kept = [row for row in filled if all(test.holds_for(row[test.name]) for test in request.having)]
    period = request.period or Period(date.min, date.max)
    notes = partial_step_notes(steps, units[0], period.start, min(period.end, request.today))
    return _in_order(kept, [*request.ranking, *(Sort(name, False) for name in request.by)]), notes


def _in_order(rows: list[Row], order: Iterable[Sort]) -> list[Row]:
    """Sort as the database would, with empty values last."""
    for name, descending in reversed(list(order)):
        present = [row for row in rows if _can_be_sorted(row[name])]
        # SQLite lets one column hold both numbers and text.
        present.sort(key=lambda row: (isinstance(row[name], str), row[name]), reverse=descending)
        rows = present + [row for row in rows if not _can_be_sorted(row[name])]
    return rows


def _can_be_sorted(value: Any) -> bool:
    return not (value is None or (isinstance(value, Decimal) and value.is_nan()))


def _steps(request: Request, unit: str, labels: Iterable[str | None]) -> list[Period]:
    """List the steps of the period so far or, with no period, from the first record to the last."""
    days = []
    for label in filter(None, labels):
        try:
            days.append(period_of_label(label, unit).start)
        except (ValueError, OverflowError):
            continue  # Such as 'infinity', or 9999-12-31 for "never".
    if request.period and request.period.start <= request.today:
        days.append(min(request.period.end, request.today))
    if not days:
        return []
    first = request.period.start if request.period else min(days)
    return list(islice(steps_between(first, max(days), unit), MAX_ROWS + 1))


def _changes(request: Request, previous: Mapping[str, Any] | None, row: Row) -> Row:
    changes: Row = {}
    for name in request.metrics:
        changes.update(zip(change_columns(name), change(previous and previous[name], row[name]), strict=True))
    return changes


def _check_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise ToolError(
            f"Changes are worked out for at most {MAX_ROWS:,} rows, empty steps included. "
            "Ask for a longer time step, a shorter period or fewer breakdowns."
        )
