import pytest

from benchmarks.offline_accuracy import picks, read
from tests.llm.offline.shop import Thread, shipped
from tests.support.needs import shared_data

QUESTIONS = """
What is your refund policy?
refund policy
Can I get a refund after 30 days?
can i get a refund after 30 days
Can I still get my money back? I bought it two months ago
Can I get a refund without a receipt?
Can I get a refund on sale items?
Can I get a refund for a gift card?
Could I get a refund if it doesn't fit?
If it arrives broken, can I get a refund?
Will I be refunded if I cancel?
Would I get my money back for an opened box?
Do I get the shipping refunded too?
Do you refund customs duties?
Can you refund to a different card?
Can I return opened headphones?
Can I return an item in a shop?
How do I return a gift?
Is it possible to get a refund in cash?
Am I entitled to a refund?
How many days do I have to ask for a refund?
What if I want a refund later?
I might want a refund if it is too small
I'd like to know if I can get a refund once it is used
I want to read your refund policy
Please explain your refund rules
Who pays for return shipping?
Are sale items refundable
What happens when I request a refund?
Is there a fee to return something?
It is a present. Can it be refunded after Christmas?
Can I get a refund should it break?
Can I get a partial refund and keep the item?
My order is ORD-1001. What's the refund policy?
returns
refund process
Refunds on gift cards
I want a return label
Tell us about getting money back
Can you outline the refund process?
Can I get a refund via PayPal?
Can I get a refund, or is it just store credit?
I'm thinking of buying a lamp. Can I get a refund?
我还没下单，这个可以退款吗
你们退款一般几个工作日
给我讲讲退款
生鲜能退款不
礼品卡怎么申请退款
退款到微信还是银行卡
我要退款说明
退款时间
这个拆了能退吗
我想问下退款
退款要多久
退款政策是什么
超过30天还能退款吗
拆封了还能退吗
特价商品可以退款吗
没有发票能不能退货
如果不合适可以退款吗
退货运费谁出
退款会退到哪里
七天无理由退货
支持退款吗
我想了解退款规则
退货流程
請問退貨有什麼條件
要是我申请退款，需要寄回吗
""".strip().splitlines()


@pytest.fixture(scope="module")
def shared():
    return Thread(shipped("front_desk"))


@pytest.fixture
def desk(shared):
    del shared.messages[1:]
    return shared


@pytest.mark.parametrize("text", QUESTIONS)
def test_a_policy_question_is_searched_for_whatever_came_before(desk, text):
    for earlier in ([], ["ORD-1001"], ["I want a refund"]):
        del desk.messages[1:]
        for each in earlier:
            desk.say(each)
        assert desk.say(text) == [("search_help", {"query": text})]


@pytest.mark.parametrize(
    "text",
    [
        "Can I get a refund for ORD-1001 after 30 days?",
        "Is ORD-1001 refundable?",
        "ORD-1001过了一个月还能退吗",
    ],
)
def test_nor_does_one_that_names_an_order_start_a_refund(desk, text):
    assert [name for name, _ in desk.say(text)] in (["search_help"], ["check_order_status"])


def test_nor_where_the_agent_has_no_articles():
    desk = Thread([each for each in shipped("front_desk") if each.name != "search_help"])
    desk.say("ORD-1001")
    assert "request_refund" not in {name for text in QUESTIONS for name, _ in desk.say(text)}


@pytest.mark.parametrize(
    "text",
    [
        "Can I get a refund for ORD-1001?",
        "It broke after two days, can I get a refund for ORD-1001?",
        "I want a refund for ORD-1001 under your money-back guarantee",
        "Please refund ORD-1001. How long will that take?",
        "Could you refund ORD-1001 please, if possible?",
        "按七天无理由的规定，请给我退款，ORD-1001",
        "ORD-1001可以退款吗",
        "ORD-1001怎么申请退款",
        "I want refunds for ORD-1001",
        "请问ORD-1001可以退款吗",
        "I want a refund processed for ORD-1001",
        "I want to buy the larger one, so can I get a refund for ORD-1001?",
    ],
)
def test_a_request_is_still_a_request(desk, text):
    assert [name for name, _ in desk.say(text)] == ["request_refund"]


def test_no_public_question_on_policy_starts_a_refund():
    rows = [
        row for row in read(shared_data("questions/bitext.jsonl")) if row["label"] == "check_refund_policy"
    ]
    assert picks(rows)["check_refund_policy"].keys() == {"search_help"}


@pytest.mark.parametrize(
    "text",
    [
        "可以分期付款吗",
        "How do I change dollars into euros?",
        "What happens if my parcel is lost?",
        "gift wrapping",
    ],
)
def test_any_other_general_question_is_searched_for(desk, text):
    assert desk.say(text) == [("search_help", {"query": text})]


@pytest.mark.parametrize(
    ("answer", "calls"), [("yes", [("escalate_to_human", {"summary": "Do you engrave?"})]), ("no", [])]
)
def test_when_nothing_is_found_a_person_is_offered(desk, answer, calls):
    desk.say("Do you engrave?", {"passages": []})
    assert "talk to a person?" in desk.answer
    assert desk.say(answer) == calls


def test_the_best_passage_is_quoted_as_text(desk):
    text = "Care\n\n- **Never** [click](javascript:alert) <b>this</b>"
    passages = [{"source": "a.md", "title": "[Care](x)", "text": text}, {"source": "b.md", "text": "Other"}]
    desk.say("Do you engrave?", {"passages": passages})
    assert desk.answer == (
        "From **\\[Care\\](x)**:\n\n> Care\n>\n> - Never click (javascript:alert) \\<b\\>this\\</b\\>"
    )
