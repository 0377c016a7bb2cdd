"""An answer as an Excel workbook: a summary with native charts, every row, and the figures that the charts draw."""

import io
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, islice
from math import ceil
from tempfile import TemporaryDirectory
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics import Answer
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.reports.cells import Cells, number_format
from deskhand.reports.files import Progress, reporting
from deskhand.reports.labels import dates, filters, heading, label, shortened, title, width
from deskhand.reports.plot import COLOURS, MAX_READ, Plot
from deskhand.reports.rows import Row

MAX_SHEET_ROWS = 2**20 - 1
_MEASURED_ROWS = 200
_DRAWN = "Chart data"
_FAINT, _GRID = "#5f6b7a", "#e6e9ee"
_HEADER = {"bold": True, "font_color": "white", "bg_color": COLOURS[0]}
_FACT_EMS, _CHART_ROWS = 50, 19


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
        row = _summarise(book, summary, model, answer, remarks)
        _fill(book, model, answer, head, progress)
        for at, chart in enumerate(_charts(book, plot) if plot else ()):
            summary.insert_chart(row + 1 + at * _CHART_ROWS, 0, chart)
    return content.getvalue()


def _summarise(book: Any, sheet: Any, model: Model, answer: Answer, remarks: Sequence[str]) -> int:
    """Gives the first free row."""
    about = answer.about
    metrics = [name for name in answer.columns if name in model.metrics]
    facts = [
        ("Period", dates(about)),
        *(("Filter", text) for text in filters(about)),
        ("Rows", f"{answer.total:,}, on the sheet Data"),
        *((heading(name), text) for name, text in about.get("definitions", {}).items()),
        *(("Note", text) for text in about.get("notes", ())),
        *(("Chart", text) for text in remarks),
    ]
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    sheet.set_column_pixels(0, 0, 150)
    sheet.set_column_pixels(1, 1, 650)
    sheet.set_row(0, 32)
    named = title(metrics, [name for name in answer.columns if name not in metrics])
    sheet.write_string(0, 0, named, book.add_format({"bold": True, "font_size": 16, "valign": "top"}))
    name_style, text_style = (
        book.add_format({"valign": "top", "text_wrap": True} | more) for more in ({"font_color": _FAINT}, {})
    )
    for row, (name, text) in enumerate(facts, 1):
        sheet.set_row(row, 3 + 15 * ceil(width(text) / _FACT_EMS))
        sheet.write_string(row, 0, name, name_style)
        sheet.write_string(row, 1, text, text_style)
    return len(facts) + 1


def _fill(book: Any, model: Model, answer: Answer, head: list[Row], progress: Progress) -> None:
    sheet = book.add_worksheet("Data")
    cells, writers = Cells(book, sheet), []
    for at, name in enumerate(answer.columns):
        values, is_metric = [row[name] for row in head], name in model.metrics
        ems = max(width(label(value)) for value in (name, *values[:_MEASURED_ROWS]))
        sheet.set_column(at, at, min(ems * 2 + 5, 60))
        side = "right" if is_metric or name in TIME_UNITS else "left"
        sheet.write_string(0, at, name, book.add_format(_HEADER | {"align": side}))
        code = number_format(values) if is_metric else None
        writers.append(cells.times(at, name) if name in TIME_UNITS else cells.column(at, code))
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    sheet.autofilter(0, 0, answer.total, len(writers) - 1)
    for number, row in enumerate(reporting(chain(head, answer.rows), answer.total, progress), 1):
        for write, value in zip(writers, row.values(), strict=True):
            write(number, value)


def _charts(book: Any, plot: Plot) -> Iterator[Any]:
    """They read a sheet of their own, so sorting or filtering the data does not scramble them."""
    sheet = book.add_worksheet(_DRAWN)
    sheet.set_column(0, len(plot.series) or 1, 20)
    cells, bold, count = Cells(book, sheet), book.add_format(_HEADER), len(plot.categories)
    categories = [shortened(text, 24) for text in plot.categories]
    for number, metric in enumerate(plot.metrics):
        top, series = number * (count + 2), plot.values(metric)
        code = number_format(list(chain(*series)))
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
                {"name": [_DRAWN, top, at], "name_data": [names[at]]}
                | {"categories": [_DRAWN, top + 1, 0, top + count, 0], "categories_data": categories}
                | {"values": [_DRAWN, top + 1, at, top + count, at]}
                | {"values_data": ["" if value is None else float(value) for value in values]}
                | _look(COLOURS[at - 1], plot.is_line, count)
            )
        _dress(chart, plot, [value for value in chain(*series) if value is not None])
        chart.set_title({"name": [_DRAWN, top, 0], "data": names[:1], "name_font": {"size": 12}})
        yield chart


def _look(colour: str, is_line: bool, count: int) -> dict[str, Any]:
    if not is_line:
        return {"fill": {"color": colour}, "gap": 50}
    dot = {"type": "circle", "size": 5 if count <= 31 else 2, "fill": {"color": colour}}
    return {"line": {"color": colour, "width": 2}, "marker": dot | {"border": {"color": colour}}}


def _dress(chart: Any, plot: Plot, values: Sequence[Any]) -> None:
    is_line = plot.is_line
    font: dict[str, Any] = {"num_font": {"color": _FAINT}, "major_tick_mark": "none"}
    along = font | {"line": {"color": _GRID}, "label_position": "low", "reverse": not is_line}
    measure = font | {"line": {"none": True}, "major_gridlines": {"visible": True, "line": {"color": _GRID}}}
    measure["num_format"] = "#,##0" if max(map(abs, values), default=0) >= 100 else "General"
    if min(values, default=0) >= 0:
        # Excel would start near the smallest value, and make a small difference look large.
        measure["min"] = 0
    chart.set_x_axis(along if is_line else measure)
    chart.set_y_axis(measure if is_line else along)
    chart.set_legend({"position": "right"} if plot.series else {"none": True})
    chart.set_chartarea({"border": {"color": _GRID}})
    chart.set_size({"width": 780, "height": (_CHART_ROWS - 1) * 20})
