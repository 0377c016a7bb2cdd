"""The user takes back what is pending, or what has not started yet."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from deskhand import Conflict
from deskhand.testing.scripted import call, plan, told
from tests.conversation.chat import Chat, withdraw
from tests.support.needs import wait_for


def test_it_reads_withdrawn_and_staff_are_told(chat, tag):
    job, approval = chat.ask([call("pay_big", tag=tag, amount=100), call("pay", tag=tag)])
    assert told(chat.say(withdraw()))[0].count("Withdrawn.") == 2
    result = job.wait(timeout=30)
    assert (result.status, [each.status for each in result.calls]) == ("done", ["withdrawn"] * 2)
    assert result.answer.startswith("This was withdrawn, and will not be done: pay big")
    assert approval.id not in [each.id for each in chat.client.approvals()]
    with pytest.raises(Conflict, match=f"withdrawn by {tag}"):
        chat.client.approve(approval.id, by="sam")
    assert chat.desk.did(tag) == []
    assert chat.ask(call("pay_big", tag=tag, amount=100))[1].id != approval.id


def test_of_several_one_must_be_named_and_another_thread_s_cannot_be(chat, tag):
    (_, first), (kept, second) = (chat.ask(call("pay_big", tag=tag, amount=each)) for each in (100, 200))
    assert f"{first.id}, {second.id}" in told(chat.say(withdraw()))[0]
    assert "Nothing was withdrawn" in told(Chat(chat.desk, f"other{tag}").say(withdraw(second.id)))[0]
    chat.say(withdraw(first.id))
    chat.client.approve(second.id, by="sam")
    kept.wait(timeout=30)
    assert chat.desk.did(tag) == ["pay:200"]


def test_a_changed_request_can_follow_in_the_same_turn(chat, tag):
    old, _ = chat.ask(call("pay_big", tag=tag, amount=100))
    new, approval = chat.ask([call("withdraw_request"), call("pay_big", tag=tag, amount=50)])
    assert old.wait(timeout=30).calls[0].status == "withdrawn"
    assert "Withdrawn." in chat.shown_to_model(f"Meanwhile {tag}")
    chat.client.approve(approval.id, by="sam")
    assert "Withdrawn." in told(new.wait(timeout=30))[0]
    assert chat.desk.did(tag) == ["pay:50"]


def test_an_approval_that_comes_first_wins_and_the_user_is_told(chat, tag):
    job, approval = chat.ask(call("pay_big", tag=tag, amount=100))
    late = chat.send(plan(call("look", tag=tag, gated=True), call("withdraw_request")))
    wait_for(lambda: chat.desk.did(tag))
    chat.client.approve(approval.id, by="sam")
    chat.desk.open_gate(tag)
    assert "Too late: it was approved first" in told(late.wait(timeout=30))[1]
    assert told(job.wait(timeout=30)) == ["paid 100"]


def test_a_race_has_one_winner(desk, tag):
    def race(user):
        chat = Chat(desk, user)
        job, approval = chat.ask(call("pay_big", tag=user, amount=100))
        asking = chat.send(withdraw())
        wait_for(lambda: int(user[0]) % 2 or desk.model.requests_for(asking.result().text))
        try:
            desk.client.approve(approval.id, by="sam")
        except Conflict:
            approved = False
        else:
            approved = True
        job.wait(timeout=30)
        return approved, "Withdrawn." in asking.wait(timeout=30).answer, desk.did(user)

    with ThreadPoolExecutor() as pool:
        for outcome in pool.map(race, [f"{number}{tag}" for number in range(10)]):
            assert outcome in ((True, False, ["pay:100"]), (False, True, []))


@pytest.mark.parametrize(
    ("tool", "options", "status"),
    [
        ("crunch", {"gated": True}, "withdrawn"),
        ("ask_depot", {}, "withdrawn"),
        ("ship", {"gated": True}, "ok"),
        ("ask_bank", {}, "ok"),
    ],
)
def test_a_read_can_be_stopped_and_a_write_that_has_started_cannot(chat, tag, tool, options, status):
    job = chat.start(call(tool, tag=tag, **options))
    ((_, id, _),) = wait_for(lambda: chat.desk.effects(tag))
    assert ("it has started" if status == "ok" else "Withdrawn.") in told(chat.say(withdraw()))[0]
    chat.desk.open_gate(tag)
    if tool == "ask_bank":
        chat.client.complete(id, result="sent")
    assert job.wait(timeout=30).calls[0].status == status


@pytest.mark.slow
def test_a_slow_write_that_is_still_queued_never_starts(own_desk, tag):
    own_desk.start_worker("--queue", "jobs")
    chat = Chat(own_desk, tag)
    job = chat.start(call("ship", tag=tag))
    chat.say(withdraw())
    own_desk.start_worker("--queue", "tools")
    chat.say(plan(call("crunch", tag=tag)))
    assert (job.wait(timeout=30).calls[0].status, own_desk.did(tag)) == ("withdrawn", ["crunch"])


def test_the_offline_model_withdraws_only_what_is_taken_back(own_desk):
    own_desk.start_worker(DESKHAND_MODEL="offline")

    def after(refund, text):
        chat = Chat(own_desk, "ada", "front_desk")
        chat.place["thread"] = text
        job = chat.send(refund)
        assert job.wait(timeout=30).status == "needs_approval"
        answer = chat.say(text).answer
        return [each.status for each in job.wait(timeout=30).calls], answer

    english, chinese = "Refund ORD-1001, it came broken", "ORD-1001 坏了，我要退款"
    for text in (
        "Actually, cancel that refund",
        "Never mind",
        "I changed my mind, I don't want the refund anymore",
        "Please withdraw my refund request for ORD-1001.",
        "forget it, I'll keep it",
    ):
        assert after(english, text)[0] == ["withdrawn"], text
    for text in ("算了，不退了", "取消退款", "请撤回我的退款申请", "不用退款了"):
        statuses, answer = after(chinese, text)
        assert (statuses, answer[:7]) == (["withdrawn"], "已为您撤回请求"), text
    for text in (
        "Don't cancel the refund",
        "Cancel my order ORD-1002",
        "Cancel my newsletter",
        "How do I cancel it?",
        "I don't know where my parcel is",
        "不要取消退款",
        "取消订单",
    ):
        assert after(english, text)[0] == [], text
    assert "still pending" in after(english, "Refund ORD-1001, the lid is cracked")[1]


def test_one_that_came_too_late_holds_if_an_edit_makes_the_call_wait_again(chat, tag):
    job, approval = chat.ask(call("pay_tiered", tag=tag, amount=100))
    late = chat.send(plan(call("look", tag=f"g{tag}", gated=True), call("withdraw_request")))
    wait_for(lambda: chat.desk.did(f"g{tag}"))
    chat.client.approve(approval.id, by="sam", arguments={"amount": 600})
    chat.desk.open_gate(f"g{tag}")
    late.wait(timeout=30)
    assert (job.wait(timeout=30).calls[0].status, chat.desk.did(tag)) == ("withdrawn", [])
