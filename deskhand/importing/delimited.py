"""Reads the rows of a CSV or TSV file."""

import csv
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import TextIO

from deskhand.importing.options import Options, import_failed, quoted

MAX_CELL = 10_000_000
_SAMPLE = 50_000
SEPARATORS = "\t;,|"
_PADDING = re.compile(r"(?<![ \t])[ \t]++(?=[,;])|(?<=[,;])[ \t]+")
_DECLARED = re.compile(r'"?sep=([^\r\n"])"?\s*[\r\n]', re.IGNORECASE)
# CleverCSV sets a global limit while it works.
_detecting = threading.Lock()


class Delimited:
    name = ""
    is_grid = False

    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._encoding = path, options.encoding
        self.share_read = 0.0
        csv.field_size_limit(MAX_CELL)
        with self._open() as file:
            start = file.read(_SAMPLE)
        declared = _DECLARED.match(start)
        self._has_sep_line = bool(declared)
        self._separator = options.separator or (declared[1] if declared else _separator_of(start))
        # Where the comma is the decimal mark, spreadsheets put semicolons between the cells.
        self.uses_point = self._separator == ","

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the number that a spreadsheet would show."""
        number, size = 0, self._path.stat().st_size
        with self._open() as file:
            if self._has_sep_line:
                file.readline()
            try:
                for number, row in enumerate(_read(file, self._separator), 1):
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


def _separator_of(sample: str) -> str:
    from clevercsv import Detector

    with _detecting:
        dialect = Detector().detect(_evidence(sample), delimiters=SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _evidence(sample: str) -> str:
    """Leave out what would mislead: padding, titles, and what quoted cells hold. CleverCSV refuses NUL."""
    unquoted = _quoted_cell(SEPARATORS).sub("x", _PADDING.sub("", sample)).replace("\0", "")
    return "\n".join(line for line in re.split("[\r\n]", unquoted) if not set(line).isdisjoint(SEPARATORS))


def _quoted_cell(separators: str) -> re.Pattern[str]:
    """Match a quoted cell with the padding around it. The text may end before the cell does."""
    padding = "[ ]*+" if "\t" in separators else "[ \t]*+"
    cell = r'"(?:[^"]++|"")*+(?:"|\Z)'
    return re.compile(rf"(?<![^\r\n{re.escape(separators)}]){padding}({cell}){padding}")


def _read(file: TextIO, separator: str) -> Iterator[list[str]]:
    """Read strictly, so that an unclosed quote cannot swallow rows, yet allow padding around a quoted cell."""
    quoted_cell = _quoted_cell(separator)
    row_ends_at = 0

    def unpadded() -> Iterator[str]:
        for before, line in enumerate(file):
            if '" ' in line or '"\t' in line or '\t"' in line:
                # A line that starts no row starts inside a quoted cell.
                opening = '"' if before > row_ends_at else ""
                line = quoted_cell.sub(itemgetter(1), opening + line)[len(opening) :]
            yield line

    reader = csv.reader(unpadded(), delimiter=separator, skipinitialspace=True, strict=True)
    for row in reader:
        row_ends_at = reader.line_num
        yield row
