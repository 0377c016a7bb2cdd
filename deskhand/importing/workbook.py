"""Reads the rows of a workbook's tabs, with each cell as exact text."""

import marshal
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotLoaded,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from deskhand.errors import InvalidInput, suggest
from deskhand.importing import pieces
from deskhand.importing.options import Options, import_failed, quoted

MAX_CELLS = 50_000_000
MAX_UNPACKED = 2_000_000_000
_PACKED_ROWS, _PACKED_AS_IS = 1000, frozenset({str, float, int})
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


class Tab:
    is_grid = True

    def __init__(self, name: str, sheets: Iterable[CalamineSheet], decimal: str, may_merge: bool) -> None:
        self.name = name
        self.share_read = 0.0
        self.uses_point = False
        self._decimal = decimal
        # The rows are read twice, and packed they take a twentieth of the room that calamine needs.
        self._packed: list[tuple[int, int, bytes]] = []
        self._left, self._right, self._height = sys.maxsize, 0, 0
        self._merged: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for sheet in sheets:
            self._pack(sheet)
            with suppress(MergedCellsNotLoaded):
                merged = sheet.merged_cell_ranges if may_merge else ()
                for (top, left), (bottom, _) in merged:
                    if bottom > top and self._left <= left < self._right:
                        self._merged[top + 1].append((left - self._left, bottom + 1))

    def _pack(self, sheet: CalamineSheet) -> None:
        if not (sheet.start and sheet.end):
            return
        top, left = sheet.start
        self._left, self._right = min(self._left, left), max(self._right, sheet.end[1] + 1)
        self._height = sheet.end[0] + 1
        rows = sheet.to_python(preserve_errors=True)
        for at in range(0, len(rows), _PACKED_ROWS):
            batch = [
                [cell if type(cell) in _PACKED_AS_IS else self._text(cell) for cell in cells]
                for cells in rows[at : at + _PACKED_ROWS]
            ]
            self._packed.append((top + at + 1, left, zlib.compress(marshal.dumps(batch), 1)))

    def _cells(self) -> Iterator[tuple[int, list[object]]]:
        for number, left, packed in self._packed:
            batch = marshal.loads(zlib.decompress(packed))
            before, after = [""] * (left - self._left), [""] * (self._right - left - len(batch[0]))
            yield from enumerate(
                [before + cells + after for cells in batch] if before or after else batch, number
            )

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        carried: dict[int, tuple[str, int]] = {}
        for number, cells in self._cells():
            row = [cell if type(cell) is str else self._text(cell) for cell in cells]
            for index, (label, last) in carried.items():
                if number <= last:
                    row[index] = label
            # A label merged down several rows belongs to each. A number would then be counted for each.
            for index, last in self._merged.get(number, ()):
                if not isinstance(cells[index], int | float):
                    carried[index] = (row[index], last)
            self.share_read = number / self._height
            yield number, row

    def _text(self, cell: object) -> str:
        if isinstance(cell, float):
            if cell.is_integer():
                return str(int(cell))
            self.uses_point = True
            # A spreadsheet shows 15 digits; the rest is the noise of binary fractions.
            return f"{cell:.15g}".replace(".", self._decimal)
        if isinstance(cell, timedelta):
            minutes, seconds = divmod(round(abs(cell).total_seconds()), 60)
            sign = "-" if cell.days < 0 else ""
            return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        if isinstance(cell, bool):
            return str(cell).upper()
        return cell.value if isinstance(cell, CellError) else str(cell)


def tabs(path: Path, options: Options) -> list[Tab]:
    """Read the requested tabs, or else the visible ones."""
    may_merge = path.suffix.lower() != ".ods"
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            known = [tab for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
            for name in options.tabs:
                if name not in (names := [tab.name for tab in known]):
                    raise InvalidInput(f"The workbook has no tab {quoted(name)}. {suggest(name, names)}")
            wanted = options.tabs or [tab.name for tab in known if tab.visible == SheetVisibleEnum.Visible]
            long = pieces.long_tabs(path)
            return [
                Tab(
                    name,
                    pieces.pieces(path, name, long[name])
                    if name in long
                    else [book.get_sheet_by_name(name, load_merged_cells=may_merge)],
                    options.decimal or ".",
                    may_merge,
                )
                for name in dict.fromkeys(wanted)
            ]
    except (CalamineError, BadZipFile, ParseError, zlib.error, OSError) as error:
        raise import_failed(
            f"Cannot read {quoted(path.name)} as a workbook ({quoted(str(error))})",
            "save it again as xlsx or CSV, with no password",
        ) from None


def _check_size(path: Path) -> None:
    """Reject a huge workbook: calamine holds a tab's whole grid in memory, and aborts if it cannot."""
    if not is_zipfile(path):
        return
    cells = 0
    with ZipFile(path) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as part:
                    if last := _LAST_CELL.search(part.read(4096)):
                        width = sum((code - 64) * 26**place for place, code in enumerate(last[1][::-1]))
                        cells += width * int(last[2])
    if cells > MAX_CELLS or unpacked > MAX_UNPACKED:
        raise import_failed(
            f"{quoted(path.name)} spans over {MAX_CELLS:,} cells or unpacks to over {MAX_UNPACKED // 10**9} GB",
            "delete stray cells far from the table, or save it as CSV",
        )
