"""Correcting a model's harmless slips: `null` for an argument with a default, and a list or object sent as text.

A value is changed only where its schema cannot take it as it is, so that one reading is left.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, product
from typing import Any
from urllib.parse import unquote

from pydantic.json_schema import GenerateJsonSchema

from deskhand.codec import strict_loads

Branch = list[Mapping[str, Any]]
"""One way to satisfy a schema: the subschemas that must then all hold."""

_TYPES = {type(None): "null", str: "string", list: "array", dict: "object"}
_READ_KEYWORDS = frozenset(
    {"type", "const", "enum", "default"}
    | {"required", "properties", "additionalProperties", "items", "prefixItems"}
)
"""A subschema with none of these makes no branch differ from another."""
_MAX_BRANCHES = 20_000
"""For one value. They multiply, and this runs on the worker's event loop."""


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
        return _Reader(schema, null_means_omitted).read(value)
    except (RecursionError, _TooManyBranches):
        return value


class _TooManyBranches(Exception):
    pass


class _Reader:
    def __init__(self, root: Mapping[str, Any], null_means_omitted: bool) -> None:
        self._root, self._null_means_omitted = root, null_means_omitted
        self._known: dict[int, list[Branch]] = {}
        self._weighed = 0

    def read(self, value: Any) -> Any:
        return self._read(value, self._branches(self._root))

    def _read_at(self, key: str | int, value: Any, branches: list[Branch]) -> Any:
        return self._read(value, self._branches_at(key, branches)) if may_hold_slip(value) else value

    def _read(self, value: Any, branches: list[Branch]) -> Any:
        if isinstance(value, str) and not any(_has_type_of(value, branch) for branch in branches):
            with suppress(ValueError):
                parsed = strict_loads(value)
                value = parsed if any(_has_type_of(parsed, branch) for branch in branches) else value
        branches = [branch for branch in branches if _has_type_of(value, branch)]
        if isinstance(value, list) and branches:
            return [self._read_at(at, each, branches) for at, each in enumerate(value)]
        if isinstance(value, dict) and branches:
            branches = [branch for branch in branches if _may_describe(value, branch)] or branches
            return {
                key: self._read_at(key, each, branches)
                for key, each in value.items()
                if each is not None or not all(self._is_omission(key, branch) for branch in branches)
            }
        return value

    def _is_omission(self, key: str, branch: Branch) -> bool:
        """Whether `null` for this key can only mean that it is left out."""
        is_declared = any(key in part.get("properties", ()) for part in branch)
        if not is_declared or any(key in part.get("required", ()) for part in branch):
            return False
        own = self._branches_at(key, [branch])
        has_default = any("default" in part for part in chain(*own))
        return (has_default or self._null_means_omitted) and not any(_has_type_of(None, each) for each in own)

    def _branches(self, schema: Any) -> list[Branch]:
        if not isinstance(schema, Mapping):
            return [] if schema is False else [[]]
        if id(schema) not in self._known:
            choices = [self._branches(each) for each in schema.get("allOf", ())]
            if "$ref" in schema:
                choices.append(self._branches(self._target(schema["$ref"])))
            for keyword in schema.keys() & {"anyOf", "oneOf"}:
                choices.append(_distinct(chain(*map(self._branches, schema[keyword]))))
            own = [schema] if schema.keys() & _READ_KEYWORDS else []
            self._known[id(schema)] = self._combined([[own], *choices])
        return self._known[id(schema)]

    def _branches_at(self, key: str | int, branches: list[Branch]) -> list[Branch]:
        """Return those of an object's member or a list's item."""
        inside = (self._combined(list(map(self._branches, _rules_at(key, branch)))) for branch in branches)
        return _distinct(chain(*inside))

    def _combined(self, choices: list[list[Branch]]) -> list[Branch]:
        """Return each way to pick one from every list."""
        self._weighed += math.prod(map(len, choices))
        if self._weighed > _MAX_BRANCHES:
            raise _TooManyBranches
        return _distinct(
            list({id(part): part for part in chain(*chosen)}.values()) for chosen in product(*choices)
        )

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


def _has_type_of(value: Any, branch: Branch) -> bool:
    name = _TYPES.get(type(value))
    for part in branch:
        types, choices = part.get("type", name), _choices(part)
        if name not in (types if isinstance(types, list) else [types]):
            return False
        if choices is not None and type(value) not in map(type, choices):
            return False
    return True


def _may_describe(value: dict[str, Any], branch: Branch) -> bool:
    """Rule out a member of a union by its tag, or by a key that it needs."""
    for part in branch:
        if not value.keys() >= set(part.get("required", ())):
            return False
        for key, rule in part.get("properties", {}).items():
            choices = _choices(rule) if isinstance(rule, Mapping) else None
            tag = value.get(key)
            if choices and isinstance(tag, str) and not _opens_json(tag) and tag not in choices:
                return False
    return True


def _distinct(branches: Iterable[Branch]) -> list[Branch]:
    return list({frozenset(map(id, branch)): branch for branch in branches}.values())


def _rules_at(key: str | int, branch: Branch) -> Iterator[Any]:
    for part in branch:
        if isinstance(key, int):
            first = part.get("prefixItems", ())
            yield first[key] if key < len(first) else part.get("items", True)
        elif key in part.get("properties", ()):
            yield part["properties"][key]
        elif "patternProperties" not in part:
            yield part.get("additionalProperties", True)
