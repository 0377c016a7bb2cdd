"""Renders any tool result as Markdown, with its values escaped."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from deskhand.llm.offline.wording import Wording

_MAX_ROWS, _MAX_COLUMNS, _MAX_DEPTH, _MAX_VALUE, _MAX_LENGTH = 50, 10, 6, 500, 8000
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
# An underscore inside a word and a `#` before one mean nothing in Markdown, so ids need no backslash.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^(?:#(?=#* |#*$)|[-+=](?=[ =-]|$))"
)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?")
_RESULT_KEYS = ("rows", "results", "records", "data")
_NUMBERED = re.compile(r"^(\d{1,9})([.)])(?= |$)")


def escape(value: object, limit: int = _MAX_VALUE) -> str:
    text = _UNPRINTABLE.sub(" ", str(value)).strip()
    text = text if len(text) <= limit else f"{text[:limit]}…"
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))


def parse(content: str) -> Any:
    """Parse a tool's reply, keeping its numbers as they were written."""
    if content.startswith(("{", "[")) or content in ("null", "true", "false"):
        try:
            return json.loads(content, parse_float=str, parse_int=str)
        except (ValueError, RecursionError):
            return content
    return content


def render(result: Any, say: Wording) -> str:
    if result is None or result == "":
        return say.done
    if isinstance(result, str):
        lines: Iterator[str] = (f"{escape(line, _MAX_LENGTH // 2)}  " for line in result.splitlines())
    else:
        lines = _blocks(result, say)
    kept, size = [], 0
    for line in lines:
        if (size := size + len(line) + 1) > _MAX_LENGTH:
            kept += ["", say.cut]
            break
        kept.append(line)
    return "\n".join(kept).strip()


def inline(value: Any, say: Wording) -> str:
    if isinstance(value, bool):
        return say.yes if value else say.no
    if isinstance(value, list | dict) and not value:
        return say.empty
    if isinstance(value, list) and _is_flat(value):
        more = f" {say.more.format(count=len(value) - _MAX_ROWS)}" if len(value) > _MAX_ROWS else ""
        return ", ".join(inline(item, say) for item in value[:_MAX_ROWS]) + more
    if isinstance(value, dict):
        return ", ".join(f"{escape(key)}={inline(part, say)}" for key, part in value.items())
    if isinstance(value, str) and (time := _TIME.fullmatch(value)):
        day, clock, zone = time.groups()
        return f"{day} {clock}" + (f" UTC{zone}".removesuffix("Z").removesuffix("+00:00") if zone else "")
    return "" if value is None else escape(value)


def _blocks(result: Any, say: Wording) -> Iterator[str]:
    if _is_table(result):
        yield from _table(result, say)
    elif isinstance(result, dict) and result:
        yield from _sections(result, say)
    elif _is_flat(result):
        yield inline(result, say)
    else:
        yield from _outline(result, say, 0)


def _sections(result: dict[str, Any], say: Wording) -> Iterator[str]:
    """Render a dict. Tables go apart from the list, unindented: few renderers show a table inside a list."""
    tables = {key: value for key, value in result.items() if _is_table(value)}
    lines = {key: value for key, value in result.items() if key not in tables}
    # A list that comes first, or is called "rows", is the result itself, and the rest is metadata.
    body = next((key for key in _RESULT_KEYS if isinstance(result.get(key), list)), next(iter(result)))
    if body in tables:
        if len(tables) > 1 and body not in _RESULT_KEYS:
            yield from (f"**{_label(body)}**", "")
        yield from _table(tables.pop(body), say)
    elif body in _RESULT_KEYS and result[body] == []:
        del lines[body]
        yield say.no_rows
    if shown := list(islice(_outline(lines, say, 0), _MAX_LENGTH)):
        yield from ("", *shown)
    for key, rows in tables.items():
        yield from ("", f"**{_label(key)}**", "")
        yield from _table(rows, say)


def _outline(value: dict[str, Any] | list[Any], say: Wording, depth: int) -> Iterator[str]:
    indent = "  " * depth
    parts = value.items() if isinstance(value, dict) else ((f"#{n}", item) for n, item in enumerate(value, 1))
    for key, part in parts:
        if part is None:
            continue
        if _is_flat(part):
            yield f"{indent}- {_label(key)}: {inline(part, say)}"
        elif depth == _MAX_DEPTH:
            yield f"{indent}- {_label(key)}: {say.cut}"
        else:
            yield f"{indent}- {_label(key)}:"
            yield from _outline(part, say, depth + 1)


def _table(rows: list[dict[str, Any]], say: Wording) -> Iterator[str]:
    shown = rows[:_MAX_ROWS]
    columns = _columns(shown)
    yield f"| {' | '.join(map(_label, columns))} |"
    yield f"|{' --- |' * len(columns)}"
    for row in shown:
        yield f"| {' | '.join(inline(row.get(column), say) for column in columns)} |"
    if len(rows) > _MAX_ROWS:
        yield from ("", say.more.format(count=len(rows) - _MAX_ROWS))


def _columns(rows: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _is_table(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    flat = all(isinstance(row, dict) and all(map(_is_flat, row.values())) for row in value[:_MAX_ROWS])
    return flat and 0 < len(_columns(value[:_MAX_ROWS])) <= _MAX_COLUMNS


def _is_flat(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, list | dict) for item in value)
    return not (isinstance(value, dict) and value)


def _label(key: str) -> str:
    """Format a field's name as words. A key with digits or capitals may be an id, and stays as it is."""
    return escape(key.replace("_", " ") if re.fullmatch(r"[a-z]+(?:_[a-z]+)*", key) else key)
