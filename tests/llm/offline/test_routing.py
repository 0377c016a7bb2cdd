import subprocess
import sys

import pytest

from deskhand.llm.offline.picking import Picker
from deskhand.llm.routing import Router
from tests.llm.offline.shop import ANALYTICS, FRONT_DESK, WEATHER, spec

ROUTER = Router(
    {
        "front_desk": ("Orders, refunds and support tickets.", FRONT_DESK),
        "analytics": ("Sales figures, metrics and reports.", ANALYTICS),
        "travel": ("Trips.", [WEATHER]),
    }
)
ALL = ["front_desk", "analytics", "travel"]


@pytest.mark.parametrize("current", [None, *ALL])
@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("我的订单ORD-1001到哪儿了？", "front_desk"),
        ("Where is my order ORD-1001?", "front_desk"),
        ("What is your refund policy?", "front_desk"),
        ("I want to talk to a human", "front_desk"),
        ("查一下上个月的销售数据", "analytics"),
        ("revenue by region last month", "analytics"),
        ("What's the weather in Paris?", "travel"),
    ],
)
def test_a_clear_subject_moves(text, agent, current):
    assert ROUTER.choose(text, ALL, current) == agent


@pytest.mark.parametrize(
    ("text", "current"),
    [
        ("ORD-1001", "front_desk"),
        ("yes", "analytics"),
        ("and by product?", "analytics"),
        ("and by status?", "analytics"),
        ("what about refunds?", "analytics"),
        ("那退款呢？", "analytics"),
        ("what about last year?", "analytics"),
        ("the product broke", "front_desk"),
    ],
)
def test_a_follow_up_stays(text, current):
    assert ROUTER.choose(text, ALL, current) == current


def test_an_answer_stays_unless_it_is_plainly_a_new_request():
    assert ROUTER.choose("refunds", ALL, "analytics", asking=True) == "analytics"
    assert ROUTER.choose("the product broke last month", ALL, "front_desk", asking=True) == "front_desk"
    assert ROUTER.choose("revenue by region last month", ALL, "front_desk", asking=True) == "analytics"


def test_only_an_allowed_agent_is_chosen():
    assert ROUTER.choose("revenue by region", ["travel", "front_desk"], "analytics") == "travel"
    assert ROUTER.choose("qwerty", ALL, None) == "front_desk"


def test_a_request_is_found_among_many_tools_and_at_the_end_of_a_long_message():
    many = [spec(f"tool_{n}", f"Get the details of record {n}.") for n in range(200)]
    position, _ = Picker([*many, WEATHER]).pick("It is a long story. " * 5000 + "How is the waether?")
    assert position == 200


def test_routing_loads_no_langchain():
    code = "import sys, deskhand.llm.routing; sys.exit('langchain_core' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
