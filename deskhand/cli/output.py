"""Printing. Text from users, tools and models is never taken for markup, and never steers the terminal."""

import dataclasses
import json
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from deskhand.errors import DeskhandError
from deskhand.results import Call, File, Result, Source

# In a pipe a row stays on one line.
out = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 10_000)
stderr = Console(highlight=False, markup=False, emoji=False, stderr=True, soft_wrap=True)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_MAX_ROWS = 50
_SHORT = 14


def plain(text: object) -> str:
    return _CONTROL.sub("", str(text))


def note(text: str, style: str = "dim") -> None:
    """For the person at the terminal, not for a program that reads the output."""
    stderr.print(plain(text), style=style)


def print_json(value: Any) -> None:
    def simpler(each: Any) -> Any:
        return vars(each) if dataclasses.is_dataclass(each) else each.isoformat()

    print(
        json.dumps(value, default=simpler, ensure_ascii=False, indent=2)
        .encode(errors="backslashreplace")
        .decode()
    )


def pretty(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [["" if cell is None else plain(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(columns):
        numeric = all(_NUMBER.fullmatch(row[index] or "0") for row in cells)
        # Ids are there to be copied, and folding a short cell saves little.
        whole = name == "id" or all(len(row[index]) <= _SHORT for row in cells)
        table.add_column(
            Text(plain(name)), justify="right" if numeric else "left", overflow="fold", no_wrap=whole
        )
    for row in cells:
        table.add_row(*map(Text, row))
    out.print(table)


def print_result(result: Result, *, as_json: bool) -> None:
    """Show it, and save its files in the current folder."""
    if as_json:
        print_json(vars(result) | {"files": save_all(result.files)})
        return
    if result.text and result.model != "offline":  # Its answer is the query and the table.
        for call in result.calls:
            if call.parent is None and isinstance(call.result, dict):
                _print_evidence(call)
    if not result.text and result.interrupts:
        print(plain("\n".join(pretty(each.value) for each in result.interrupts)), flush=True)
    elif not result.text and result.status == "done":
        print_json(result.output)
    elif result.answer and out.is_terminal:
        from rich.markdown import Markdown

        out.print(Markdown(plain(result.answer), hyperlinks=False))
    elif result.answer:
        # The offline model escapes values for a Markdown reader, and a pipe has none.
        text = _ESCAPE.sub(r"\1", result.answer) if result.model == "offline" else result.answer
        print(plain(text), flush=True)
    for source in result.sources:
        _print_source(source)
    for file in result.files:
        note(f"Saved {_save(file)}", "green")
    if result.error or result.status == "cancelled":
        note(result.error or "The job was cancelled.", "red")


def _print_source(source: Source) -> None:
    """The address is shown as well as linked, so that a link cannot hide where it leads."""
    place = plain(source.url or f"knowledge/{source.source}")
    line = Text.assemble(f"Source: {plain(source.title)} – ", (place, Style(link=source.url)))
    out.print(line, style="dim", soft_wrap=True)


def _print_evidence(call: Call) -> None:
    """The query and its rows, as the tool gave them, so that a reader can check the model's words."""
    found, rows = call.result, call.result.get("rows")
    is_table = isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
    if not (is_table or "row_count" in found):
        return
    arguments = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items())
    out.print(plain(f"{call.name}({', '.join(arguments)})"), style="bold")
    spans = [each for each in (found, *found.values()) if isinstance(each, dict) and each.get("start")]
    lines = [", then ".join(f"{span['start']} to {span.get('end')}" for span in spans)]
    if isinstance(totals := found.get("totals"), dict):
        lines += (f"{name}, overall: {_inline(total)}" for name, total in totals.items())
    if isinstance(notes := found.get("notes"), list):
        lines += notes
    if is_table and rows:
        print_table(list(rows[0]), ([row.get(column) for column in rows[0]] for row in rows[:_MAX_ROWS]))
        if len(rows) > _MAX_ROWS:
            lines.append(f"{len(rows) - _MAX_ROWS} more rows are left out here; --json gives them.")
    elif is_table:
        lines.append("No rows.")
    for line in filter(None, lines):
        out.print(plain(line), style="dim")
    out.print()


def _inline(value: Any) -> str:
    return (
        ", ".join(f"{key} {part}" for key, part in value.items()) if isinstance(value, dict) else str(value)
    )


def save_all(files: Iterable[File]) -> list[dict[str, Any]]:
    """Save them, and say where, as `--json` shows it."""
    return [{"name": file.name, "size": len(file.content), "path": str(_save(file))} for file in files]


def _save(file: File) -> Path:
    """Under a name that is not taken."""
    path = wanted = Path(Path(file.name).name).absolute()
    for number in count(2):
        try:
            with path.open("xb") as target:
                target.write(file.content)
            break
        except FileExistsError:
            path = wanted.with_stem(f"{wanted.stem}-{number}")
        except OSError as error:
            raise DeskhandError(
                f"Cannot save {path} ({error.strerror}); ask from a folder you can write to."
            ) from None
    return path
