"""Partials, callable objects, TypedDicts and strict models as tools."""

import enum
import os
from dataclasses import dataclass
from datetime import date
from functools import partial, update_wrapper, wraps
from typing import Annotated, Generic, Required, TypedDict, TypeVar

import pytest
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from deskhand import Approval, Tool, ToolError
from deskhand.devtools.calling import call_tool

T = TypeVar("T")


def look_up(shop: "Unimported", order: str, tenant: str = "any", limit: int = 5) -> list:  # noqa: F821
    """Find an order.

    Args:
        tenant: Whose.
        order: Which.
    """
    return [shop, order, tenant, limit]


def decorated(func):
    @wraps(func)
    def wrapper(**given):
        return func(**given)

    return wrapper


def loose(shop, **given):
    """Find anything."""
    return [shop, given]


@pytest.mark.parametrize(
    "func",
    [
        partial(look_up, "north", tenant="acme"),
        partial(partial(look_up, tenant="other"), "north", tenant="acme"),
        update_wrapper(partial(look_up, "north", tenant="acme"), look_up),
        decorated(partial(look_up, "north", tenant="acme")),
    ],
)
def test_a_partial_hides_what_it_binds(func):
    made = Tool(func)
    assert (made.name, made.description) == ("look_up", "Find an order.")
    assert list(made.parameters["properties"]) == ["order", "limit"]
    assert call_tool(made, {"order": "A", "limit": "2"}).result == ["north", "A", "acme", 2]
    assert call_tool(made, {"order": "A", "tenant": "other"}).status == "error"


@pytest.mark.parametrize("name", ["shop", "tenant"])
def test_a_bound_argument_is_refused_even_if_the_schema_or_kwargs_would_take_it(name):
    schema = {"type": "object", "properties": {"q": {}, "tenant": {}}, "required": ["q", "tenant"]}
    made = Tool(partial(loose, "north", tenant="acme"), parameters=schema)
    assert made.parameters == {"type": "object", "properties": {"q": {}}, "required": ["q"]}
    assert call_tool(made, {"q": 1}).result == ["north", {"q": 1, "tenant": "acme"}]
    with pytest.raises(ToolError, match=f"{name}: It cannot be given"):  # An approver's edit comes here too.
        made.signature.validate({"q": 1, name: "other"})


def test_an_approval_function_reads_the_tools_bound_arguments_and_keeps_its_own():
    def check(tenant, limit):
        return Approval("staff", f"{tenant} {limit}")

    made = Tool(partial(look_up, "north", tenant="acme"), approval=partial(check, limit=100))
    assert call_tool(made, {"order": "A", "limit": 1}).approval.summary == "acme 100"


class FindOrder:
    """Find an order.

    Args:
        shop: For the constructor.
    """

    def __init__(self, shop):
        self.shop = shop

    async def __call__(self, day: date, limit: int = 1) -> list:
        return [self.shop, day.year, limit]


def test_a_callable_object():
    made = Tool(FindOrder("north"))
    assert (made.name, made.description, made.is_async) == ("find_order", "Find an order.", True)
    assert call_tool(made, {"day": "2026-03-01"}).result == ["north", 2026, 1]
    assert call_tool(Tool(partial(FindOrder("x"), limit=2)), {"day": "2026-03-01"}).result == ["x", 2026, 2]


def ping(program: str, host: str):
    """Ping."""
    os.system(f"{program} {host}")


class Ping:
    def __call__(self, host: str):
        """Ping."""
        os.system(f"ping {host}")


def test_the_check_for_injection_looks_inside_both():
    for func in (partial(ping, "ping"), Ping()):
        with pytest.raises(TypeError, match="passes 'host' to"):
            Tool(func)
    assert Tool(partial(ping, "ping", host="localhost")).parameters["properties"] == {}


class Address(TypedDict, total=False):
    city: Required[str]
    since: date
    before: "list[Address]"


class Page(TypedDict, Generic[T]):
    items: list[T]


@dataclass
class Customer:
    home: Address


