"""Declaring tools."""

import asyncio
import enum
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand import Approval, DeskhandError, Tool, ToolError, acting_as, context, tool


class Size(enum.Enum):
    SMALL = "small"


@dataclass
class Line:
    item: str
    count: int = 1


@tool(read_only=True)
def quote(
    lines: list[Line], day: date, json: Literal["a", "b"] = "a", size: Size | None = None, tip: Decimal = 0
):
    """Price an order.

    Use before buying.

    Args:
        lines: What to buy,
            one line an item.
        day: When.
    """
    return len(lines)


def test_the_signature_and_docstring_are_the_schema():
    assert (quote.name, quote.description) == ("quote", "Price an order. Use before buying.")
    assert quote.parameters["required"] == ["lines", "day"]
    assert quote.parameters["properties"]["day"] == {
        "type": "string",
        "format": "date",
        "description": "When.",
    }
    assert quote.parameters["properties"]["lines"]["description"] == "What to buy, one line an item."
    assert (quote.timeout, quote.retries, tool(quote.func, slow=True).timeout) == (30, 2, 900)


def test_arguments_arrive_as_their_types():
    sent = {"lines": [{"item": 7}], "day": "2026-03-01", "size": "small", "tip": 0.1}
    assert quote.signature.validate(sent) == {
        "lines": [Line("7")],
        "day": date(2026, 3, 1),
        "json": "a",
        "size": Size.SMALL,
        "tip": Decimal("0.1"),
    }


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["item", "count", ""]), inner)
    ),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(["lines", "day", "json", "size", "tip", "p0"]), JSON))
def test_any_json_is_either_valid_or_a_tool_error(changes):
    try:
        arguments = quote.signature.validate({"lines": [], "day": "2026-03-01"} | changes)
    except ToolError:
        assert changes
    else:
        assert isinstance(arguments["day"], date)
        assert Decimal(arguments["tip"]).is_finite()
        assert "p0" not in changes


def test_outside_a_job_a_tool_is_a_plain_function():
    class Shop:
        name = "Ada's"

        @tool
        async def greet(self, word: str) -> str:
            """Greet."""
            return f"{word} {context().user}, from {self.name}"

    assert quote([1, 2], None) == 2
    assert list(Shop().greet.parameters["properties"]) == ["word"]
    with acting_as("bo"):
        assert asyncio.run(Shop().greet("Hi")) == "Hi bo, from Ada's"
    with pytest.raises(DeskhandError, match="acting_as"):
        context()


def test_a_whole_json_schema():
    schema = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]}
    count = Tool(name="count", description="Count.", func=lambda **given: given, parameters=schema)
    assert (count.parameters, count.signature.validate({"n": 2})) == (schema, {"n": 2})
    with pytest.raises(ToolError, match="n: 0 is less than the minimum of 1"):
        count.signature.validate({"n": 0})


def test_properties_and_required_override_the_signature():
    @tool(
        description="Forecast.",
        parameters={"city": {"type": "string"}, "unit": {"enum": ["C"]}},
        required=["city"],
    )
    def weather(city, unit="C"):
        return city, unit

    assert weather.signature.validate({"city": "Oslo"}) == {"city": "Oslo", "unit": "C"}
    with pytest.raises(ToolError, match="'city' is a required property"):
        weather.signature.validate({})


def sound(city: str):
    """Do it."""


def untyped(city):
    """Do it."""


def undescribed(city: str):
    pass


def starred(*cities: str):
    """Do it."""


def opaque(lock: asyncio.Lock):
    """Do it."""


def unimported(city: "Town"):  # noqa: F821
    """Do it."""


def stale(city: str):
    """Do it.

    Args:
        citty: Where.
    """


def generator(city: str):
    """Do it."""
    yield city


@pytest.mark.parametrize(
    ("func", "options", "remedy"),
    [
        (untyped, {}, "Annotate it, as in `city: str`"),
        (undescribed, {}, "Write a docstring"),
        (starred, {}, "List each parameter"),
        (opaque, {}, "Use str, numbers"),
        (unimported, {}, "Import it"),
        (stale, {}, "Did you mean 'city'"),
        (generator, {}, "Return one result"),
        ("name", {}, "Pass options by name"),
        (sound, {"readonly": True}, "Did you mean 'read_only'"),
        (sound, {"read_only": "no"}, "True or False"),
        (sound, {"name": "a b"}, "letters, digits"),
        (sound, {"roles": "staff"}, r"roles=\['staff'\]"),
        (sound, {"roles": []}, "leave it out"),
        (sound, {"approval": True}, "Use 'staff' or another role"),
        (sound, {"approval": lambda town: None}, "its approval function takes"),
        (sound, {"timeout": 0}, "above 0"),
        (sound, {"retries": -1}, "0 or more"),
        (sound, {"required": ["town"]}, "no parameter 'town'"),
        (sound, {"parameters": {"city": {"type": "str"}}}, "invalid JSON Schema"),
        (sound, {"parameters": {"type": "object"}}, "which its schema lacks"),
    ],
)
def test_a_bad_declaration_fails_at_once_and_says_how_to_mend_it(func, options, remedy):
    with pytest.raises(TypeError, match=remedy) as caught:
        tool(func, **options)
    assert isinstance(caught.value, DeskhandError)


@pytest.mark.parametrize("approver", ["", "User", "Staff", " manager", "customer", "*", None])
def test_an_approval_names_a_real_approver(approver):
    with pytest.raises(TypeError, match="'user' or by a role"):
        Approval(approver, "Pay")


@pytest.mark.parametrize("name", ["../up.csv", "/etc/passwd", "a\\b", "..", "a\nb"])
def test_a_file_name_cannot_be_a_path(name):
    with acting_as("ada") as call, pytest.raises(ValueError, match="plain file name"):
        call.attach(name, "")
