"""Turns a tool's JSON Schema into slots: each parameter with the kind of value to look for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from deskhand.llm.classifier import Described
from deskhand.llm.terms import is_content, spaced, stem, words

Kind = Literal[
    "choice",
    "period",
    "email",
    "date",
    "pattern",
    "id",
    "number",
    "boolean",
    "name",
    "prose",
    "object",
    "other",
]

Values = dict[str, list[Any]]
"""What was found for each slot. An empty list marks a value that was meant but could not be read."""

_FORMATS: dict[str, Kind] = {
    "period": "period",
    "email": "email",
    "date": "date",
    "date-time": "date",
    "uuid": "id",
}
_LAST_WORDS: dict[Kind, str] = {
    "email": "email mail",
    "date": "date",
    "id": "id ids number no ref reference sku",
    "prose": "reason summary description message comment note notes body details subject question feedback "
    "text content explanation problem issue",
}
_MONEY = {"amount", "price", "cost", "total", "fee", "budget", "balance", "payment"}
_EXAMPLE_ID = re.compile(r"(?<![\w-])(#?[A-Za-z]{1,8}[-_]?)\d+\b", re.ASCII)


@dataclass(frozen=True)
class Slot:
    name: str
    schema: Mapping[str, Any]
    """The schema of one value: of an item, where the parameter is an array."""
    description: str
    required: bool
    many: bool
    inside: str = ""
    """The parameter that holds it, where it is a filter's period or option."""

    @cached_property
    def label(self) -> str:
        return spaced(self.name)

    @cached_property
    def kind(self) -> Kind:
        json_type = self.schema.get("type", "string")
        if "enum" in self.schema:
            return "choice"
        if json_type in ("integer", "number"):
            return "id" if self.label.split()[-1:] == ["id"] else "number"
        if json_type == "boolean":
            return "boolean"
        if json_type == "object":
            return "object"
        if json_type != "string":
            return "other"
        if self.schema.get("format") in _FORMATS:
            return _FORMATS[self.schema["format"]]
        if "pattern" in self.schema:
            return "pattern"
        last = self.label.rpartition(" ")[2]
        for kind, names in _LAST_WORDS.items():
            if last in names.split():
                return kind
        if self.is_search:
            return "name"
        if "-" in self.prefix:
            return "id"
        return "prose" if self.schema.get("maxLength", 0) > 255 else "name"

    @cached_property
    def cues(self) -> frozenset[str]:
        """The stems that introduce a value: `order` for `order_id`."""
        named = {stem(word) for word in words(self.label) if is_content(word)}
        return frozenset(named - {"id", "ids", "number", "num"} or named)

    @cached_property
    def prefix(self) -> str:
        """How the id that the description gives as an example starts, such as `INV-`."""
        example = _EXAMPLE_ID.search(self.description)
        return example[1] if example else ""

    @property
    def is_money(self) -> bool:
        return self.kind == "number" and not _MONEY.isdisjoint(self.label.split())

    @property
    def is_search(self) -> bool:
        return not {"query", "search", "keyword", "keywords", "q", "topic", "about"}.isdisjoint(
            self.label.split()
        )

    @cached_property
    def spellings(self) -> list[tuple[str, Any]]:
        """Each way to say a choice, with its value."""
        synonyms = self.schema.get("x-synonyms", {})
        return [
            (spelling, value)
            for value in self.schema.get("enum", ())
            if value is not None
            for spelling in (spaced(str(value)), *synonyms.get(value, ()))
            if spelling.strip()
        ]


def slots_of(tool: Described) -> list[Slot]:
    root = tool.parameters
    slots = []
    for name, declared in root.get("properties", {}).items():
        schema = _resolve_schema(declared, root)
        description = schema.get("description", "")
        if many := schema.get("type") == "array":
            inherited = {key: schema[key] for key in ("x-synonyms",) if key in schema}
            schema = inherited | _resolve_schema(schema.get("items", {}), root)
        if schema.get("additionalProperties"):
            declared_keys = schema.get("properties", {})
            for key, part in declared_keys.items():
                option = _resolve_schema(part, root)
                has_own_slot = option.get("format") == "period" or "x-synonyms" in option
                if has_own_slot and key not in root["properties"]:
                    slots.append(Slot(key, option, "", False, False, inside=name))
                    # Its other named keys are options. What it filters by is open.
                    schema["properties"] = {}
                    schema.setdefault("x-options", list(declared_keys))
        slots.append(Slot(name, schema, description, name in root.get("required", ()), many))
    return slots


def nested(slots: Mapping[str, Slot], values: Mapping[str, Any]) -> dict[str, Any]:
    """Convert slot values to the arguments of a call."""
    arguments = dict(values)
    for name in values:
        if inside := slots[name].inside:
            arguments[inside] = {name: arguments.pop(name)} | arguments.get(inside, {})
    return arguments


def flattened(slots: Mapping[str, Slot], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the arguments of a call to slot values."""
    values = dict(arguments)
    for name, slot in slots.items():
        if isinstance(values.get(slot.inside), dict) and name in values[slot.inside]:
            rest = dict(values.pop(slot.inside))
            values |= {name: rest.pop(name)} | ({slot.inside: rest} if rest else {})
    return values


def _resolve_schema(schema: Any, root: Mapping[str, Any], depth: int = 8) -> dict[str, Any]:
    """Resolve a schema's references, and take its first alternative that is not null."""
    if not isinstance(schema, Mapping) or not depth:
        return {}
    inner: Any = None
    if "$ref" in schema:
        inner = root
        for key in schema["$ref"].split("/")[1:]:
            inner = inner.get(key, {})
    for key in ("anyOf", "oneOf", "allOf"):
        inner = next((option for option in schema.get(key, ()) if option != {"type": "null"}), inner)
    resolved = _resolve_schema(inner, root, depth - 1) | dict(schema)
    if isinstance(resolved.get("type"), list):
        resolved["type"] = next((name for name in resolved["type"] if name != "null"), "null")
    if "const" in schema:
        resolved["enum"] = [schema["const"]]
    return resolved
