"""Changed copies of a JSON Schema. Unlike `json_schema`, this is quick to import."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from deskhand.toolcalls.patterns import in_python

Schema = dict[str, Any]

_HOLD_SCHEMAS = frozenset(
    {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"}
    | {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
)
_HOLD_NAMED_SCHEMAS = frozenset(
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"]
)


def rewritten(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """Return a copy in which `change` has had each subschema. Data, such as a `default`, is left alone."""
    if isinstance(schema, list):
        return [rewritten(each, change) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    copy = dict(schema)
    for key, value in schema.items():
        if key in _HOLD_SCHEMAS:
            copy[key] = rewritten(value, change)
        elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, Mapping):
            copy[key] = {name: rewritten(each, change) for name, each in value.items()}
    return change(copy)


def without_properties(schema: Schema, names: Collection[str]) -> Schema:
    schema = dict(schema)
    if names and isinstance(properties := schema.get("properties"), Mapping):
        schema["properties"] = {name: rule for name, rule in properties.items() if name not in names}
    if names and isinstance(schema.get("required"), list):
        schema["required"] = [name for name in schema["required"] if name not in names]
        if not schema["required"]:  # Draft 4 allows no empty one.
            del schema["required"]
    return schema


def with_portable_patterns(schema: Mapping[str, Any]) -> Any:
    """Move to the description each pattern that Python cannot read, since providers refuse it too."""
    return rewritten(schema, _move_patterns)


def _move_patterns(schema: Schema) -> Schema:
    rules = []
    if "pattern" in schema and not in_python(schema["pattern"]):
        rules.append(f"It must match {schema.pop('pattern')}")
    if not all(map(in_python, schema.get("patternProperties", ()))):
        rules.append(f"Its keys may match {' or '.join(schema.pop('patternProperties'))}")
        schema.pop("additionalProperties", None)
    if rules:
        schema["description"] = " ".join([schema.get("description", ""), *rules]).strip()
    return schema
