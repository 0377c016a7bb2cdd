"""Schemas of every draft, and ECMAScript's patterns."""

import pytest
from jsonschema import Draft202012Validator

from deskhand.toolcalls.json_schema import InvalidSchema, JsonSchema

DRAFT_4, DRAFT_7 = "http://json-schema.org/draft-04/schema#", "https://json-schema.org/draft-07/schema"
LETTERS = r"^\p{L}+$"


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"$schema": DRAFT_4, "minimum": 0, "exclusiveMinimum": True}, 1, 0),
        ({"$schema": DRAFT_4, "maximum": 1, "exclusiveMaximum": False}, 1, 2),
        ({"$schema": DRAFT_4, "exclusiveMinimum": 0}, 1, 0),
        ({"$schema": DRAFT_7, "items": [{"type": "string"}], "additionalItems": False}, ["a"], ["a", 1]),
        ({"$schema": DRAFT_7, "items": [{"type": "string"}, {"$ref": "#/items/0"}]}, ["a", "b"], ["a", 1]),
    ],
)
def test_an_older_draft_is_honoured_and_the_model_gets_the_same_in_the_latest(schema, good, bad):
    checked = JsonSchema(schema)
    checked.require_own_refs()
    Draft202012Validator.check_schema(checked.for_model)
    for problems in (checked.problems, Draft202012Validator(checked.for_model).iter_errors):
        assert not list(problems(good))
        assert list(problems(bad))


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": LETTERS}, "李é", "a\ud800"),
        ({"pattern": r"^(?<year>\d{4})$"}, "2026", "2026\n"),
        ({"pattern": r"^\d+$"}, "12", "١٢"),
        ({"pattern": r"^\u{1F600}$"}, "😀", "u"),
        ({"pattern": r"^[a-z\_]+\-$"}, "a_-", "A-"),
        ({"pattern": r"^[\p{L} \']+$"}, "Zoe O'Neil", "p{L}"),
        ({"pattern": r"^\p{L}+\-\d$"}, "é-1", "p{L}-1"),
        ({"pattern": r"^[\p{L}\_\s]+$"}, "é b_", "{}"),
        ({"pattern": r"^\p{Han}+$"}, "张", "p{Han}"),
        ({"pattern": r"(?i)^a\pL\z"}, "Aé", "apLz"),
        ({"pattern": r"^[[:alpha:]]+$"}, "abc", "a]"),
        ({"pattern": r"^[\w-\.]+@x$"}, "a-b.c@x", "a b@x"),
        ({"pattern": r"^\w+$"}, "李伟", "a b"),
        ({"pattern": r"(?i)\Aab\Z"}, "AB", "abc"),
        ({"patternProperties": {LETTERS: {"type": "integer"}}}, {"é": 1, "1": ""}, {"é": ""}),
        ({"patternProperties": {LETTERS: {}}, "additionalProperties": False}, {"é": 1}, {"1": 1}),
        ({"patternProperties": {LETTERS: {}}, "unevaluatedProperties": False}, {"é": 1}, {"1": 1}),
        ({"$schema": DRAFT_7, "pattern": LETTERS, "items": {"$ref": "#"}}, [["é"]], [["1"]]),
        ({"$schema": DRAFT_7, "dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
    ],
)
def test_patterns_and_keywords(schema, good, bad):
    checked = JsonSchema(schema)
    assert (checked.problems(good), len(checked.problems(bad))) == ([], 1)
    Draft202012Validator.check_schema(checked.for_model)


def test_a_pattern_that_providers_refuse_moves_to_the_description():
    data = {"default": {"pattern": LETTERS}, "pattern": "^a"}
    schema = {"properties": {"name": {"pattern": LETTERS, "description": "Who."}, "pattern": data}}
    assert JsonSchema(schema).for_model["properties"] == {
        "name": {"description": f"Who. It must match {LETTERS}"},
        "pattern": data,
    }


@pytest.mark.parametrize(
    "schema",
    [{"pattern": "("}, {"pattern": r"\p{Nothing}"}, {"items": [{}]}, {"$schema": DRAFT_7, "type": "whole"}],
)
def test_an_invalid_schema_is_refused(schema):
    with pytest.raises(InvalidSchema, match=r"invalid JSON Schema at \$\."):
        JsonSchema(schema)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", "2026-03-01", "tomorrow"),
        ("date-time", "2026-03-01T10:00:00+08:00", "2026-02-30T10:00:00Z"),
        ("time", "10:00:00.5Z", "25:00:00Z"),
        ("duration", "P1DT2H", "PT"),
        ("email", "张伟@example.com", "ask me @ home"),
        ("hostname", "shop.example.com", "-shop"),
        ("uri", "https://example.com/a?b", "example.com"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
    ],
)
def test_formats_are_checked_on_request(name, good, bad):
    checked = JsonSchema({"format": name}, check_formats=True)
    assert (checked.problems(good), checked.problems(1), len(checked.problems(bad))) == ([], [], 1)
    assert JsonSchema({"format": name}).problems(bad) == []
