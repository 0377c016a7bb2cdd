"""The rows of a CSV or TSV file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from deskhand.importing.options import quoted, refusal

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
        self._first_row = 0 if declared else 1
        self._separator = declared[1] if declared else max(_SEPARATORS, key=lambda mark: _fit(start, mark))
        # Where the comma is the decimal mark, spreadsheets put semicolons between the cells.
        self.uses_point = self._separator == ","

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Numbered as a spreadsheet shows them."""
        number, size = 0, self._path.stat().st_size
        with self._open() as file:
            if not self._first_row:
                file.readline()
            reader = csv.reader(file, delimiter=self._separator, skipinitialspace=True, strict=True)
            try:
                for number, row in enumerate(reader, 1):
                    if not number % 1000:
                        self.share_read = file.buffer.tell() / size
                    yield number, row
            except csv.Error:
                raise refusal(
                    f"Row {number + 1} has a stray or unclosed quote, or a cell of over {MAX_CELL:,} characters",
                    "mend that row",
                ) from None

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        name = quoted(self._path.name)
        try:
            "".encode(self._encoding)
        except (LookupError, UnicodeError):
            raise refusal(
                f"There is no encoding {quoted(self._encoding)}", "try --encoding gbk, big5, cp1252 or utf-16"
            ) from None
        encoding = "utf-8-sig" if self._encoding.lower() in ("utf-8", "utf8") else self._encoding
        try:
            with self._path.open(encoding=encoding, newline="") as file:
                yield file
        except UnicodeError:
            raise refusal(
                f"{name} is not {self._encoding} text",
                "name its encoding, as in --encoding gbk (Chinese Excel), big5, cp1252 or utf-16",
            ) from None
        except OSError as error:
            raise refusal(f"Cannot read {name} ({error.strerror})", "check the file") from None


def _fit(text: str, separator: str) -> float:
    """How many rows this separator cuts into the same number of cells."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if row)
    alike = max((count for width, count in widths.items() if width > 1), default=0)
    if separator == ",":
        return alike or 0.5
    # A semicolon here and there in a file of one column separates nothing.
    return alike if 3 * alike > widths[1] and alike > (widths[1] > 0) else 0
