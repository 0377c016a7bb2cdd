import pytest

from tests.llm.offline.shop import Thread, shipped


@pytest.fixture
def desk():
    return Thread(shipped("front_desk"))


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("关闭工单TKT-3", {"status": "closed"}),
        ("重新打开TKT-3", {"status": "open"}),
        ("TKT-3标记为已解决", {"status": "resolved"}),
        ("把TKT-3改成紧急", {"priority": "urgent"}),
        ("把TKT-3的优先级调高", {"priority": "high"}),
        ("mark TKT-3 as fixed", {"status": "resolved"}),
    ],
)
def test_a_ticket_is_changed_in_either_language(desk, text, change):
    tool = "set_ticket_priority" if "priority" in change else "update_ticket"
    assert desk.say(text) == [(tool, {"ticket_id": "TKT-3", **change})]


@pytest.mark.parametrize(
    ("text", "tool"),
    [
        ("how do I get my money back?", "request_refund"),
        ("can I get a refund?", "request_refund"),
        ("I don't know what to do to be refunded", "request_refund"),
        ("refund what I paid", "request_refund"),
        ("I haven't received it and want a refund", "request_refund"),
        ("it stopped working, terrible quality, full refund", "request_refund"),
        ("收到就是坏的，质量有问题，给我退了吧", "request_refund"),
        ("坏了，退款", "request_refund"),
        ("I want to complain, my refund never came", "create_support_ticket"),
        ("my refund never arrived", "check_order_status"),
        ("it is broken, no refund, please fix it", "create_support_ticket"),
        ("before I ask for a refund I'd like to know where it is", "check_order_status"),
        ("钱退回来没有", "check_order_status"),
        ("where is my refund?", "check_order_status"),
        ("I asked for a refund. Any news?", "check_order_status"),
        ("about my refund,has it been paid?", "check_order_status"),
        ("退款到账了吗", "check_order_status"),
        ("in which cases can I ask for a refund?", "search_help"),
        ("could you show me your reimbursement policy", "search_help"),
    ],
)
def test_a_question_about_a_refund_is_no_request_for_one(desk, text, tool):
    desk.say("ORD-1001")
    assert [name for name, _ in desk.say(text)] == [tool]


@pytest.mark.parametrize("text", ["show tickets for ORD-1001", "查一下ORD-1001的工单"])
def test_tickets_are_found_by_their_order(desk, text):
    assert desk.say(text) == [("find_tickets", {"query": "ORD-1001"})]


@pytest.mark.parametrize(
    "phone", ["call me on 415-555-0132", "07700 900123", "+1 202 555 0143", "电话13812345678"]
)
def test_a_phone_number_is_neither_a_sum_nor_an_order(desk, phone):
    assert desk.say(f"I want a refund, {phone}") == []
    [(name, arguments)] = desk.say("ORD-1001")
    assert (name, arguments["order_id"], arguments.get("amount")) == ("request_refund", "ORD-1001", None)


def test_a_phone_number_is_no_order_even_when_one_was_asked_for(desk):
    assert desk.say("where are my orders") == []
    calls = desk.say("My kettle is broken, open a ticket, call me on +1 415 555 2671")
    assert "check_order_status" not in [name for name, _ in calls]


def test_an_id_among_unknown_words_is_looked_up(desk):
    assert desk.say("ORD-1001 whereabouts, matey") == [("check_order_status", {"order_id": "ORD-1001"})]
    assert "not applied" in desk.answer
