"""Reads the rows of a CSV or TSV file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from deskhand.importing.options import import_failed, quoted

MAX_CELL = 10_000_000
_SAMPLE = 200_000
# In the order that wins a tie: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;,|"
_DECLARED = re.compile(r'"?sep=([^\r\n"])"?\s*[\r\n]', re.IGNORECASE)


class Delimited:
    name = ""
    is_grid = False

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        self.share_read = 0.0
        csv.field_size_limit(MAX_CELL)
        with self._open() as file:
            start = file.read(_SAMPLE)
        declared = _DECLARED.match(start)
        self._has_sep_line = bool(declared)
        self._separator = declared[1] if declared else max(_SEPARATORS, key=lambda mark: _score(start, mark))
        # Where the comma is the decimal mark, spreadsheets put semicolons between the cells.
        self.uses_point = self._separator == ","

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the number that a spreadsheet would show."""
        number, size = 0, self._path.stat().st_size
        with self._open() as file:
            if self._has_sep_line:
                file.readline()
            reader = csv.reader(file, delimiter=self._separator, skipinitialspace=True, strict=True)
            try:
                for number, row in enumerate(reader, 1):
                    if not number % 1000:
                        self.share_read = file.buffer.tell() / size
                    yield number, row
            except csv.Error:
                raise import_failed(
                    f"Row {number + 1} has a stray or unclosed quote, or a cell of over {MAX_CELL:,} characters",
                    "fix that row",
                ) from None

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        name = quoted(self._path.name)
        try:
            "".encode(self._encoding)
        except (LookupError, UnicodeError):
            raise import_failed(
                f"There is no encoding {quoted(self._encoding)}", "try --encoding gbk, big5, cp1252 or utf-16"
            ) from None
        encoding = "utf-8-sig" if self._encoding.lower() in ("utf-8", "utf8") else self._encoding
        try:
            with self._path.open(encoding=encoding, newline="") as file:
                yield file
        except UnicodeError:
            raise import_failed(
                f"{name} is not {self._encoding} text",
                "name its encoding, as in --encoding gbk (Chinese Excel), big5, cp1252 or utf-16",
            ) from None
        except OSError as error:
            raise import_failed(f"Cannot read {name} ({error.strerror})", "check the file") from None


def _score(text: str, separator: str) -> float:
    """Score a separator by how many rows it splits into the same number of cells."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if row)
    same_width = max((count for width, count in widths.items() if width > 1), default=0)
    if separator == ",":
        return same_width or 0.5
    # An occasional semicolon in a file of one column is not a separator.
    min_rows = 2 if widths[1] else 1
    return same_width if 3 * same_width > widths[1] and same_width >= min_rows else 0
