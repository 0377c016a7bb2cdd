"""A sheet that was sent on a thread, as metrics of that thread alone.

Only the file is stored. A worker that needs the table imports it into memory, and keeps it for some minutes.
"""

import re
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from deskhand.codec import dumps
from deskhand.errors import InvalidInput, ToolError, suggest
from deskhand.importing.names import snake
from deskhand.metrics import Metrics
from deskhand.metrics.model import TIME_UNITS
from deskhand.toolcalls.context import context
from deskhand.uploads import MAX_FILES, Upload, is_sheet
from deskhand.uploads.recent import Recent

OPTIONS_KEY = "sheet_options"
"""In the thread's state: how each sheet is to be read, by its file's id."""

_LONGEST_NAME = 24

_loaded = Recent["SentSheet"](most=2 * MAX_FILES)
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class SentSheet:
    """It has either metrics or a refusal."""

    file_id: str
    file_name: str
    metrics: Metrics | None = None
    rows: int = 0
    notes: Sequence[str] = ()
    """What was left out, and why."""
    refusal: str = ""

    def describe(self) -> dict[str, Any]:
        if self.metrics is None:
            return {"file": self.file_name, "refused": self.refusal}
        found = {"file": self.file_name, "row_count": self.rows, **self.metrics.describe()}
        return found | ({"notes": list(self.notes)} if self.notes else {})


def sheets_in(files: Sequence[Upload], state: Mapping[str, Any]) -> list[SentSheet]:
    """Return the newest sheets among a thread's files, oldest first. It may take seconds."""
    options = state.get(OPTIONS_KEY, {})
    return [_sheet(file, table, options.get(file.id, {})) for table, file in _by_table(files)]


def sent_sheets() -> list[SentSheet]:
    """The same, for the tool that is running."""
    return sheets_in(context().files, context().state)


def metrics_for(default: Metrics, names: Iterable[str]) -> Metrics:
    """Return the metrics that a query with these metrics and dimensions means: a sent sheet's, or `default`.

    A sheet's own names start with its table's. Loose words, such as a synonym, go to the newest sheet.
    """
    asked, sheets = set(names) - TIME_UNITS.keys(), sent_sheets()
    named = [each.metrics for each in sheets[::-1] if each.metrics and asked & _names_in(each.metrics)]
    if named:
        return max(named, key=lambda metrics: len(asked & _names_in(metrics)))
    if not sheets or asked <= _names_in(default):
        return default
    if (newest := sheets[-1]).metrics is None:
        raise ToolError(f"{newest.file_name}: {newest.refusal}")
    return newest.metrics


def read_again(file_name: str | None, options: dict[str, Any]) -> SentSheet:
    """Read the newest sheet of this name with more of the importer's options, and keep them for the thread."""
    call = context()
    found = {file.name: (table, file) for table, file in _by_table(call.files)}
    if not found:
        raise ToolError("No CSV file or workbook has been sent in this conversation. Ask for one.")
    if file_name and file_name not in found:
        raise ToolError(f"There is no sheet {file_name[:100]!r}. {suggest(file_name, found)}")
    table, file = found[file_name] if file_name else _by_table(call.files)[-1]
    kept = call.state.setdefault(OPTIONS_KEY, {})
    kept[file.id] = kept.get(file.id, {}) | options
    return _sheet(file, table, kept[file.id])


def _names_in(metrics: Metrics) -> set[str]:
    return {*metrics.model.metrics, *metrics.model.dimensions}


def _by_table(files: Sequence[Upload]) -> list[tuple[str, Upload]]:
    """Name each one's table after its file. A later file never changes an earlier one's name."""
    tables: dict[str, Upload] = {}
    for file in (each for each in files if is_sheet(each.name)):
        words = snake(PurePosixPath(file.name).stem)
        if len(words) > _LONGEST_NAME:
            words = words[: _LONGEST_NAME + 1].rsplit("_", 1)[0][:_LONGEST_NAME]
        stem = words if re.match(r"(?!sqlite|deskhand)\D", words) else f"sheet_{words}".strip("_")
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        tables[next(name for name in names if name not in tables)] = file
    return list(tables.items())[-MAX_FILES:]


def _sheet(file: Upload, table: str, options: Mapping[str, Any]) -> SentSheet:
    if not file.id:  # In a test.
        return _load(file, file.content, table, options)
    key = file.id, table, dumps(options)
    if sheet := _loaded.get(key):
        return sheet
    content = file.content
    with _one_at_a_time:
        return _loaded.get(key) or _loaded.put(key, _load(file, content, table, options))


def _load(file: Upload, content: bytes, table: str, options: Mapping[str, Any]) -> SentSheet:
    # Most workers never need these.
    from deskhand.importing.options import Options
    from deskhand.importing.tables import import_in_memory
    from deskhand.metrics.in_memory import InMemoryMetrics

    stem, _, suffix = file.name.rpartition(".")
    try:
        with tempfile.TemporaryDirectory(prefix="deskhand-sheet-") as folder:
            path = Path(folder, f"{stem[:60] or 'sheet'}.{suffix}")
            path.write_bytes(content)
            database, rows, notes = import_in_memory(path, table, Options(**options))
        read_with = f", read with {dumps(options)}" if options else ""
        metrics = InMemoryMetrics(database, f"From the file {file.name}{read_with}.")
    except InvalidInput as error:
        return SentSheet(file.id, file.name, refusal=str(error))
    return SentSheet(file.id, file.name, metrics, rows, [*notes, *metrics.notes])
