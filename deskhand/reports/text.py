"""An answer as a file."""

import csv
import io
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics.answer import Answer
from deskhand.tooling.context import MAX_FILE_BYTES

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_ROWS_A_REPORT = 10_000


def to_csv(answer: Answer, progress: Callable[[float, str], None]) -> bytes:
    """UTF-8 with a byte-order mark, without which Excel garbles Chinese."""
    content = io.BytesIO()
    with io.TextIOWrapper(content, "utf-8-sig", newline="", write_through=True) as text:
        writer = csv.writer(text)
        writer.writerow(map(_cell, answer.columns))
        for done, row in enumerate(answer.rows, 1):
            writer.writerow(map(_cell, row.values()))
            if done % _ROWS_A_REPORT == 0:
                progress(done / answer.total, f"Wrote {done:,} of {answer.total:,} rows")
                if content.tell() > MAX_FILE_BYTES:
                    raise ToolError(f"The report is over {MAX_FILE_BYTES >> 20} MB. Ask for fewer rows.")
        return content.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return f"{value:f}" if isinstance(value, Decimal) else value
