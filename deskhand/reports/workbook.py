"""Writes an answer as an Excel workbook: a summary with native charts, every row, and the charts' data."""

import io
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice
from math import ceil, isfinite
from tempfile import TemporaryDirectory
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics import Answer
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.metrics.options import share_column
from deskhand.periods.labels import period_of_label
from deskhand.reports.files import Progress, with_progress
from deskhand.reports.labels import dates, filters, heading, label, shortened, title, totals, width
from deskhand.reports.plot import COLOURS, MAX_READ, Plot
from deskhand.reports.rows import Row
from deskhand.settings import settings

MAX_SHEET_ROWS = 2**20 - 1
_MEASURED_ROWS = 200
_CHART_SHEET = "Chart data"
_MUTED_COLOUR, _GRID = "#5f6b7a", "#e6e9ee"
_HEADER = {"bold": True, "font_color": "white", "bg_color": COLOURS[0]}
_FACT_EMS, _CHART_ROWS = 50, 19
_Write = Callable[[int, Any], None]

_TIME_FORMATS = {"day": "yyyy-mm-dd", "week": "yyyy-mm-dd", "month": "yyyy-mm"}
# Excel keeps 15 digits, and wrongly counts a 29 February 1900.
_NUMBER_LIMIT = 10**15
_EPOCH, _EARLIEST = date(1899, 12, 30), date(1900, 3, 1)


def to_xlsx(model: Model, answer: Answer, progress: Progress, today: date) -> bytes:
    import xlsxwriter

    if answer.total > MAX_SHEET_ROWS:
        raise ToolError(
            f"That is {answer.total:,} rows, and an Excel sheet holds {MAX_SHEET_ROWS:,}. "
            "Ask for a CSV file, a shorter period or fewer breakdowns."
        )
    head = list(islice(answer.rows, MAX_READ))
    try:
        plot = Plot(model, answer, head, today)
        remarks = plot.notes
    except ToolError as reason:
        plot, remarks = None, [f"None. {reason}"]
    content = io.BytesIO()
    # Rows go to disk as they are written, and must not stay there if the export fails.
    with (
        TemporaryDirectory(prefix="deskhand-") as folder,
        xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": folder}) as book,
    ):
        summary = book.add_worksheet("Summary")
        row = _write_summary(book, summary, model, answer, remarks)
        _write_data(book, model, answer, head, progress)
        for at, chart in enumerate(_charts(book, plot) if plot else ()):
            summary.insert_chart(row + 1 + at * _CHART_ROWS, 0, chart)
    return content.getvalue()


def _write_summary(book: Any, sheet: Any, model: Model, answer: Answer, remarks: Sequence[str]) -> int:
    """Write the summary sheet, and return its first free row."""
    about = answer.about
    facts = [
        ("Period", dates(about)),
        *(("Filter", text) for text in filters(about)),
        ("Rows", f"{answer.total:,}, on the sheet Data"),
        *(("Overall", text) for text in totals(about)),
        *((heading(name), text) for name, text in about.get("definitions", {}).items()),
        *(("Note", text) for text in about.get("notes", ())),
        *(("Chart", text) for text in remarks),
    ]
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    sheet.set_column_pixels(0, 0, 150)
    sheet.set_column_pixels(1, 1, 650)
    sheet.set_row(0, 32)
    named = title(*answer.metrics_and_dimensions(model))
    sheet.write_string(0, 0, named, book.add_format({"bold": True, "font_size": 16, "valign": "top"}))
    name_style, text_style = (
        book.add_format({"valign": "top", "text_wrap": True} | more)
        for more in ({"font_color": _MUTED_COLOUR}, {})
    )
    for row, (name, text) in enumerate(facts, 1):
        sheet.set_row(row, 3 + 15 * ceil(width(text) / _FACT_EMS))
        sheet.write_string(row, 0, name, name_style)
        sheet.write_string(row, 1, text, text_style)
    return len(facts) + 1


def _write_data(book: Any, model: Model, answer: Answer, head: list[Row], progress: Progress) -> None:
    sheet = book.add_worksheet("Data")
    cells, writers = _Cells(book, sheet), []
    metrics, by = answer.metrics_and_dimensions(model)
    shares = {*map(share_column, metrics)} & {*answer.added}
    for at, name in enumerate(answer.columns):
        values, is_metric = [row[name] for row in head], name not in by
        ems = max(width(label(value)) for value in (name, *values[:_MEASURED_ROWS]))
        sheet.set_column(at, at, min(ems * 2 + 5, 60))
        side = "right" if is_metric or name in TIME_UNITS else "left"
        sheet.write_string(0, at, name, book.add_format(_HEADER | {"align": side}))
        code = _number_format(values) if is_metric else None
        if name in shares:
            code = "0.00%"
        writers.append(cells.times(at, name) if name in TIME_UNITS else cells.column(at, code))
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    sheet.autofilter(0, 0, answer.total, len(writers) - 1)
    for number, row in enumerate(with_progress(chain(head, answer.rows), answer.total, progress), 1):
        for write, value in zip(writers, row.values(), strict=True):
            write(number, value)


