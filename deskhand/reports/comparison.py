"""Compares the same metrics in two periods, with exact differences."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.metrics.request import Request
from deskhand.periods import Period
from deskhand.reports.baseline import length
from deskhand.reports.labels import caveats, label
from deskhand.reports.rows import Key, Row, empty_row, is_number, key_of

Ask = Callable[[str], dict[str, Any]]
"""Returns a period's capped result, as query_metrics does."""
Scan = Callable[[Sequence[str], Sequence[str], str], Iterable[Row]]
"""Returns every row for these metrics, dimensions and period."""

_EXACT = Context(prec=60, rounding=ROUND_HALF_UP)
_OWN_COLUMNS = ("metric", "before", "after", "change", "change_percent")


def compare(
    model: Model,
    request: Request,
    periods: tuple[Period, Period],
    *,
    ask: Ask,
    scan: Scan,
    cap: int,
    today: date,
) -> dict[str, Any]:
    metrics, by = request.metrics, request.by
    _check(request)
    spans = [f"{period.start} to {period.end}" for period in periods]
    results = [ask(span) for span in spans]
    _check_never_mix(model, metrics, by, spans, scan)
    sides = [{key_of(row, by): row for row in result["rows"]} for result in results]
    groups = dict.fromkeys([*sides[1], *sides[0]])
    is_capped = False
    for span, side in zip(spans, sides, strict=True):
        # A group below the cap is not a group with no records, so its figures are looked up.
        if len(side) >= cap:
            for row in scan(metrics, by, span):
                if (key := key_of(row, by)) in groups:
                    side[key] = row
                else:
                    is_capped = True
    absent = empty_row(model, metrics)

    def size(group: Key) -> Any:
        return max(filter(is_number, (side.get(group, absent)[metrics[0]] for side in sides)), default=0)

    names = [f"{name}_" if name in _OWN_COLUMNS else name for name in by]
    rows = [
        dict(zip(names, group, strict=True))
        | _change(name, *(side.get(group, absent)[name] for side in sides))
        for group in sorted(groups, key=size, reverse=True)[:cap]
        for name in metrics
    ]
    notes = _date_notes(periods, today)
    if any(row["before"] == 0 for row in rows):
        notes.append("A change from zero has no percentage.")
    if is_capped or len(groups) > cap:
        notes.append(f"Only the {cap} largest groups are shown. Export a report of each period for them all.")
    notes += (note for result in results for note in caveats(result))
    return {
        "rows": rows,
        "before": {key: results[0][key] for key in ("start", "end")},
        "after": {key: results[1][key] for key in ("start", "end")},
        **{key: results[1][key] for key in ("timezone", "where", "definitions") if key in results[1]},
        **({"notes": list(dict.fromkeys(notes))} if notes else {}),
    }


def _check(request: Request) -> None:
    if not request.metrics:
        raise ToolError("A comparison needs a metric. Name at least one.")
    if unit := next((name for name in request.by if name in TIME_UNITS), None):
        raise ToolError(f"Two periods have no {unit} in common. Leave {unit} out, or chart by {unit}.")
    # A group that one period left out would look like a group with no records.
    if request.top or request.sort or request.having:
        raise ToolError(
            "A comparison takes no top, sort or filter on a metric. Leave it out: the largest groups come first."
        )


def _change(metric: str, before: Any, after: Any) -> Row:
    change = percent = None
    if is_number(before) and is_number(after):
        are_integers = type(before) is int and type(after) is int
        change = after - before if are_integers else _EXACT.subtract(after, before)
        if before:
            # Divided by the absolute base, so that a shrinking loss is a rise.
            share = _EXACT.divide(_EXACT.multiply(change, 100), _EXACT.abs(before))
            percent = _EXACT.plus(_EXACT.quantize(share, Decimal("0.01")))
    return dict(zip(_OWN_COLUMNS, (metric, before, after, change, percent), strict=True))


def _check_never_mix(
    model: Model, metrics: Sequence[str], by: Collection[str], spans: list[str], scan: Scan
) -> None:
    """Enforce `never_mix` across both periods: each may hold one currency, and the two still differ."""
    for name in metrics:
        for part in model.parts(name):
            if (dimension := model.metrics[part].never_mix) and dimension not in by:
                values = {row[dimension] for span in spans for row in scan([part], [dimension], span)} - {
                    None
                }
                if len(values) > 1:
                    mixed = " and ".join(sorted(map(label, values)))
                    raise ToolError(
                        f"That would mix {mixed} in {name}. Break it down or filter by {dimension}."
                    )


def _date_notes(periods: tuple[Period, Period], today: date) -> list[str]:
    before, after = periods
    notes = []
    if after.start > today:
        notes.append("The later period has not begun.")
    elif after.end > today:
        elapsed = length(Period(after.start, today))
        notes.append(f"The later period is not over: today is day {elapsed} of {length(after)}.")
    if length(before) != length(after):
        notes.append(f"The periods differ in length: {length(before)} days, then {length(after)}.")
    if before.end >= after.start:
        notes.append("The periods overlap.")
    return notes
