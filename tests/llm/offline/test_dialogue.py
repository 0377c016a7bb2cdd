import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage

from deskhand.llm.offline import OfflineModel
from tests.llm.offline.shop import ANALYTICS, FRONT_DESK, WEATHER, Thread


@pytest.fixture
def desk():
    return Thread([*FRONT_DESK, WEATHER])


@pytest.fixture
def analyst():
    return Thread(ANALYTICS)


def status_of(*orders):
    return [("check_order_status", {"order_id": order}) for order in orders]


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("Where is my order ORD-1001?", "ORD-1001"),
        ("Where is ORD-1001?", "ORD-1001"),
        ("ORD-1001", "ORD-1001"),
        ("#W2378156", "#W2378156"),
        ("track ord-1001.", "ORD-1001"),
        ("has ord 1001 shipped", "ORD-1001"),
        ("What is the status of order #W2378156?", "#W2378156"),
        ("Where is #W2378156?", "#W2378156"),
        ("when does 12345 arrive", "12345"),
        ("where is order number 77", "77"),
        ("where is order 2025", "2025"),
        ("我的订单ORD-1001到哪儿了？", "ORD-1001"),
        ("订单ＯＲＤ－１００１发货了吗", "ORD-1001"),
        ("查一下订单#W2378156的物流", "#W2378156"),
        ("I paid $1200 on 2026-03-01 for ORD-1001, see TKT-12. Has it shipped?", "ORD-1001"),
    ],
)
def test_an_id_is_found_however_it_is_written(desk, text, order):
    assert desk.say(text) == status_of(order)


@pytest.mark.parametrize(
    "text",
    [
        "Where is my order? My ticket is TKT-12",
        "Where is my order from 2025?",
        "where is my order, I paid 1200 dollars",
        "Where is my order of 2026-03-01?",
        "where is my order 3 days late",
    ],
)
def test_what_is_no_order_id_is_not_taken_for_one(desk, text):
    assert desk.say(text) == []
    assert desk.asking == "order_id"


def test_an_order_id_is_not_taken_for_a_ticket(desk):
    assert desk.say("close the ticket for ORD-1001") == []
    assert desk.say("TKT-4") == [("update_ticket", {"ticket_id": "TKT-4", "status": "closed"})]


def test_two_orders_are_both_read_but_never_both_written(desk):
    assert desk.say("where are ORD-1001 and #W2378156?") == status_of("ORD-1001", "#W2378156")
    assert desk.say("refund it") == []
    assert "ORD-1001, #W2378156" in desk.answer
    assert desk.say("ORD-1001") == [("request_refund", {"order_id": "ORD-1001", "reason": "refund it"})]


def test_an_earlier_id_serves_unless_it_failed_or_another_is_meant(desk):
    desk.say("where is ORD-1001?")
    assert desk.say("refund it")[0][1]["order_id"] == "ORD-1001"
    assert desk.say("where is my other order?") == []
    desk.say("ORD-9", {"error": "No such order."}, "error")
    assert "No such order." in desk.answer
    assert desk.say("I want a refund") == []


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("refund $19.99 of ORD-1001", 19.99),
        ("refund 1,250.50 dollars for ORD-1001", 1250.5),
        ("refund ORD-1001, amount 20", 20),
        ("订单ORD-1001请退款20元", 20),
        ("refund ORD-1001 from 2026-03-01", None),
        ("refund order 12345, 2 cups were broken", None),
    ],
)
def test_an_optional_number_is_set_only_when_meant(desk, text, amount):
    [(name, arguments)] = desk.say(text)
    assert (name, arguments.get("amount")) == ("request_refund", amount)


@pytest.mark.parametrize(
    "text",
    [
        "refund twenty dollars of ORD-1001",
        "refund half of ORD-1001",
        "refund 20 for ORD-1001",
        "refund $5 or $10 of ORD-1001",
    ],
)
def test_an_unclear_sum_is_asked_for(desk, text):
    assert desk.say(text) == []
    assert desk.say("20")[0][1] == {"order_id": "ORD-1001", "amount": 20, "reason": text}


@pytest.mark.parametrize(
    "text",
    [
        "I don't want a refund",
        "I do not want a refund for ORD-1001",
        "please don't refund ORD-1001",
        "a refund is not needed",
        "我不要退款",
        "What is your refund policy?",
        "who won the world cup",
        "",
    ],
)
def test_when_nothing_fits_it_lists_what_it_can_do(desk, text):
    assert desk.say(text) == []
    assert not desk.asking
    assert "- get weather: Get the current weather for a city" in desk.answer


def test_a_question_is_answered_repeated_dropped_or_overtaken(desk):
    desk.say("I want a refund")
    assert desk.say("hmm") == []
    assert "never mind" in desk.answer
    [(_, arguments)] = desk.say("ORD-1001, it arrived damaged")
    assert arguments == {"order_id": "ORD-1001", "reason": "I want a refund\nORD-1001, it arrived damaged"}

    for text, calls in [
        ("never mind", []),
        ("I don't want a refund", []),
        ("where is ORD-7?", status_of("ORD-7")),
    ]:
        thread = Thread(FRONT_DESK)
        thread.say("I want a refund")
        assert thread.say(text) == calls
        assert not thread.asking


