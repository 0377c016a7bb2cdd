"""The Berkeley function-calling sets, with their type names mapped to JSON Schema's."""

import json

from deskhand import Tool
from tests.support.needs import shared_data

_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def rows(name):
    return [json.loads(line) for line in shared_data(f"bfcl/{name}.jsonl").read_text().splitlines()]


def standard(schema):
    mapped = {key: value for key, value in schema.items() if (key, value) != ("type", "any")}
    if "type" in mapped:
        mapped["type"] = _TYPES.get(mapped["type"], mapped["type"])
    if "items" in mapped:
        mapped["items"] = standard(mapped["items"])
    if "properties" in mapped:
        mapped["properties"] = {name: standard(each) for name, each in mapped["properties"].items()}
    return mapped


def tool_for(function):
    return Tool(
        lambda **given: given, read_only=True, **function | {"parameters": standard(function["parameters"])}
    )


def accepted(answer, required=()):
    """One accepted value for each argument. An empty string means that it may be left out."""
    chosen = {}
    for name, values in answer.items():
        given = [value for value in values if value != ""]
        if given and (given == values or name in required):
            chosen[name] = _resolved(given[0])
    return chosen


def _resolved(value):
    if isinstance(value, dict):
        return accepted(value)
    return [_resolved(each) for each in value] if isinstance(value, list) else value
