"""A JSON Schema that somebody else wrote: validated in the draft that its `$schema` names, and shown to a model."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from deskhand.toolcalls.formats import FORMATS
from deskhand.toolcalls.patterns import searcher
from deskhand.toolcalls.problems import Problem
from deskhand.toolcalls.rewriting import Schema, rewritten, with_portable_patterns

_LATEST = jsonschema.Draft202012Validator
_EARLIER = {
    "draft-04": jsonschema.Draft4Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-07": jsonschema.Draft7Validator,
    "2019-09": jsonschema.Draft201909Validator,
}
_PATTERN_CHECKER = jsonschema.FormatChecker(formats=())


class InvalidSchema(ValueError):
    """The message says where, and why."""


class JsonSchema:
    def __init__(self, schema: Mapping[str, Any], *, check_formats: bool = False) -> None:
        self._draft = _draft_of(schema)
        # Wherever jsonschema meets `$schema`, it changes to its own validator, which reads patterns as Python's.
        self._schema = rewritten(schema, partial(_without, "$schema"))
        # With no registry it would fetch a `$ref` from an address of the author's choosing.
        self._validator = _with_our_patterns(self._draft)(
            self._schema, registry=Registry(), format_checker=FORMATS if check_formats else None
        )
        latest = schema if self._draft is _LATEST else rewritten(self._schema, _as_latest_draft)
        self.for_model: Schema = with_portable_patterns(latest)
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

        rewritten(self._schema, look_up)


def _draft_of(schema: Mapping[str, Any]) -> Any:
    """Return the draft that the schema names. Many name an old one and are written in the latest, which then holds."""
    named = [draft for name, draft in _EARLIER.items() if name in str(schema.get("$schema"))]
    errors = []
    for draft in (*named, _LATEST):
        try:
            draft.check_schema(schema, format_checker=_PATTERN_CHECKER)
        except jsonschema.SchemaError as error:
            errors.append(error)
        else:
            return draft
    raise InvalidSchema(f"is an invalid JSON Schema at {errors[0].json_path}: {errors[0].message}")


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


@_PATTERN_CHECKER.checks("regex", raises=re.error)
def _is_pattern(value: object) -> bool:
    if isinstance(value, str):
        searcher(value)
    return True


@cache
def _with_our_patterns(draft: Any) -> Any:
    keywords: dict[str, Any] = {"pattern": _pattern, "patternProperties": _pattern_properties}
    for name in draft.VALIDATORS.keys() & {"additionalProperties", "unevaluatedProperties"}:
        keywords[name] = partial(_other_properties, draft.VALIDATORS[name])
    return jsonschema.validators.extend(draft, keywords)  # type: ignore[no-untyped-call]


def _pattern(validator: Any, pattern: str, value: Any, schema: Schema) -> Iterator[Exception]:
    if isinstance(value, str) and not searcher(pattern)(value):
        yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Schema, value: Any, schema: Schema) -> Iterator[Exception]:
    for pattern, subschema in patterns.items() if isinstance(value, dict) else ():
        for key in filter(searcher(pattern), value):
            yield from validator.descend(value[key], subschema, path=key, schema_path=pattern)


def _other_properties(keyword: Any, validator: Any, rule: Any, value: Any, schema: Schema) -> Any:
    """Give jsonschema's own keyword the keys that the patterns match, as if the schema had listed them."""
    if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
        matched = {key: True for pattern in patterns for key in filter(searcher(pattern), value)}
        schema = _without("patternProperties", schema) | {
            "properties": matched | schema.get("properties", {})
        }
    return keyword(validator, rule, value, schema)
