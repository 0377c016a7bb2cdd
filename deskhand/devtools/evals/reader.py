"""Reads and appends to files of eval cases, in YAML or JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from deskhand.codec import dumps
from deskhand.devtools.evals.cases import Case, Expectations, Expected, Function, Said
from deskhand.errors import InvalidInput, suggest
from deskhand.llm.reply import strict_object

MAX_BYTES = 64 * 2**20
_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".yaml", ".yml", *_JSON_LINES_SUFFIXES)
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")
_TYPED = {"arguments", "result", "fails", "data", "state", "approve", "parameters"}
_PARTS: dict[object, Any] = {"tools": Expected, "conversation": Said, "functions": Function}


class _LineError(Exception):
    def __init__(self, line: int, why: str) -> None:
        self.line, self.why = line, why


def read(path: Path) -> list[tuple[str, Case]]:
    """Return each case, with its `file:line`."""
    text = _text_of(path)
    try:
        rows = _json_lines(text) if path.suffix.lower() in _JSON_LINES_SUFFIXES else _yaml(text)
        cases = [(f"{path}:{line}", _case(line, row)) for line, row in rows]
    except _LineError as error:
        raise InvalidInput(f"{path}, line {error.line}: {error.why}") from None
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deeply; write each case as `key: value` pairs.") from None
    if not cases:
        raise InvalidInput(f"{path} holds no case; add one, such as `- {{input: Hello, tools: []}}`.")
    return cases


def append(path: Path, case: Case) -> None:
    """Add a case at the end, and leave the rest of the file as it is written."""
    given = case.model_dump(mode="json", exclude_unset=True)
    row = dict(sorted(given.items(), key=lambda item: item[0] in Expectations.model_fields))  # Those go last.
    before = _text_of(path) if path.exists() else ""
    if path.suffix.lower() in _JSON_LINES_SUFFIXES:
        entry = f"{dumps(row)}\n"
    else:
        entry = yaml.dump([row], Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=110)
    if before and not before.endswith("\n"):
        entry = "\n" + entry
    try:
        list(
            _json_lines(before + entry)
            if path.suffix.lower() in _JSON_LINES_SUFFIXES
            else _yaml(before + entry)
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(entry)
    except _LineError:
        raise InvalidInput(
            f"{path} does not end in an unindented list of cases; save to another file."
        ) from None
    except OSError as error:
        raise InvalidInput(f"Cannot write {path} ({error.strerror}); choose another file.") from None


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def choose_scalar_style(self) -> str:
        """Use double quotes for unprintable text: only there does every kind of line break round-trip."""
        return str(super().choose_scalar_style()) if getattr(self.event, "value", "").isprintable() else '"'


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[0-9.]+[eE][-+]?[0-9]+\Z"), None)


def _text_of(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InvalidInput(f"{path} is over {MAX_BYTES >> 20} MB; split it into several files.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"Cannot read {path} ({error.strerror}); name a file of cases.") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text; save it as UTF-8.") from None


def _json_lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            if (row := strict_object(line)) is None:
                raise _LineError(
                    number, "It is not one JSON object, with each key once. Put one case on a line."
                )
            yield number, row


def _yaml(text: str) -> Iterator[tuple[int, Any]]:
    try:
        documents = list(yaml.compose_all(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "an odd character")
        raise _LineError(
            mark.line + 1 if mark else 1,
            f"The YAML is broken ({problem}). Indent with spaces, and put text that holds `:` in quotes.",
        ) from None
    seen: set[int] = set()
    for listed in documents:
        defaults: Any = {}
        if isinstance(listed, yaml.MappingNode):
            parts = {str(key.value): value for key, value in listed.value}
            if "cases" in parts and len(parts) == len(listed.value) and parts.keys() <= {"cases", "defaults"}:
                defaults = _value(parts["defaults"], seen) if "defaults" in parts else {}
                listed = parts["cases"]
        if listed.value == "":
            continue
        if not (isinstance(listed, yaml.SequenceNode) and isinstance(defaults, dict)):
            raise _LineError(
                listed.start_mark.line + 1,
                "Write a list of cases, each starting with `- `, alone or as `cases:` beside `defaults:`.",
            )
        for node in listed.value:
            row = _value(node, seen)
            yield node.start_mark.line + 1, defaults | row if isinstance(row, dict) else row


def _value(node: yaml.Node, seen: set[int], typed: bool = False) -> Any:
    """Convert a node. Scalars stay text, as `no` and `007` must, except JSON literals under a `_TYPED` key."""
    line = node.start_mark.line + 1
    if isinstance(node, yaml.ScalarNode):
        found = typed and node.style is None and _JSON_SCALAR.fullmatch(node.value)
        holder = strict_object(f'{{"value": {node.value}}}') if found else None
        return holder["value"] if holder else node.value
    if id(node) in seen:  # Aliases of aliases grow without bound.
        raise _LineError(
            line, "A list or mapping is used again by an alias. Write it out, or use `defaults:`."
        )
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        return [_value(each, seen, typed) for each in node.value]
    mapping = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in mapping:
            raise _LineError(
                key.start_mark.line + 1, "A key is there twice, or is not a name. Start each case with `- `."
            )
        mapping[key.value] = _value(value, seen, typed or key.value in _TYPED)
    return mapping


def _case(line: int, row: Any) -> Case:
    if not isinstance(row, dict):
        raise _LineError(line, "A case is `key: value` pairs, such as `input: Hello` and `tools: []`.")
    try:
        return Case.model_validate(row)
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and is the more useful error to report.
        first = min(error.errors(), key=lambda first: first["type"] != "extra_forbidden")
    at, message = first["loc"], first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        known = (_PARTS[at[-3]] if len(at) > 1 else Case).model_fields
        raise _LineError(line, f"There is no key {str(at[-1])[:100]!r}. {suggest(str(at[-1]), known)}")
    if not at:
        raise _LineError(line, f"This case is invalid: {message}.")
    why = "It is empty" if first["type"] == "string_pattern_mismatch" else message
    raise _LineError(line, f"Fix `{'.'.join(part for part in at[:3] if isinstance(part, str))}`. {why}.")