def test_typings_own_typed_dict():
    def move(customer: Customer, page: Page[int] | None = None):
        """Move."""

    validate = Tool(move).signature.validate
    home = {"city": "Oslo", "before": [{"city": "Rome", "since": "2020-01-02"}]}
    assert validate({"customer": {"home": home}, "page": {"items": ["1"]}}) == {
        "customer": Customer({"city": "Oslo", "before": [{"city": "Rome", "since": date(2020, 1, 2)}]}),
        "page": {"items": [1]},
    }
    with pytest.raises(ToolError, match=r"customer\.home\.city: Field required"):
        validate({"customer": {"home": {}}})


class Room(enum.Enum):
    SINGLE = "single"


class Stay(BaseModel):
    model_config = ConfigDict(strict=True)
    day: date
    room: Room
    guests: tuple[int, int]


def test_a_strict_model_takes_json_values_and_stays_strict():
    def book(stay: Stay) -> int:
        """Book."""
        return stay.day.year

    stay = {"day": "2026-03-01", "room": "single", "guests": [2, 0]}
    assert call_tool(Tool(book), {"stay": stay}).result == 2026
    assert call_tool(Tool(book), {"stay": stay | {"guests": ["2", 0]}}).error.startswith(
        "Bad arguments for book: stay.guests.0: Input should be a valid integer."
    )
    theirs = StructuredTool(
        name="book", description="Book.", args_schema=Stay, func=lambda day, **_: day.year
    )
    assert call_tool(Tool(theirs), stay).result == 2026


@pytest.mark.parametrize("strict", [True, False])
def test_a_langchain_tools_validators_run_once(strict):
    seen = []

    class Payment(BaseModel):
        model_config = ConfigDict(strict=strict)
        amount: Annotated[int, AfterValidator(lambda amount: seen.append(amount) or amount * 100)]
        day: date
        source: str = Field("own", alias="from")

    class Pay(BaseTool):
        calls: int = 0

        def _run(self, amount, day, source):
            self.calls += 1
            return [amount, day.year, source]

    async def pay(amount, day, source):
        return [amount, day.year, source]

    about = {"name": "pay", "description": "Pay.", "args_schema": Payment}
    counting = Pay(**about)
    for theirs in (counting, StructuredTool(coroutine=pay, **about)):
        given = {"amount": 5, "day": "2026-03-01", "from": "bank"}
        assert call_tool(Tool(theirs, approval="staff"), given, approve=True).result == [500, 2026, "bank"]
    assert (seen, counting.calls) == ([5, 5], 1)


def test_a_validator_that_changes_its_input_never_sees_its_own_work():
    class Price(BaseModel):
        cents: int

        @model_validator(mode="before")
        @classmethod
        def in_cents(cls, given):
            given["cents"] *= 100
            return given

    def pay(price: Price) -> int:
        """Pay."""
        return price.cents

    assert call_tool(Tool(pay, approval="staff"), {"price": {"cents": 5}}, approve=True).result == 500


class Anywhere(BaseModel):
    order: int
    shop: str = "any"


class Somewhere(Anywhere):
    shop: str


@pytest.mark.parametrize("schema", [{"type": "object", "properties": {"order": {}}}, Anywhere, Somewhere])
def test_a_langchain_tool_keeps_what_its_partial_binds(schema):
    func = partial(lambda order, shop: [order, shop], shop="north")
    made = Tool(StructuredTool(name="find", description="Find.", func=func, args_schema=schema))
    assert list(made.parameters["properties"]) == ["order"]
    assert call_tool(made, {"order": 1}).result == [1, "north"]
    assert "shop: It cannot be given" in call_tool(made, {"order": 1, "shop": "south"}).error


def test_draft_4_whose_only_required_argument_is_bound():
    schema = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "type": "object",
        "properties": {"shop": {}, "size": {"minimum": 0, "exclusiveMinimum": True}},
        "required": ["shop"],
    }
    assert call_tool(Tool(partial(loose, "north"), parameters=schema), {"size": 1}).status == "ok"


def test_a_typed_tools_pattern_that_providers_refuse_is_still_checked():
    def greet(name: Annotated[str, Field(pattern=r"^\p{L}+$")]):
        """Greet."""

    made = Tool(greet)
    assert made.parameters["properties"]["name"] == {
        "type": "string",
        "description": r"It must match ^\p{L}+$",
    }
    assert [call_tool(made, {"name": name}).status for name in ("李", "R2")] == ["ok", "error"]
