"""What has happened is told, in the desk's own words where no model speaks."""

import pytest

from deskhand import Conflict
from deskhand.testing.scripted import call, plan
from tests.conversation.chat import Chat
from tests.support.needs import wait_for

REFUSED = {"status": 400}
CONTACT = "returns@shop.example"


def test_a_write_after_which_the_model_fails(chat, api, tag):
    result = chat.say(plan(call("pay", tag="x", amount=7), REFUSED))
    assert (result.status, result.answer) == (
        "failed",
        "This has been done: pay (amount 7).\n\nSomething went wrong after that. Please do not ask for it again.",
    )
    seen = api.send(api.key(tag, "customer"), "GET", f"/v1/jobs/{result.job_id}").json()
    assert "Try again" not in seen["error"]
    assert "This has been done: pay" in chat.shown_to_model(f"And now {tag}?")


def test_a_write_before_a_hand_off_or_a_cancel(chat, tag):
    handed_off = chat.say(plan(call("pay", tag="x"), call("give_up", summary="Lost")))
    assert handed_off.answer.startswith("This has been done: pay.\n\nI have passed this to a person")

    job = chat.send(plan(call("pay", tag=tag, gated=True)))
    wait_for(lambda: chat.desk.did(tag))
    job.cancel()
    chat.desk.open_gate(tag)
    assert job.wait(timeout=30).answer.startswith("This has been done: pay")


def test_a_composite_that_got_halfway(chat):
    result = chat.say(plan(call("combine", tag="x", steps=["pay", "refuse!"]), REFUSED))
    assert result.answer.startswith("Only a part of this was done")


@pytest.mark.parametrize("talks_first", [False, True])
def test_a_decision_while_staff_hold_the_thread(chat, talks_first):
    (paid, first), (refused, second) = (
        chat.ask(call("pay_big", tag="x", amount=each)) for each in (100, 200)
    )
    if talks_first:
        chat.say("Hello")
    chat.client.take_over(**chat.place, by="sam")
    chat.client.reject(second.id, by="sam", reason=f"Write to {CONTACT}")
    refused.wait(timeout=30)
    chat.client.approve(first.id, by="sam")
    assert paid.wait(timeout=30).status == "handed_off"
    assert chat.texts()[-2:] == [
        f"Our staff did not approve this: pay big (amount 200). Write to {CONTACT}",
        "This has been done: pay big (amount 100).",
    ]


def test_what_staff_write_arrives_whole_and_is_stored_masked(chat, tag):
    job, approval = chat.ask(call("pay_big", tag=tag, amount=100))
    chat.client.reject(approval.id, by="sam", reason=f"Write to {CONTACT}")
    assert CONTACT in job.wait(timeout=30).answer
    last = list(job.events())[-1].id
    chat.client.take_over(**chat.place, by="sam")
    chat.client.reply(text=f"Or to {CONTACT}", **chat.place, by="sam")
    events = chat.client.events(**chat.place, after=last, timeout=30)
    assert next(each.data["text"] for each in events if each.type == "message") == f"Or to {CONTACT}"
    assert CONTACT not in str(chat.desk.redis.db.hgetall(f"dh:v2:job:{job.id}"))


def test_a_contact_marked_unmasked_stays_whole_in_events(chat, tag):
    job = chat.start(call("ask_bank", tag=tag))
    chat.client.complete(chat.desk.effects(tag)[0][1], result={"branch": CONTACT})
    events = list(job.events(timeout=30))
    assert CONTACT in "".join(each.data["text"] for each in events if each.type == "token")
    assert CONTACT in next(each.data["text"] for each in events if each.type == "message")


@pytest.mark.parametrize("talks_meanwhile", [False, True])
def test_an_approval_that_expires(chat, talks_meanwhile):
    job, approval = chat.ask(call("pay_big", tag="x", amount=100))
    if talks_meanwhile:
        chat.say("Hello")
    chat.desk.redis.db.zadd("dh:v2:approvals", {approval.id: 0})
    result = wait_for(lambda: (found := job.result()).status == "handed_off" and found)
    assert (result.calls[0].status, result.answer[:34]) == ("expired", "This expired before anyone decided")
    assert chat.hand_off().summary == "Nobody decided in time on: Pay 100"
    with pytest.raises(Conflict, match="has expired"):
        chat.client.approve(approval.id, by="sam")


@pytest.mark.parametrize(("happened", "said"), [(True, "did go through"), (False, "did not go through")])
def test_an_unknown_outcome_that_is_settled(chat, api, tag, happened, said):
    (unknown,) = chat.say(plan(call("break_down", tag="x"))).calls
    ticket, staff = chat.hand_off().ticket, api.key("sam", "staff")
    for _ in range(2):
        chat.client.settle(unknown.id, by="sam", happened=happened)
    assert [said in each for each in chat.texts()] == [False, False, True]
    assert chat.hand_off() is None
    wait_for(
        lambda: api.send(staff, "GET", f"/v1/tickets/{ticket}").json()["tickets"][0]["status"] == "resolved"
    )
    assert said in chat.shown_to_model(f"Thanks {tag}")


def test_settling_leaves_a_hand_off_that_the_user_has_also_asked_for(chat):
    (unknown,) = chat.say(plan(call("break_down", tag="x"))).calls
    chat.say(plan(call("give_up", summary="Wants a person")))
    chat.client.settle(unknown.id, by="sam", happened=True)
    assert chat.hand_off().summary.endswith("\nWants a person")


def test_the_desks_own_sentences_follow_the_conversation(chat, api, tag):
    chat.say("我要退款")
    chat.desk.model.script(call("pay_big", tag=tag, amount=100), REFUSED)
    assert chat.say("ORD-1001").answer.startswith("此操作需要工作人员审批")
    failed = chat.say("ORD-1002")
    assert (
        api.send(api.key(tag, "customer"), "GET", f"/v1/jobs/{failed.job_id}").json()["error"][:5]
        == "出了点问题"
    )

    chat.desk.model.script(call("give_up", summary="Asked"))
    result = Chat(chat.desk, f"wang{tag}").say("I am Wang Wei (王伟), I need a person")
    assert result.answer.startswith("I have passed this to a person")


def test_a_pending_write_that_fails_while_staff_hold_the_thread(chat, tag):
    job = chat.start(call("ask_bank", tag=tag))
    chat.client.take_over(**chat.place, by="sam")
    chat.client.complete(chat.desk.effects(tag)[0][1], error="Declined.")
    assert job.wait(timeout=30).answer.startswith("This did not go through: ask bank")