def test_an_optional_sum_can_be_left_out_after_all(desk):
    desk.say("refund half of ORD-1001")
    assert "amount" not in desk.say("all of it")[0][1]


def test_a_problem_alone_is_no_request_for_money(desk):
    assert desk.say("ORD-1001 is broken")[0][0] == "create_support_ticket"
    assert desk.say("ORD-1001 is broken, I want a refund")[0][0] == "request_refund"


def test_a_bare_id_keeps_the_language(desk):
    desk.say("我的快递到哪了")
    assert desk.answer.startswith("请提供")
    desk.say("ORD-1001", {"paid": True})
    assert "- paid: 是" in desk.answer


def test_free_text_is_the_message_cut_to_its_limit(desk):
    [(_, arguments)] = desk.say("I want a refund for ORD-1001. " + "It leaks. " * 10_000)
    assert len(arguments["reason"]) == 200


def test_dictated_words_set_no_options(desk):
    assert desk.say("add a comment to TKT-4: the box was open") == [
        ("update_ticket", {"ticket_id": "TKT-4", "comment": "the box was open"})
    ]


def test_a_search_takes_only_its_topic(desk):
    assert desk.say("show my tickets") == [("find_tickets", {})]
    assert desk.say("find open tickets about late delivery") == [
        ("find_tickets", {"status": "open", "query": "late delivery"})
    ]


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("revenue by region last month", {"metrics": ["revenue"], "by": ["region"], "period": "last month"}),
        ("查一下上个月的销售数据", {"metrics": ["revenue"], "period": "上个月"}),
        (
            "monthly sales and orders in 2025",
            {"metrics": ["revenue", "orders"], "by": ["month"], "period": "2025"},
        ),
        ("daily refunds", {"metrics": ["refunds"], "by": ["day"]}),
    ],
)
def test_choices_and_periods(analyst, text, arguments):
    assert analyst.say(text) == [("query_metrics", arguments)]
    assert "not applied" not in analyst.answer
    assert "没有处理" not in analyst.answer


def test_follow_ups_change_the_last_read(analyst):
    analyst.say("revenue by region last month")
    asked = {"metrics": ["revenue"], "by": ["product"], "period": "last month"}
    assert analyst.say("and by product?") == [("query_metrics", asked)]
    asked["period"] = "last year"
    assert analyst.say("what about last year?") == [("query_metrics", asked)]
    assert analyst.say("what about the North?") == []
    assert analyst.say("export that") == [("export_report", asked)]
    assert analyst.say("how many orders today") == [
        ("query_metrics", {"metrics": ["orders"], "period": "today"})
    ]


def test_a_write_is_not_repeated_as_a_follow_up(desk):
    desk.say("refund ORD-1001")
    assert desk.say("what about ORD-1002?") == status_of("ORD-1002")


def test_two_periods_are_two_reads(analyst):
    calls = analyst.say("revenue this month vs last month")
    assert [arguments["period"] for _, arguments in calls] == ["this month", "last month"]


def test_a_second_request_is_owned_up_to(desk):
    assert desk.say("Where is my order ORD-1001? Has it shipped? Also let me talk to a human")
    assert "not applied" in desk.answer


def test_a_failed_look_up_is_told_in_the_tools_own_words(desk):
    desk.say("where is ORD-9?", {"error": "No such order."}, "error")
    assert desk.answer == "**Check order status** (order id: ORD-9)\n\nNo such order."
    desk.say("refund ORD-9", {"error": "No such order."}, "error")
    assert desk.answer.endswith("That did not go through: No such order.")


def test_a_story_sets_only_an_option_that_it_names(desk):
    assert "priority" not in desk.say("It is faulty, the battery is always low")[0][1]
    assert desk.say("It is faulty, open a ticket with high priority")[0][1]["priority"] == "high"


def test_greetings_and_thanks_are_answered_in_their_language(desk):
    desk.say("谢谢")
    assert desk.answer == "不客气。"
    desk.say("hello")
    assert desk.answer.startswith("Hello.")


def test_notes_are_not_shown(desk):
    desk.say("where is ORD-1", {"result": {"status": "sent"}, "notes": ["For the model."]})
    assert desk.answer == "**Check order status** (order id: ORD-1)\n\n- status: sent"


def test_it_answers_asynchronously():
    reply = asyncio.run(OfflineModel(tools=FRONT_DESK).ainvoke([HumanMessage("where is ORD-1?")]))
    assert reply.tool_calls[0]["args"] == {"order_id": "ORD-1"}


PIECES = [
    "refund ",
    "order ",
    "ORD-1",
    "#",
    "region",
    "=",
    "revenue ",
    "North ",
    "$",
    "1.5",
    " and ",
    "不要",
    "销售",
    ": ",
    "last month",
    "weather ",
    '"',
]
MESSAGES = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join)
EVERY_TOOL = Thread([*FRONT_DESK, *ANALYTICS, WEATHER])


@given(st.lists(MESSAGES, max_size=4))
def test_any_conversation_gets_replies_that_can_be_stored(texts):
    del EVERY_TOOL.messages[1:]
    for text in texts:
        EVERY_TOOL.say(text)
        assert EVERY_TOOL.answer
        assert json.dumps([message.additional_kwargs for message in EVERY_TOOL.messages], allow_nan=False)
