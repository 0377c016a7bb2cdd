"""A model's harmless slips in arguments."""

import asyncio
import json
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.tools import tool as langchain_tool
from pydantic import BaseModel, BeforeValidator, Field

from deskhand import Approval, Tool, tool
from deskhand.devtools.calling import call_tool
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.ledger import JobRequest
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.slips import without_slips
from deskhand.toolcalls.turn import Turn


class Line(BaseModel):
    item: str
    count: int = 1
    tags: list[str] = Field(default_factory=list)
    parts: list["Line"] = []


class Cat(BaseModel):
    kind: Literal["cat"]
    toys: list[str]


class Dog(BaseModel):
    kind: Literal["dog"]
    toys: str


class Patch(TypedDict):
    phone: NotRequired[str]


@tool
def order(
    lines: list[Line],
    limit: int = 10,
    note: str | None = "none",
    either: list[str] | str = "",
    anything: Any = 0,
    pet: Annotated[Cat | Dog, Field(discriminator="kind")] | None = None,
    by_day: dict[str, tuple[int, list[int]]] | None = None,
    patch: Patch | None = None,
    own: Annotated[int, BeforeValidator(lambda given: given or 5)] = 1,
):
    """Order."""
    return limit


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"limit": None}, {}),
        ({"lines": ' [{"item": "a", "count": null, "tags": null}]'}, {"lines": [{"item": "a"}]}),
        (
            {"lines": ['{"item": "[1]", "parts": [{"item": "b", "tags": "[\\"x\\"]"}]}']},
            {"lines": [{"item": "[1]", "parts": [{"item": "b", "tags": ["x"]}]}]},
        ),
        ({"pet": '{"kind": "cat", "toys": "[]"}'}, {"pet": {"kind": "cat", "toys": []}}),
        ({"by_day": {"mon": [1, "[2]"]}}, {"by_day": {"mon": [1, [2]]}}),
    ],
)
def test_a_slip_is_corrected_at_any_depth(sent, meant):
    called = call_tool(order, {"lines": []} | sent)
    assert (called.status, called.result) == ("ok", 10)
    assert order.as_meant({"lines": []} | sent) == {"lines": []} | meant


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        ({"note": None}, "ok"),
        ({"note": "[1]"}, "ok"),
        ({"either": '["a"]'}, "ok"),
        ({"anything": "{}"}, "ok"),
        ({"pet": {"kind": "dog", "toys": "[]"}}, "ok"),
        ({"own": None}, "ok"),
        ({"lines": None}, "error"),
        ({"lines": [None]}, "error"),
        ({"lines": '[{"item": "a"'}, "error"),
        ({"lines": '[{"item": "a", "item": "b"}]'}, "error"),
        ({"lines": '[{"item": "a", "count": NaN}]'}, "error"),
        ({"lines": '{"item": "a"}'}, "error"),
        ({"lines": "[" * 5000}, "error"),
        ({"patch": {"phone": None}}, "error"),
        ({"unknown": None}, "error"),
    ],
)
def test_what_is_valid_or_has_another_reading_is_left_alone(sent, status):
    sent = {"lines": []} | sent
    assert order.as_meant(sent) == sent
    assert call_tool(order, sent).status == status


def test_by_a_schema_null_needs_a_default_unless_the_tool_only_reads():
    properties = {
        "size": {"type": "integer", "default": 3},
        "page": {"type": "integer"},
        "phone": {"type": "string"},
        "ids": {"$ref": "#/$defs/ids"},
    }
    schema = {"type": "object", "properties": properties, "$defs": {"ids": {"type": "array"}}}
    sent = {"size": None, "page": None, "phone": None, "ids": "[1]"}

    def made(**options):
        return Tool(lambda page=1, **rest: rest, name="t", description="T.", parameters=schema, **options)

    assert made().as_meant(sent) == {"phone": None, "ids": [1]}
    assert made(read_only=True).as_meant(sent) == {"ids": [1]}


def test_langchain_tools_are_covered_both_ways():
    @langchain_tool
    def total(numbers: list[int], start: int = 1) -> int:
        """Add."""
        return sum(numbers, start)

    assert call_tool(Tool(total), {"numbers": "[2, 3]", "start": None}).result == 6
    assert order.as_langchain().invoke({"lines": "[]", "limit": None}) == "10"


def test_the_approver_the_ledger_and_the_repeat_check_see_what_runs():
    sent_to = []

    @tool(approval=lambda to, copies: Approval("staff", f"{to} x{copies}") if copies > 1 else None)
    def mail(to: list[str], copies: int = 1) -> str:
        """Mail."""
        sent_to.append(to)
        return "sent"

    run = Run(JobRequest("job", "", "ada", frozenset(), "thread"), Vault("ada", b"key"))
    turn, address = Turn(run, {"mail": mail}), run.vault.hide("mei@example.com")
    calls = [
        {"to": json.dumps([address]), "copies": None},
        {"to": [address]},
        {"to": json.dumps([address]), "copies": 2},
    ]
    first, second, third = entries = [turn.enter(f"job-{at}", "mail", each) for at, each in enumerate(calls)]
    asyncio.run(turn.advance(entries))
    assert (first.status, first.arguments, second.status) == ("ok", {"to": [address]}, "rejected")
    assert (third.arguments["to"], third.summary) == ([address], f"['{address}'] x2")
    assert sent_to == [["mei@example.com"]]


LINES = st.recursive(
    st.just([]),
    lambda parts: st.lists(st.fixed_dictionaries({"item": st.text('[]{}"a', max_size=4), "parts": parts})),
    max_leaves=4,
)


@given(LINES, st.randoms(use_true_random=False))
def test_slips_anywhere_give_the_same_arguments(lines, random):
    def slipped(value):
        if isinstance(value, dict):
            nulls = dict.fromkeys(random.sample(["count", "tags"], random.randint(0, 2)))
            value = {key: slipped(each) for key, each in value.items()} | nulls
        elif isinstance(value, list):
            value = list(map(slipped, value))
        return json.dumps(value) if not isinstance(value, str) and random.random() < 0.5 else value

    assert order.as_meant({"lines": slipped(lines)}) == {"lines": lines}


def test_a_recursive_union_is_corrected_however_deep():
    branch = {"type": "array", "items": {"anyOf": [{"$ref": f"#/$defs/{name}"} for name in ("and", "or")]}}
    size = {"type": "integer", "default": 1}
    kinds = {name: {"properties": {"all": dict(branch), "size": size}} for name in ("and", "or")}
    sent, meant = {"size": None}, {}
    for _ in range(60):
        sent, meant = {"all": [sent]}, {"all": [meant]}
    assert without_slips(sent, {"$ref": "#/$defs/and", "$defs": kinds}) == meant


@pytest.mark.parametrize(("choices", "meant"), [(4, {}), (60, {"size": None})])
def test_with_too_many_alternatives_the_value_stays(choices, meant):
    either = [{"anyOf": [{"required": [f"a{at}"]}, {"required": [f"b{at}"]}]} for at in range(choices)]
    schema = {"properties": {"size": {"type": "integer", "default": 1}}, "allOf": either}
    assert without_slips({"size": None}, schema) == meant
