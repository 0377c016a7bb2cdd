"""Compares the same metrics in two periods, with exact differences."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics.figures import change, fraction, has_shares, is_number
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.metrics.request import Request
from deskhand.periods import Period
from deskhand.reports.baseline import length
from deskhand.reports.labels import caveats, label
from deskhand.reports.movers import Movers
from deskhand.reports.rows import Key, Row, empty_row, key_of

Ask = Callable[[str], dict[str, Any]]
"""Returns a period's capped result, as query_metrics does."""
Scan = Callable[[Sequence[str], Sequence[str], str], Iterable[Row]]
"""Returns every row for these metrics, dimensions and period."""

_MAX_RANKED = 200_000
_OWN_COLUMNS = ("metric", "before", "after", "change", "change_percent", "before_share", "after_share")


def compare(
    model: Model,
    request: Request,
    periods: tuple[Period, Period],
    *,
    ask: Ask,
    scan: Scan,
    cap: int,
    today: date,
    movers: Movers | None = None,
) -> dict[str, Any]:
    """Return the largest groups or, with `movers`, those that changed most."""
    metrics, by = request.metrics, request.by
    _check(request, movers)
    spans = [f"{period.start} to {period.end}" for period in periods]
    results = [ask(span) for span in spans]
    mixed = _check_never_mix(model, metrics, by, spans, scan)
    sides = [{key_of(row, by): row for row in result["rows"]} for result in results]
    groups = dict.fromkeys([*sides[1], *sides[0]])
    is_capped = False
    for span, side in zip(spans, sides, strict=True):
        # A group below the cap is not a group with no records, and may have changed the most.
        if len(side) >= cap:
            for row in scan(metrics, by, span):
                if (key := key_of(row, by)) in groups or movers:
                    side[key], groups[key] = row, None
                else:
                    is_capped = True
                if len(groups) > _MAX_RANKED:
                    raise ToolError(f"Over {_MAX_RANKED:,} groups are too many to rank. Filter them.")
    absent = empty_row(model, metrics)
    totals = [absent | result.get("totals", {}) for result in results]

    def both(group: Key, name: str) -> list[Any]:
        return [side.get(group, absent)[name] for side in sides]

    def shares(group: Key, name: str) -> Row:
        if "share" not in request.show:
            return {}
        if name in mixed or not has_shares(model, name):
            return {"before_share": None, "after_share": None}
        found = map(fraction, both(group, name), (each[name] for each in totals))
        return dict(zip(("before_share", "after_share"), found, strict=True))

    notes = _date_notes(periods, today)
    if movers:
        ranked, more_notes = movers.rank({group: change(*both(group, movers.metric)) for group in groups})
        notes += more_notes
    else:
        sizes = {group: max(filter(is_number, both(group, metrics[0])), default=0) for group in groups}
        ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
    names = [f"{name}_" if name in _OWN_COLUMNS else name for name in by]
    rows = [
        dict(zip(names, group, strict=True))
        | {"metric": name}
        | _change(*both(group, name))
        | shares(group, name)
        for group in ranked[:cap]
        for name in metrics
    ]
    if any(row["before"] == 0 for row in rows):
        notes.append("A change from zero has no percentage.")
    if is_capped or len(ranked) > cap:
        which = f"first {cap}" if movers else f"{cap} largest"
        notes.append(f"Only the {which} groups are shown. Export a report of each period for them all.")
    notes += (note for result in results for note in caveats(result))
    overall = {name: _change(*(each[name] for each in totals)) for name in metrics if name not in mixed}
    return {
        "rows": rows,
        **({"totals": overall} if by and overall else {}),
        "before": {key: results[0][key] for key in ("start", "end")},
        "after": {key: results[1][key] for key in ("start", "end")},
        **(movers.about if movers else {}),
        **{
            key: results[1][key]
            for key in ("timezone", "where", "limited_to", "definitions")
            if key in results[1]
        },
        **({"notes": list(dict.fromkeys(notes))} if notes else {}),
    }


def _check(request: Request, movers: Movers | None) -> None:
    if not request.metrics:
        raise ToolError("A comparison needs a metric. Name at least one.")
    if unit := next((name for name in request.by if name in TIME_UNITS), None):
        raise ToolError(f"Two periods have no {unit} in common. Leave {unit} out, or chart by {unit}.")
    # A group that one period left out would look like a group with no records.
    if request.top or request.sort or request.having:
        raise ToolError(
            "A comparison takes no filter on a metric. Leave it out, or rank the groups with `top`."
        )
    if movers and not request.by:
        raise ToolError("`top` and `sort` rank groups by their change. Say what to break it down by.")


def _change(before: Any, after: Any) -> Row:
    difference, percent = change(before, after)
    return {"before": before, "after": after, "change": difference, "change_percent": percent}


def _check_never_mix(
    model: Model, metrics: Sequence[str], by: Collection[str], spans: list[str], scan: Scan
) -> set[str]:
    """Enforce `never_mix` across both periods: each may hold one currency, and the two still differ.

    Return the metrics whose groups keep the values apart, but whose totals would mix them.
    """
    mixed = set()
    for name in metrics:
        guards = (model.metrics[part].never_mix for part in model.parts(name))
        for dimension in dict.fromkeys(filter(None, guards)):
            parts = [part for part in model.parts(name) if model.metrics[part].never_mix == dimension]
            values = {row[dimension] for span in spans for row in scan(parts, [dimension], span)} - {None}
            if len(values) > 1 and dimension not in by:
                both = " and ".join(sorted(map(label, values)))
                raise ToolError(f"That would mix {both} in {name}. Break it down or filter by {dimension}.")
            if len(values) > 1:
                mixed.add(name)
    return mixed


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
