"""CSV export, and the file names and progress reports that all exports share."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from deskhand.codec import digest
from deskhand.errors import ToolError
from deskhand.metrics import Answer
from deskhand.reports.rows import Row
from deskhand.toolcalls.context import MAX_FILE_BYTES

Progress = Callable[[float, str], None]

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_PROGRESS_EVERY_ROWS = 10_000


def file_name(answer: Answer, extension: str, where: Mapping[str, Any] | None) -> str:
    """Name the file. Filters add a hash, so that North's chart does not replace South's in the same job."""
    filters = {name: value for name, value in (where or {}).items() if name != "period"}
    suffix = f"_{digest(filters)[:6]}" if filters else ""
    return answer.file_name(extension).removesuffix(f".{extension}") + f"{suffix}.{extension}"


def with_progress(rows: Iterable[Row], total: int, progress: Progress) -> Iterator[Row]:
    for done, row in enumerate(rows, 1):
        yield row
        if done % _PROGRESS_EVERY_ROWS == 0:
            progress(done / total, f"Wrote {done:,} of {total:,} rows")


def to_csv(answer: Answer, progress: Progress) -> bytes:
    """Write UTF-8 with a byte-order mark, without which Excel garbles Chinese."""
    content = io.BytesIO()
    with io.TextIOWrapper(content, "utf-8-sig", newline="", write_through=True) as text:
        writer = csv.writer(text)
        writer.writerow(map(_cell, answer.columns))
        for row in with_progress(answer.rows, answer.total, progress):
            writer.writerow(map(_cell, row.values()))
            if content.tell() > MAX_FILE_BYTES:
                raise ToolError(
                    f"The report is over {MAX_FILE_BYTES >> 20} MB. Ask for fewer rows, or for a workbook."
                )
        return content.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return f"{value:f}" if isinstance(value, Decimal) else value
