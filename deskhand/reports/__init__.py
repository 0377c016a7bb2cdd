"""Turns query results into comparisons, charts and files."""

from deskhand.reports.baseline import two_periods
from deskhand.reports.chart import to_svg
from deskhand.reports.comparison import compare
from deskhand.reports.files import file_name, to_csv
from deskhand.reports.labels import caveats
from deskhand.reports.movers import movers_asked
from deskhand.reports.plot import MAX_READ, Plot, fitting_unit
from deskhand.reports.workbook import to_xlsx

__all__ = [
    "MAX_READ",
    "Plot",
    "caveats",
    "compare",
    "file_name",
    "fitting_unit",
    "movers_asked",
    "to_csv",
    "to_svg",
    "to_xlsx",
    "two_periods",
]
