"""Chooses what a chart shows, for SVG and workbooks alike: lines over time, and otherwise bars."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import islice
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics import Answer
from deskhand.metrics.figures import is_number
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.metrics.steps import partial_step_notes, steps_between
from deskhand.periods.labels import period_of_label, time_label
from deskhand.periods.period import Period
from deskhand.reports.labels import label, title
from deskhand.reports.rows import Key, Row, empty_row, key_of

MAX_READ = 20_000
COLOURS = ["#2f6fb7", "#e8862a", "#2a9d78", "#c8475b", "#8565b8", "#6d7885"]
_MAX_BARS = 30
_MAX_POINTS = 400


def fitting_unit(period: Period | None, today: date) -> str:
    days = (min(period.end, today) - period.start).days if period else 365
    if days < 62:
        return "day"
    if days < 120:
        return "week"
    return "month" if days < 8 * 366 else "year"


class Plot:
    """The categories, series and values of a chart. `rows` are the answer's first MAX_READ, in order."""

    def __init__(self, model: Model, answer: Answer, rows: Sequence[Row], today: date) -> None:
        self.metrics, by = answer.metrics_and_dimensions(model)
        total = answer.total
        self.title = title(self.metrics, by)
        # If rows were selected by value (top N, or a metric filter), a missing row is not a zero,
        # and the months do not form a line.
        selected_by_value = "top" in answer.about or any(
            name in answer.about.get("where", ()) for name in self.metrics
        )
        self.unit = None if selected_by_value else next((unit for unit in TIME_UNITS if unit in by), None)
        self.notes: list[str] = []
        self._axis_dimensions = [self.unit] if self.unit else by[:1]
        self._series_dimensions = [
            name
            for name in by
            if name not in self._axis_dimensions and not (self.unit and name in TIME_UNITS)
        ]
        self._absent = dict.fromkeys(self.metrics) if selected_by_value else empty_row(model, self.metrics)
        self._check(rows, total)
        self._cells = {
            (key_of(row, self._axis_dimensions), key_of(row, self._series_dimensions)): row for row in rows
        }
        if len(self._cells) < len(rows):
            raise ToolError("A week can lie in two months or years. Ask for one time step.")
        self._series = self._largest_series()
        self._category_keys = self._times(self.unit, answer.about, today) if self.unit else self._bars(total)
        self.categories = [_label(key) for key in self._category_keys]
        self.is_line = bool(self.unit) and len(self.categories) > 1
        self.series = [_label(key) for key in self._series] if self._series_dimensions else []
        """The names for a legend, or none if there is only the one series."""
        self.rows = [
            self._cells[cell]
            for category in self._category_keys
            for series in self._series
            if (cell := (category, series)) in self._cells
        ]

    def values(self, metric: str) -> list[list[Any]]:
        """Return each series' value at each category."""
        return [
            [self._cells.get((category, series), self._absent)[metric] for category in self._category_keys]
            for series in self._series
        ]

    def _check(self, rows: Sequence[Row], total: int) -> None:
        if not self.metrics:
            raise ToolError("A chart needs a metric. Name at least one.")
        if not any(row[name] is not None for row in rows for name in self.metrics):
            raise ToolError("There are no figures to draw. Try another period, or fewer filters.")
        for name in self.metrics:
            if not all(row[name] is None or is_number(row[name]) for row in rows):
                raise ToolError(f"{name} is not a number, so it cannot be drawn. Ask for a table.")
        if total > len(rows) and (self.unit or self._series_dimensions):
            raise ToolError(f"{total:,} rows are too many to draw. Ask for fewer breakdowns, or filter them.")

    def _largest_series(self) -> list[Key]:
        sizes: Counter[Key] = Counter()
        for (_, series), row in self._cells.items():
            sizes[series] += abs(row[self.metrics[0]] or 0)
        if len(sizes) > len(COLOURS):
            names = " and ".join(self._series_dimensions)
            self.notes.append(
                f"Only the {len(COLOURS)} largest of {len(sizes):,} values of {names} are drawn."
            )
        return [series for series, _ in sizes.most_common(len(COLOURS))]

    def _bars(self, total: int) -> list[Key]:
        keys = list(dict.fromkeys(category for category, series in self._cells if series in self._series))
        room = _MAX_BARS // len(self._series)
        count = len({category for category, _ in self._cells}) if self._series_dimensions else total
        if count > len(shown := keys[:room]):
            self.notes.append(
                f"Only the first {len(shown)} of {count:,} values of {self._axis_dimensions[0]} are drawn."
            )
        return shown

    def _times(self, unit: str, about: Mapping[str, Any], today: date) -> list[Key]:
        """List every step of the period so far: a line that skipped an empty month would hide it."""
        days = {period_of_label(name, unit).start for (name,), _ in self._cells if name}
        if not days:
            raise ToolError("None of these records has a date. Ask for another breakdown.")
        if any(name is None for (name,), _ in self._cells):
            self.notes.append("Records with no date are not drawn.")
        start, end = date.fromisoformat(about["start"]), min(date.fromisoformat(about["end"]), today)
        steps = list(islice(steps_between(start, max(*days, end), unit), _MAX_POINTS + 1))
        if len(steps) > _MAX_POINTS:
            raise ToolError(f"Over {_MAX_POINTS} {unit}s are too many to draw. Ask for a longer time step.")
        self.notes += partial_step_notes(steps, unit, start, end)
        return [(time_label(step.start, unit),) for step in steps]


def _label(key: Key) -> str:
    return " · ".join(map(label, key)) or "Total"
