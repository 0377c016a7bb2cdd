"""Writing values into a workbook as what they are. Text is only ever written as text."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics.times import period_of_label
from deskhand.settings import settings

Write = Callable[[int, Any], None]

_TIME_FORMATS = {"day": "yyyy-mm-dd", "week": "yyyy-mm-dd", "month": "yyyy-mm"}
# Excel keeps 15 digits, and believes in 29 February 1900.
_TOO_LONG = 10**15
_EPOCH, _EARLIEST = date(1899, 12, 30), date(1900, 3, 1)


def number_format(values: Sequence[Any]) -> str:
    exponents = (value.as_tuple().exponent for value in values if isinstance(value, Decimal))
    places = max((-exponent for exponent in exponents if isinstance(exponent, int)), default=0)
    return f"#,##0.{'0' * places}".rstrip(".")


class Cells:
    def __init__(self, book: Any, sheet: Any) -> None:
        self._sheet = sheet
        self._style = lru_cache(None)(lambda code: book.add_format({"num_format": code}))

    def column(self, at: int, code: str | None = None) -> Write:
        """A function that writes a row's value there, numbers in the format `code`."""
        write_number, style = self._sheet.write_number, code and self._style(code)

        def write(row: int, value: Any) -> None:
            kind = type(value)
            if kind in (int, Decimal, float) and isfinite(number := float(value)) and abs(number) < _TOO_LONG:
                write_number(row, at, number, style)
            elif kind is bool:
                self._sheet.write_boolean(row, at, value)
            elif isinstance(value, date) and value.toordinal() >= _EARLIEST.toordinal():
                self._date(row, at, value)
            elif value is not None and self._sheet.write_string(row, at, str(value)):
                raise ToolError(f"Row {row:,} has a text too long for a cell in Excel. Ask for a CSV file.")

        return write

    def times(self, at: int, unit: str) -> Write:
        """The same for the days, weeks, months, quarters or years that rows are broken down by."""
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
