"""Correcting a model's harmless slips: `null` for an argument with a default, and a list or object sent as text.

A value is changed only where its schema cannot take it as it is, so that one reading is left.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, product
from typing import Any
from urllib.parse import unquote

from pydantic.json_schema import GenerateJsonSchema

from deskhand.codec import strict_loads

Form = list[Mapping[str, Any]]
"""One way to satisfy a schema: the subschemas that must then all hold."""

_TYPES = {type(None): "null", str: "string", list: "array", dict: "object"}


class WithEveryDefault(GenerateJsonSchema):
    """Marks each field that has a default. pydantic leaves out one from a factory, or one with no JSON form."""

    ignored_warning_kinds = GenerateJsonSchema.ignored_warning_kinds | {"non-serializable-default"}

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return {"default": None} | super().default_schema(schema)


def may_hold_slip(value: Any) -> bool:
    """A quick look, which spares most calls the walk through their schema."""
    if isinstance(value, str):
        return _opens_json(value)
    if isinstance(value, dict | list):
        return any(map(may_hold_slip, value.values() if isinstance(value, dict) else value))
    return value is None


def without_slips(value: Any, schema: Mapping[str, Any], *, null_means_omitted: bool = False) -> Any:
    """Return the value as it was meant, by a schema of draft 2020-12.

    To a write, `null` for an optional argument with no default may mean "clear it". So it is left for validation to
    refuse, unless `null_means_omitted`.
    """
    try:
        return _Reader(schema, null_means_omitted).read(value, schema)
    except RecursionError:
        return value


class _Reader:
    def __init__(self, root: Mapping[str, Any], null_means_omitted: bool) -> None:
        self._root, self._null_means_omitted = root, null_means_omitted

    def read(self, value: Any, schema: Any) -> Any:
        if not may_hold_slip(value):
            return value
        forms = self._forms(schema)
        if isinstance(value, str) and not any(_has_type_of(value, form) for form in forms):
            with suppress(ValueError):
                parsed = strict_loads(value)
                value = parsed if any(_has_type_of(parsed, form) for form in forms) else value
        forms = [form for form in forms if _has_type_of(value, form)]
        if isinstance(value, list) and forms:
            return [self.read(each, _schema_at(at, forms)) for at, each in enumerate(value)]
        if isinstance(value, dict) and forms:
            forms = [form for form in forms if _may_describe(value, form)] or forms
            return {
                key: self.read(each, _schema_at(key, forms))
                for key, each in value.items()
                if each is not None or not all(self._is_omission(key, form) for form in forms)
            }
        return value

    def _is_omission(self, key: str, form: Form) -> bool:
        """Whether `null` for this key can only mean that it is left out."""
        is_declared = any(key in part.get("properties", ()) for part in form)
        if not is_declared or any(key in part.get("required", ()) for part in form):
            return False
        own = self._forms(_schema_at(key, [form]))
        has_default = any("default" in part for part in chain(*own))
        return (has_default or self._null_means_omitted) and not any(_has_type_of(None, each) for each in own)

    def _forms(self, schema: Any) -> list[Form]:
        if not isinstance(schema, Mapping):
            return [] if schema is False else [[]]
        choices = [self._forms(each) for each in schema.get("allOf", ())]
        if "$ref" in schema:
            choices.append(self._forms(self._target(schema["$ref"])))
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                choices.append([form for each in schema[keyword] for form in self._forms(each)])
        return [[schema, *chain(*chosen)] for chosen in product(*choices)]

    def _target(self, ref: str) -> Any:
        """Follow a JSON pointer. Any other reference counts as a schema that takes everything."""
        start, *steps = unquote(ref).split("/")
        found: Any = self._root
        try:
            for step in steps:
                found = found[
                    int(step) if isinstance(found, list) else step.replace("~1", "/").replace("~0", "~")
                ]
        except (LookupError, TypeError, ValueError):
            return True
        return found if start == "#" else True


def _opens_json(text: str) -> bool:
    return text.lstrip().startswith(("[", "{"))


def _choices(part: Mapping[str, Any]) -> list[Any] | None:
    return [part["const"]] if "const" in part else part.get("enum")


def _has_type_of(value: Any, form: Form) -> bool:
    name = _TYPES.get(type(value))
    for part in form:
        types, choices = part.get("type", name), _choices(part)
        if name not in (types if isinstance(types, list) else [types]):
            return False
        if choices is not None and type(value) not in map(type, choices):
            return False
    return True


def _may_describe(value: dict[str, Any], form: Form) -> bool:
    """Rule out a member of a union by its tag, or by a key that it needs."""
    for part in form:
        if not value.keys() >= set(part.get("required", ())):
            return False
        for key, rule in part.get("properties", {}).items():
            choices = _choices(rule) if isinstance(rule, Mapping) else None
            tag = value.get(key)
            if choices and isinstance(tag, str) and not _opens_json(tag) and tag not in choices:
                return False
    return True


def _schema_at(key: str | int, forms: list[Form]) -> dict[str, Any]:
    """Return the schema of an object's member or a list's item."""
    return {"anyOf": [{"allOf": list(_rules_at(key, form))} for form in forms]}


def _rules_at(key: str | int, form: Form) -> Iterator[Any]:
    for part in form:
        if isinstance(key, int):
            first = part.get("prefixItems", ())
            yield first[key] if key < len(first) else part.get("items", True)
        elif key in part.get("properties", ()):
            yield part["properties"][key]
        elif "patternProperties" not in part:
            yield part.get("additionalProperties", True)
