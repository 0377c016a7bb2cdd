"""Partials, callable objects, TypedDicts and strict models as tools."""

import enum
import os
from dataclasses import dataclass
from datetime import date
from functools import partial, update_wrapper
from typing import Generic, Required, TypedDict, TypeVar

import pytest
from langchain_core.tools import StructuredTool
from pydantic import BaseModel, ConfigDict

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


def loose(shop, **given):
    """Find anything."""
    return [shop, given]


@pytest.mark.parametrize(
    "func",
    [
        partial(look_up, "north", tenant="acme"),
        partial(partial(look_up, tenant="other"), "north", tenant="acme"),
        update_wrapper(partial(look_up, "north", tenant="acme"), look_up),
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
