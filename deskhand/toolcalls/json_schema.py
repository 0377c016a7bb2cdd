"""A JSON Schema that somebody else wrote: validated in the draft that its `$schema` names, and shown to a model."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any

import jsonschema
import regress
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from deskhand.toolcalls.problems import Problem

Schema = dict[str, Any]

_LATEST = jsonschema.Draft202012Validator
_EARLIER = {
    "draft-04": jsonschema.Draft4Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-07": jsonschema.Draft7Validator,
    "2019-09": jsonschema.Draft201909Validator,
}
_HOLD_SCHEMAS = frozenset(
    {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"}
    | {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
)
_HOLD_NAMED_SCHEMAS = frozenset(
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"]
)
_ABOUT_WORDS = re.compile(r"\\[wWbB]")
_FORMATS = jsonschema.FormatChecker(formats=())


class InvalidSchema(ValueError):
    """The message says where, and why."""


class JsonSchema:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._draft = _draft_of(schema)
        # Wherever jsonschema meets `$schema`, it changes to its own validator, which reads patterns as Python's.
        self._schema = _rewritten(schema, partial(_without, "$schema"))
        # With no registry it would fetch a `$ref` from an address of the author's choosing.
        self._validator = _with_our_patterns(self._draft)(self._schema, registry=Registry())
        latest = schema if self._draft is _LATEST else _rewritten(self._schema, _as_latest_draft)
        self.for_model: Schema = _rewritten(latest, _with_portable_patterns)
        """Providers refuse a whole request for one schema of an older draft, or one pattern such as `\\p{L}`."""

    def problems(self, value: Any) -> list[Problem]:
        return [(error.absolute_path, error.message) for error in self._validator.iter_errors(value)]

    def require_own_refs(self) -> None:
        """Raise `InvalidSchema` for a `$ref` to anything that the schema does not hold."""
        specification = specification_with(self._draft.ID_OF(self._draft.META_SCHEMA))
        resolver = Registry[Any]().resolver_with_root(specification.create_resource(self._schema))

        def look_up(part: Schema) -> Schema:
            for target in (part.get("$ref"), part.get("$dynamicRef")):
                try:
                    if isinstance(target, str):
                        resolver.lookup(target)
                except (Unresolvable, ValueError):
                    raise InvalidSchema(f"refers to {target!r}, which it does not hold") from None
            return part

        _rewritten(self._schema, look_up)


def _draft_of(schema: Mapping[str, Any]) -> Any:
    """Return the draft that the schema names. Many name an old one and are written in the latest, which then holds."""
    named = [draft for name, draft in _EARLIER.items() if name in str(schema.get("$schema"))]
    errors = []
    for draft in (*named, _LATEST):
        try:
            draft.check_schema(schema, format_checker=_FORMATS)
        except jsonschema.SchemaError as error:
            errors.append(error)
        else:
            return draft
    raise InvalidSchema(f"is an invalid JSON Schema at {errors[0].json_path}: {errors[0].message}")


def _rewritten(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """Return a copy in which `change` has had each subschema. Data, such as a `default`, is left alone."""
    if isinstance(schema, list):
        return [_rewritten(each, change) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    copy = dict(schema)
    for key, value in schema.items():
        if key in _HOLD_SCHEMAS:
            copy[key] = _rewritten(value, change)
        elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, Mapping):
            copy[key] = {name: _rewritten(each, change) for name, each in value.items()}
    return change(copy)


def _without(keyword: str, schema: Schema) -> Schema:
    return {key: value for key, value in schema.items() if key != keyword}


def _as_latest_draft(schema: Schema) -> Schema:
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if isinstance(schema.get("$ref"), str):
        schema["$ref"] = re.sub(r"/items/(?=\d)", "/prefixItems/", schema["$ref"])
    if str(schema.get("$id")).startswith("#"):
        schema["$anchor"] = schema.pop("$id")[1:]
    return schema


def _with_portable_patterns(schema: Schema) -> Schema:
    """Move to the description each pattern that only ECMAScript reads."""
    rules = []
    if "pattern" in schema and not _in_python(schema["pattern"]):
        rules.append(f"It must match {schema.pop('pattern')}")
    if not all(map(_in_python, schema.get("patternProperties", ()))):
        rules.append(f"Its keys may match {' or '.join(schema.pop('patternProperties'))}")
        schema.pop("additionalProperties", None)
    if rules:
        schema["description"] = " ".join([schema.get("description", ""), *rules]).strip()
    return schema


def _in_python(pattern: str) -> re.Pattern[str] | None:
    with suppress(re.error), warnings.catch_warnings(action="ignore"):
        return re.compile(pattern)
    return None


def _in_ecmascript(pattern: str, flags: str) -> Callable[[str], object] | None:
    try:
        compiled = regress.Regex(pattern, flags)
    except regress.RegressError:
        return None
    return lambda text: compiled.find(text.encode(errors="replace").decode())


@lru_cache(maxsize=1024)
def _searcher(pattern: str) -> Callable[[str], object]:
    """Read a pattern as ECMAScript does, or else as Python does.

    Python comes first for `\\w` and `\\b`: whoever writes a schema in Python means them to cover Chinese too.
    """
    compiled = _in_python(pattern)
    if compiled and _ABOUT_WORDS.search(pattern):
        return compiled.search
    found = _in_ecmascript(pattern, "u") or (compiled.search if compiled else _in_ecmascript(pattern, ""))
    if found is None:
        raise re.error(f"{pattern!r} is no regular expression")
    return found


@_FORMATS.checks("regex", raises=re.error)
def _is_pattern(value: object) -> bool:
    if isinstance(value, str):
        _searcher(value)
    return True


@cache
def _with_our_patterns(draft: Any) -> Any:
    keywords: dict[str, Any] = {"pattern": _pattern, "patternProperties": _pattern_properties}
    for name in draft.VALIDATORS.keys() & {"additionalProperties", "unevaluatedProperties"}:
        keywords[name] = partial(_other_properties, draft.VALIDATORS[name])
    return jsonschema.validators.extend(draft, keywords)  # type: ignore[no-untyped-call]


def _pattern(validator: Any, pattern: str, value: Any, schema: Schema) -> Iterator[Exception]:
    if isinstance(value, str) and not _searcher(pattern)(value):
        yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Schema, value: Any, schema: Schema) -> Iterator[Exception]:
    for pattern, subschema in patterns.items() if isinstance(value, dict) else ():
        for key in filter(_searcher(pattern), value):
            yield from validator.descend(value[key], subschema, path=key, schema_path=pattern)


def _other_properties(keyword: Any, validator: Any, rule: Any, value: Any, schema: Schema) -> Any:
    """Give jsonschema's own keyword the keys that the patterns match, as if the schema had listed them."""
    if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
        matched = {key: True for pattern in patterns for key in filter(_searcher(pattern), value)}
        schema = _without("patternProperties", schema) | {
            "properties": matched | schema.get("properties", {})
        }
    return keyword(validator, rule, value, schema)
