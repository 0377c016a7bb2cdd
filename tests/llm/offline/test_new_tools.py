"""A user's own tools, with no examples, beside tools that have many."""

from datetime import date
from enum import StrEnum
from typing import Annotated

import pytest
from pydantic import Field

from deskhand import tool
from tests.llm.offline.shop import FRONT_DESK, Thread


class Room(StrEnum):
    SINGLE = "single"
    DOUBLE = "double"


@tool(read_only=True)
def get_weather(city: str, days: int = 1):
    """Get the weather forecast for a city."""


@tool
def book_hotel(room: Room | None, arrival: date, nights: int, breakfast: bool = False):
    """Book a hotel room."""


@tool
def subscribe(email: str):
    """Subscribe an address to the newsletter."""


@tool(read_only=True)
def check_voucher(code: Annotated[str, Field(pattern=r"^[A-Z]{3}\d{2}$")]):
    """Check whether a voucher is valid."""


@tool(read_only=True)
def find_trains(origin: str, destination: str):
    """Find trains between two stations."""


@tool
def cancel_order(order_id: str):
    """Cancel an order that has not shipped."""


@tool
def draw_shape(points: list[list[int]]):
    """Draw a shape."""


@tool
def resize_box(size: dict[str, int]):
    """Resize a box."""


@tool
def opening_hours():
    """The hours at which the store opens."""


@pytest.fixture
def desk():
    return Thread(
        [
            *FRONT_DESK,
            get_weather,
            book_hotel,
            subscribe,
            check_voucher,
            find_trains,
            cancel_order,
            draw_shape,
            resize_box,
            opening_hours,
        ]
    )


@pytest.mark.parametrize(
    ("text", "used", "arguments"),
    [
        ("What's the weather in Paris?", get_weather, {"city": "Paris"}),
        ("weather in new york today please", get_weather, {"city": "new york"}),
        ("Forecast for São Paulo for 3 days", get_weather, {"city": "São Paulo", "days": 3}),
        ("weather in Paris, France", get_weather, {"city": "Paris, France"}),
        (
            "Book a double room for 2 nights from 2026-05-01 without breakfast",
            book_hotel,
            {"room": "double", "arrival": "2026-05-01", "nights": 2, "breakfast": False},
        ),
        ("subscribe ada.l+x@example.com.", subscribe, {"email": "ada.l+x@example.com"}),
        ("is voucher abc12 valid?", check_voucher, {"code": "ABC12"}),
        ("trains to Leeds from York", find_trains, {"origin": "York", "destination": "Leeds"}),
        ("resize the box to width=3 height=40", resize_box, {"size": {"width": 3, "height": 40}}),
        ("What are your opening hours on Sunday?", opening_hours, {}),
        ("Cancel my order ORD-1001", cancel_order, {"order_id": "ORD-1001"}),
    ],
)
def test_arguments_are_filled_by_type(desk, text, used, arguments):
    assert desk.say(text) == [(used.name, arguments)]
    assert used.signature.validate(arguments).keys() >= arguments.keys()


def test_each_missing_argument_is_asked_for(desk):
    desk.say("book a hotel")
    assert "single, double" in desk.answer
    desk.say("single")
    desk.say("2026-02-30")
    assert desk.asking == "arrival"
    desk.say("2026-02-03")
    assert desk.say("4") == [("book_hotel", {"room": "single", "arrival": "2026-02-03", "nights": 4})]


def test_a_name_is_asked_for_and_changed(desk):
    assert desk.say("what's the weather?") == []
    assert desk.say("北京") == [("get_weather", {"city": "北京"})]
    assert [arguments["city"] for _, arguments in desk.say("and in Oslo and Rome?")] == ["Oslo", "Rome"]


def test_it_says_when_it_cannot_fill_an_argument(desk):
    assert desk.say("draw a shape") == []
    assert "cannot work out its points" in desk.answer