def _charts(book: Any, plot: Plot) -> Iterator[Any]:
    """Yield a chart for each metric. They read their own sheet, so sorting or filtering the data is safe."""
    sheet = book.add_worksheet(_CHART_SHEET)
    sheet.set_column(0, len(plot.series) or 1, 20)
    cells, bold, count = _Cells(book, sheet), book.add_format(_HEADER), len(plot.categories)
    categories = [shortened(text, 24) for text in plot.categories]
    for number, metric in enumerate(plot.metrics):
        top, series = number * (count + 2), plot.values(metric)
        code = _number_format(list(chain(*series)))
        names = [heading(metric), *(shortened(name, 24) for name in plot.series or [heading(metric)])]
        for at, name in enumerate(names):
            sheet.write_string(top, at, name, bold)
        for row, line in enumerate(zip(categories, *series, strict=True), top + 1):
            for at, value in enumerate(line):
                cells.column(at, code)(row, value)
        chart = book.add_chart({"type": "line" if plot.is_line else "bar"})
        for at, values in enumerate(series, 1):
            # Names are given as cells, because XlsxWriter takes a name such as "=A!B1" for a formula.
            # The `_data` copies are for viewers that do not calculate, such as a mail preview.
            chart.add_series(
                {"name": [_CHART_SHEET, top, at], "name_data": [names[at]]}
                | {"categories": [_CHART_SHEET, top + 1, 0, top + count, 0], "categories_data": categories}
                | {"values": [_CHART_SHEET, top + 1, at, top + count, at]}
                | {"values_data": ["" if value is None else float(value) for value in values]}
                | _series_style(COLOURS[at - 1], plot.is_line, count)
            )
        _style_chart(chart, plot, [value for value in chain(*series) if value is not None])
        chart.set_title({"name": [_CHART_SHEET, top, 0], "data": names[:1], "name_font": {"size": 12}})
        yield chart


def _series_style(colour: str, is_line: bool, count: int) -> dict[str, Any]:
    if not is_line:
        return {"fill": {"color": colour}, "gap": 50}
    dot = {"type": "circle", "size": 5 if count <= 31 else 2, "fill": {"color": colour}}
    return {"line": {"color": colour, "width": 2}, "marker": dot | {"border": {"color": colour}}}


def _style_chart(chart: Any, plot: Plot, values: Sequence[Any]) -> None:
    is_line = plot.is_line
    font: dict[str, Any] = {"num_font": {"color": _MUTED_COLOUR}, "major_tick_mark": "none"}
    category_axis = font | {"line": {"color": _GRID}, "label_position": "low", "reverse": not is_line}
    value_axis = font | {
        "line": {"none": True},
        "major_gridlines": {"visible": True, "line": {"color": _GRID}},
    }
    value_axis["num_format"] = "#,##0" if max(map(abs, values), default=0) >= 100 else "General"
    if min(values, default=0) >= 0:
        # Excel would start near the smallest value, and make a small difference look large.
        value_axis["min"] = 0
    chart.set_x_axis(category_axis if is_line else value_axis)
    chart.set_y_axis(value_axis if is_line else category_axis)
    chart.set_legend({"position": "right"} if plot.series else {"none": True})
    chart.set_chartarea({"border": {"color": _GRID}})
    chart.set_size({"width": 780, "height": (_CHART_ROWS - 1) * 20})


def _number_format(values: Sequence[Any]) -> str:
    exponents = (value.as_tuple().exponent for value in values if isinstance(value, Decimal))
    places = max((-exponent for exponent in exponents if isinstance(exponent, int)), default=0)
    return f"#,##0.{'0' * places}".rstrip(".")


class _Cells:
    """Writes values into a sheet with their own types. Text is always written as text."""

    def __init__(self, book: Any, sheet: Any) -> None:
        self._sheet = sheet
        self._style = lru_cache(None)(lambda code: book.add_format({"num_format": code}))

    def column(self, at: int, code: str | None = None) -> _Write:
        """Return a function that writes a row's value in this column, with `code` as the number format."""
        write_number = self._sheet.write_number
        style = self._style(code) if code else None

        def write(row: int, value: Any) -> None:
            kind = type(value)
            if (
                kind in (int, Decimal, float)
                and isfinite(number := float(value))
                and abs(number) < _NUMBER_LIMIT
            ):
                write_number(row, at, number, style)
            elif kind is bool:
                self._sheet.write_boolean(row, at, value)
            elif isinstance(value, date) and value.toordinal() >= _EARLIEST.toordinal():
                self._date(row, at, value)
            elif value is not None and self._sheet.write_string(row, at, str(value)):
                raise ToolError(f"Row {row:,} has a text too long for a cell in Excel. Ask for a CSV file.")

        return write

    def times(self, at: int, unit: str) -> _Write:
        """Like `column`, for the day, week, month, quarter or year labels that rows are grouped by."""
        plain = self.column(at)
        if unit not in _TIME_FORMATS:
            return lambda row, name: plain(row, int(name) if name and unit == "year" else name)
        write_number, style = self._sheet.write_number, self._style(_TIME_FORMATS[unit])

        def write(row: int, name: str | None) -> None:
            if name and (day := period_of_label(name, unit).start) >= _EARLIEST:
                write_number(row, at, (day - _EPOCH).days, style)
            else:
                plain(row, name)

        return write

    def _date(self, row: int, at: int, value: date) -> None:
        if isinstance(value, datetime):
            local = value.astimezone(settings().timezone).replace(tzinfo=None) if value.tzinfo else value
            self._sheet.write_datetime(row, at, local, self._style("yyyy-mm-dd hh:mm:ss"))
        else:
            self._sheet.write_datetime(row, at, value, self._style("yyyy-mm-dd"))
