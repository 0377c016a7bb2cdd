"""Reads a file as one table: its header, and its data rows in batches, without totals and blank rows."""

import re
import shlex
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from string import digits

from deskhand.errors import InvalidInput, suggest
from deskhand.importing import header, workbook
from deskhand.importing.delimited import Delimited
from deskhand.importing.header import Header, Row
from deskhand.importing.names import column_names, snake
from deskhand.importing.options import Options, counted, import_failed, listed, quoted
from deskhand.importing.traits import is_value, trait
from deskhand.uploads.checks import WORKBOOK_SUFFIXES

_BATCH_CELLS = 50_000
_TOTAL = re.compile(
    r"(?:(?P<group>.{1,60}) )??(?:(?:grand |sub[- ]?)?totals?|sum|summe|gesamt|[合总總小]\s*[计計]|汇总)\s*[:：]?",
    re.IGNORECASE,
)
_SEPARATOR_LINE = " -—=_"
_TOTAL_ENDS = frozenset("lLsSmMeEtT计計总:：")
# How exports keep a spreadsheet from dropping an id's zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


@dataclass
class Batch:
    header: Header
    rows: Sequence[int]
    columns: list[list[str]]

    def place(self, index: int) -> str:
        return self.header.place(self.rows[index])


class Sheet:
    def __init__(self, path: Path, options: Options) -> None:
        self.options = options
        self._notes: list[str] = []
        self._totals: list[str] = []
        self._parts = self._find_tables(path)
        first = self._parts[0]
        self.headers = [*first.cells, "tab"] if len(self._parts) > 1 else first.cells
        self.names = column_names(self.headers)
        prefixes = [self._prefix(part) for part in self._parts]
        for row in options.skip_rows:
            if row.rstrip(digits) not in prefixes or row in prefixes:
                raise InvalidInput(f"--skip-row takes a row as in {prefixes[0]}5 here, not {quoted(row)}.")

    @property
    def uses_point(self) -> bool:
        return any(part.source.uses_point for part in self._parts)

    @property
    def notes(self) -> list[str]:
        if not self._totals:
            return list(self._notes)
        return [*self._notes, f"Left out as totals: {listed(self._totals)}. --keep-totals keeps them."]

    def index(self, name: str) -> int:
        """Find a column by its header or by its name in the table."""
        for known, wanted in ((self.headers, name), (self.names, snake(name))):
            if wanted in known:
                return known.index(wanted)
        raise InvalidInput(f"The file has no column {quoted(name)}. {suggest(snake(name), self.names)}")

    def batches(self, step: str) -> Iterator[Batch]:
        self._totals = []
        for done, part in enumerate(self._parts):
            rows = self._records(part)
            order = [part.names.index(name) for name in self._parts[0].names]
            while batch := list(islice(rows, _BATCH_CELLS // len(order))):
                numbers, cells = zip(*batch, strict=True)
                found = list(zip(*cells, strict=True))
                columns = [_clean(found[index]) for index in order]
                if len(self._parts) > 1:
                    columns.append([part.source.name] * len(batch))
                yield Batch(part, numbers, columns)
                self.options.progress(step, (done + part.source.share_read) / len(self._parts))

    def _find_tables(self, path: Path) -> list[Header]:
        if not path.is_file():
            raise import_failed(f"There is no file {str(path)!r}", "give the path of a CSV, TSV or xlsx file")
        is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
        sources = workbook.tabs(path, self.options) if is_workbook else [Delimited(path, self.options)]
        found = [each for source in sources if (each := header.find(source, self.options))]
        filled = [each for each in found if each.has_rows]
        # A tab of one column beside a real table holds notes.
        parts = [each for each in filled if len(each.cells) > 1 or self.options.tabs] or filled
        if not parts:
            raise import_failed(f"{quoted(path.name)} has no rows under a header", "check the export")
        tabs = listed([quoted(part.source.name) for part in parts])
        if any(set(part.names) != set(parts[0].names) for part in parts):
            raise import_failed(f"The tabs {tabs} differ in their columns", "choose one with --tab NAME")
        for part in parts:
            if part.data_like_cell:
                raise import_failed(
                    f"The header, {part.place(part.row)}, holds {quoted(part.data_like_cell)}, which looks like data",
                    "add a row of column names, or say which it is with --header-row N",
                )
        if len(parts) > 1:
            self._notes.append(f"The tabs {tabs} have the same columns, and were joined. --tab picks one.")
        if others := [quoted(each.source.name) for each in found if each not in parts]:
            self._notes.append(f"Tabs left out, as they hold no table: {listed(others)}.")
        if above := next((part for part in parts if part.rows_above), None):
            self._notes.append(
                f"The header is {above.place(above.row)}; left out {counted(above.rows_above, 'row')} above it."
            )
        return parts

    def _prefix(self, part: Header) -> str:
        return f"{part.source.name}!" if len(self._parts) > 1 else ""

    def _records(self, part: Header) -> Iterator[Row]:
        width, drop_totals = len(part.cells), not self.options.keep_totals
        tab = self._prefix(part)
        skipped = {int(row[len(tab) :]) for row in self.options.skip_rows if row.rstrip(digits) == tab}
        before: list[str] = []
        last: Row = (0, [])
        for number, row in part.source.rows():
            if number <= part.row or number in skipped:
                continue
            first = row[0].strip() if row else ""
            first = first or next(filter(None, map(str.strip, row)), "")
            if not first or (first[0] in _SEPARATOR_LINE and not "".join(row).strip(_SEPARATOR_LINE)):
                continue
            if first == part.cells[0] and [cell.strip() for cell in row[:width]] == part.cells and width > 1:
                continue
            if drop_totals and first[-1] in _TOTAL_ENDS and _is_total(first, row):
                self._totals.append(part.place(number))
                continue
            if len(row) != width:
                if any(map(str.strip, row[width:])) or (len(row) < width and not part.ragged):
                    raise import_failed(
                        f"The header has {counted(width, 'column')}, but {part.place(number)} has {len(row)}",
                        f"fix that row, leave it out with --skip-row {number}, or check --separator",
                    )
                row = (row + [""] * width)[:width]
            before, last = last[1], (number, row)
            yield last
        if drop_totals and _is_footer(last[1], before):
            raise import_failed(
                f"The last row, {part.place(last[0])}, looks like a total or a note",
                f"leave it out with --skip-row {shlex.quote(f'{tab}{last[0]}')}, or keep it with --keep-totals",
            )


def _is_total(first: str, row: list[str]) -> bool:
    """Whether the row is a total's label and only numbers.

    A label such as `East Total` needs empty cells too, since `Colgate Total` is a product.
    """
    label = _TOTAL.fullmatch(first)
    if not label:
        return False
    kinds = [trait(cell.strip()).kind for cell in row if cell.strip() != first]
    if "number" not in kinds or {"text", "time"} & set(kinds):
        return False
    return not label["group"] or "empty" in kinds


def _is_footer(row: list[str], before: list[str]) -> bool:
    """Whether the row is unlabelled numbers under a labelled row, or a single remark under a fuller row."""
    filled, filled_before = ([cell.strip() for cell in each if cell.strip()] for each in (row, before))
    if not before or len(filled) >= len(filled_before):
        return False
    if all(trait(cell).kind == "number" for cell in filled):
        return bool(before[0].strip()) and not row[0].strip()
    return len(filled) == 1 and len(filled_before) > 2 and not is_value(filled[0])


def _clean(cells: Sequence[str]) -> list[str]:
    """Normalise cells, so that values that look the same group together."""
    whole = "".join(cells)
    if "\0" in whole or "\xa0" in whole or "\r" in whole or not unicodedata.is_normalized("NFC", whole):
        cells = [
            unicodedata.normalize("NFC", cell).replace("\0", "").replace("\xa0", " ").replace("\r\n", "\n")
            for cell in cells
        ]
    if '="' in whole:
        cells = [match[1] if (match := _TEXT_FORMULA.fullmatch(cell.strip())) else cell for cell in cells]
    return list(map(str.strip, cells))
