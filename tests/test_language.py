import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.language import language_of, opens_with_yes, plain_answer
from deskhand.language.sentences import name_call
from tests.support.replies import HEDGED, PLAIN_YES


@pytest.mark.parametrize("reply", PLAIN_YES)
def test_a_short_yes_is_taken_by_rule(reply):
    assert plain_answer(reply) is True


@given(
    st.sampled_from(HEDGED),
    st.sampled_from(["", " Thanks!", "\nSent from my iPhone", "，谢谢"]),
    st.booleans(),
)
def test_a_hedge_is_no_yes_however_it_is_dressed(reply, ending, shouted):
    text = (reply.upper() if shouted else reply) + ending
    assert not plain_answer(text)
    assert not opens_with_yes(text)


@pytest.mark.parametrize(
    "reply",
    [
        "Yes, please return the lamp. Thank you!",
        "Yes, that's the one. Go ahead and refund it to my original card.",
        "Yes, send it.",
        "是的，请帮我办理退款，谢谢",
        "好的，就这么办，麻烦尽快处理",
    ],
)
def test_a_longer_yes_is_left_to_the_model(reply):
    assert (plain_answer(reply), opens_with_yes(reply)) == (None, True)


@given(st.text())
def test_any_text_can_be_read(text):
    assert plain_answer(f"perhaps {text}") is None
    assert not opens_with_yes(f"Yes, but {text}")
    assert language_of([text], "zh") in ("en", "zh")


@pytest.mark.parametrize(
    ("messages", "language"),
    [
        (["我要退款", "ORD-1001"], "zh"),
        (["我要退款", "ok"], "zh"),
        (["我要改名字", "Wang Wei"], "zh"),
        (["我想退 iPhone 15 Pro Max"], "zh"),
        (["我要退款", "[EMAIL_abcd2345]"], "zh"),
        (["我要退款", "Can you say that in English?"], "en"),
        (["I am Wang Wei (王伟), I need a person"], "en"),
        (["Where is my order?", "王伟"], "en"),
        (["Change my address", "北京市朝阳区建国路88号"], "en"),
        (["Where is my order?", "请说中文"], "zh"),
        (["页面显示 the payment could not be processed 怎么办"], "zh"),
        (["The label says 请勿倒置, what does it mean?"], "en"),
        (["ORD-1001"], ""),
    ],
)
def test_only_a_sentence_changes_the_language(messages, language):
    assert language_of(messages) == language


def test_a_call_is_named_to_the_user_by_its_ids_and_amounts():
    arguments = {
        "order_id": "ORD-1001",
        "amount": 12.5,
        "summary": "Looks like fraud, 3 times",
        "to": "[EMAIL_a1]",
    }
    assert name_call("request_refund", arguments) == "request refund (order id ORD-1001, amount 12.5)"
