"""Lint rules for a tool's parameters and result."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from jsonschema import Draft202012Validator, SchemaError

from deskhand.llm.terms import spaced
from deskhand.privacy.fields import field_named
from deskhand.toolcalls.callables import unwrap
from deskhand.toolcalls.hints import fields_of
from deskhand.toolcalls.tool import AnyTool

MAX_PARAMETERS = 3

_DATE_NAME = re.compile(
    r"(?:^| )(?:dates?|datetime|time|timestamp|day|month|deadline|birthday|since|until|at)$|^date |日期|时间"
)
_DATE_WORDS = re.compile(r"(?i)^(?:\w+ ){0,2}date\b|日期$")
_SHOWS_FORM = re.compile(r"(?i)yyyy|hh:mm|\b(?:iso|rfc) ?\d|\d{4}[-/年]\d|\d[-/.]\d{4}|\d:\d\d")


def invalid_schema(tool: AnyTool) -> Iterator[str]:
    """Loading checks only an explicit schema, and `json_schema_extra` can break a derived one."""
    try:
        Draft202012Validator.check_schema(tool.parameters)
    except SchemaError as error:
        yield f"Its JSON Schema is invalid at {error.json_path}: {error.message}. Providers refuse that; fix it."


def undescribed_parameter(tool: AnyTool) -> Iterator[str]:
    for name, forms in _parameters(tool):
        if not any(str(form.get("description", "")).strip() for form in forms):
            yield f"`{name}` has no description. Give it a line under `Args:`, with an example."


def many_parameters(tool: AnyTool) -> Iterator[str]:
    if (count := len(tool.parameters.get("properties", ()))) > MAX_PARAMETERS:
        yield (
            f"It has {count} parameters. Keep to {MAX_PARAMETERS}: "
            "split the tool, or take what the caller already knows from `context()`."
        )


def date_format(tool: AnyTool) -> Iterator[str]:
    for name, forms in _parameters(tool):
        description = " ".join(str(form.get("description", "")) for form in forms).strip(" .。")
        is_date = _DATE_NAME.search(spaced(name)) or _DATE_WORDS.search(description)
        is_free = any(
            form.get("type") == "string" and form.keys().isdisjoint({"format", "pattern", "enum", "const"})
            for form in forms
        )
        if is_date and is_free and "format" not in forms[0] and not _SHOWS_FORM.search(description):
            yield (
                f'`{name}` takes a date in no stated form, so "last month" may arrive as it is. '
                "Type it as `datetime.date`, or show the form, as in 2026-03-01."
            )


def secret_field(tool: AnyTool) -> Iterator[str]:
    hints = unwrap(tool.func).type_hints()
    for name, hint in _fields(hints.get("return"), set()):
        field = field_named(name)
        kinds = set(get_args(hint) or [hint]) - {type(None)}
        if field.secret and kinds != {bool} and not (field.counts_if_number and kinds == {int}):
            yield f"Its result has `{name}`, which looks like a secret. Return only the fields that the model needs."


def _fields(hint: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Yield the name and type of every field, at any depth."""
    if id(hint) not in seen:
        fields = fields_of(hint)
        if fields:
            seen.add(id(hint))
        yield from fields.items()
        for part in (*get_args(hint), *fields.values()):
            yield from _fields(part, seen)


def _parameters(tool: AnyTool) -> Iterator[tuple[str, list[Mapping[str, Any]]]]:
    """Yield each parameter's name with its schemas: its own, then those of its alternatives and items."""
    for name, schema in tool.parameters.get("properties", {}).items():
        yield name, list(_subschemas(schema))


def _subschemas(schema: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(schema, Mapping):
        yield schema
        for key in ("anyOf", "oneOf", "items"):
            for part in schema[key] if isinstance(schema.get(key), list) else [schema.get(key)]:
                yield from _subschemas(part)
