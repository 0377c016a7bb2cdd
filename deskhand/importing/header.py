"""Finds the header row, below any titles and export details."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from deskhand.importing.delimited import SEPARATORS
from deskhand.importing.names import column_names
from deskhand.importing.options import Options, import_failed, quoted
from deskhand.importing.traits import is_value

MAX_COLUMNS = 1000
_SAMPLE = 50
_PERIOD = re.compile(r"(?:19|20)\d\d")
Row = tuple[int, list[str]]


class Source(Protocol):
    name: str
    is_grid: bool
    uses_point: bool
    share_read: float

    def rows(self) -> Iterator[Row]: ...


@dataclass
class Header:
    source: Source
    row: int
    cells: list[str]
    names: list[str]
    rows_above: int
    has_rows: bool
    # Some programs leave off the empty cells at the end of a row.
    ragged: bool
    data_like_cell: str | None

    def place(self, row: int) -> str:
        return f"row {row} of the tab {quoted(self.source.name)}" if self.source.name else f"row {row}"


def find(source: Source, options: Options) -> Header | None:
    rows = (
        (number, [cell.strip() for cell in row])
        for number, row in source.rows()
        if number >= (options.header_row or 0) and any(map(str.strip, row))
    )
    if not (sample := list(islice(rows, _SAMPLE))):
        return None
    at = 0 if options.header_row else _position(sample)
    if at and not (source.is_grid or options.separator):
        _require_one_separator(sample[at - 1], sample[at : at + 2])
    number, cells = sample[at]
    while not (source.is_grid or cells[-1]):
        cells.pop()
    if len(cells) > MAX_COLUMNS:
        raise import_failed(f"The file has over {MAX_COLUMNS:,} columns", "remove those that you do not need")
    below = [row for _, row in sample[at + 1 :]]
    values = (cell for cell in cells if is_value(cell) and not _PERIOD.fullmatch(cell))
    return Header(
        source,
        number,
        cells,
        column_names(cells),
        rows_above=at,
        has_rows=bool(below),
        ragged=sum(1 < len(row) < len(cells) for row in below) > 1,
        data_like_cell=None if options.header_row else next(values, None),
    )


def _require_one_separator(above: Row, table: list[Row]) -> None:
    """Refuse if the row above the header may be the real header, of a table with another separator."""
    number, cells = above
    for mark in SEPARATORS:
        if len(cells) == 1 and mark in cells[0] and all(mark in "".join(row) for _, row in table):
            raise import_failed(
                f"Row {number} may be a title, or a header with {mark!r} between its cells",
                "say what is between the cells with --separator",
            )


def _position(sample: list[Row]) -> int:
    """Return the header's index in the sample: the first row that is over half the usual width.

    A later, wider row of words wins if a blank row is above it or values are below it.
    """
    widths = [sum(map(bool, row)) for _, row in sample]
    is_words = [not any(is_value(cell) and not _PERIOD.fullmatch(cell) for cell in row) for _, row in sample]
    # Not the widest, which may be one row with unquoted commas.
    full = sorted(widths)[-2] if len(widths) > 2 else max(widths)
    first = next(at for at, width in enumerate(widths) if 2 * width > full)
    wider = next((at for at in range(first + 1, len(sample) - 1) if widths[at] > widths[first]), None)
    if wider and is_words[wider]:
        stands_apart = sample[wider][0] > sample[wider - 1][0] + 1
        if stands_apart or not any(is_words[wider + 1 : wider + 4]):
            return wider
    return first
