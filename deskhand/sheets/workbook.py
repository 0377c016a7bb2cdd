"""The rows of a workbook's tabs, with each cell as text that says exactly what it holds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from deskhand.errors import InvalidInput, suggest
from deskhand.sheets.options import Options, quoted, refusal

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_CELLS = 50_000_000
MAX_UNPACKED = 2_000_000_000
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


class Tab:
    is_grid = True

    def __init__(self, sheet: CalamineSheet, decimal: str, may_merge: bool) -> None:
        self.name = sheet.name
        self.share_read = 0.0
        self.uses_point = False
        self._sheet, self._decimal = sheet, decimal
        self._merged: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if may_merge else ():
            if bottom > top and sheet.start and 0 <= left - sheet.start[1] < sheet.width:
                self._merged[top + 1].append((left - sheet.start[1], bottom + 1))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        if not self._sheet.end:
            return
        height = self._sheet.end[0] + 1
        carried: dict[int, tuple[str, int]] = {}
        rows: Iterator[Sequence[object]] = self._sheet.iter_rows(preserve_errors=True)
        for number, cells in enumerate(rows, 1):
            row = [cell if type(cell) is str else self._text(cell) for cell in cells]
            for index, (label, last) in carried.items():
                if number <= last:
                    row[index] = label
            # A label merged down several rows belongs to each. A number would then be counted for each.
            for index, last in self._merged.get(number, ()):
                if not isinstance(cells[index], int | float):
                    carried[index] = (row[index], last)
            self.share_read = number / height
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
            return f"{'-' * (cell.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        if isinstance(cell, bool):
            return str(cell).upper()
        return cell.value if isinstance(cell, CellError) else str(cell)


def tabs(path: Path, options: Options) -> list[Tab]:
    """Those asked for, or else the visible ones."""
    may_merge = path.suffix.lower() != ".ods"
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            known = [tab for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
            for name in options.tabs:
                if name not in (names := [tab.name for tab in known]):
                    raise InvalidInput(f"The workbook has no tab {quoted(name)}. {suggest(name, names)}")
            wanted = options.tabs or [tab.name for tab in known if tab.visible == SheetVisibleEnum.Visible]
            return [
                Tab(
                    book.get_sheet_by_name(name, load_merged_cells=may_merge),
                    options.decimal or ".",
                    may_merge,
                )
                for name in dict.fromkeys(wanted)
            ]
    except (CalamineError, BadZipFile, OSError) as error:
        raise refusal(
            f"Cannot read {quoted(path.name)} as a workbook ({quoted(str(error))})",
            "save it again as xlsx or CSV, with no password",
        ) from None


def _check_size(path: Path) -> None:
    """Calamine holds a tab's whole rectangle in memory, and ends the process if it cannot."""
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
        raise refusal(
            f"{quoted(path.name)} spans over {MAX_CELLS:,} cells or unpacks to over {MAX_UNPACKED // 10**9} GB",
            "delete stray cells far from the table, or save it as CSV",
        )
