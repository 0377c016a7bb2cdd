"""Calls that wait for staff, or for the user's own yes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from deskhand import Conflict, NotFound
from deskhand.testing.scripted import call, plan, told
from tests.support.needs import wait_for


def waiting(desk, *turns, **options):
    job = desk.submit(plan(*turns), **options)
    result = job.wait(timeout=30)
    assert result.status == "needs_approval"
    return job, result.approvals


def test_granted(desk, tag):
    job, (approval,) = waiting(desk, call("pay", tag=tag), call("pay_big", tag=tag, amount=100), user="ada")
    assert (approval.tool, approval.summary, approval.user, approval.thread) == (
        "pay_big",
        "Pay 100",
        "ada",
        job.thread,
    )
    assert approval.arguments == {"tag": tag, "amount": 100}
    assert approval in desk.client.approvals()
    assert desk.did(tag) == ["pay:1"]

    desk.client.approve(approval.id, by="sam")
    result = job.wait(timeout=30)
    assert (result.status, result.approvals, told(result)[1]) == ("done", [], "paid 100")
    assert desk.did(tag) == ["pay:1", "pay:100"]
    assert approval not in desk.client.approvals()


def test_edited_and_the_original_is_not_tried_again(desk, tag):
    original = call("pay_big", tag=tag, amount=100)
    job, (approval,) = waiting(desk, original, original)
    desk.client.approve(approval.id, by="sam", arguments={"amount": 50})

    result = job.wait(timeout=30)
    assert (result.status, desk.did(tag)) == ("done", ["pay:50"])
    assert result.calls[0].arguments == {"tag": tag, "amount": 50}
    assert "changed the arguments" in json.loads(told(result)[0])["notes"][0]


def test_an_approval_does_not_cover_details_that_changed_while_it_waited(desk, tag):
    same = call("pay_big", tag=tag, amount=100)
    job, (approval,) = waiting(desk, same, same)
    desk.open_gate(f"price-{tag}")
    desk.client.approve(approval.id, by="sam")
    assert [each.summary for each in job.wait(timeout=30).approvals] == ["Pay 101"]
    assert desk.did(tag) == []


def test_rejected_and_it_holds_for_the_job(desk, tag):
    same = call("pay_big", tag=tag, amount=100)
    job, (approval,) = waiting(desk, same, same)
    desk.client.reject(approval.id, by="sam", reason="Out of policy.")

    result = job.wait(timeout=30)
    assert (result.status, [each.status for each in result.calls]) == ("done", ["rejected", "rejected"])
    assert "Out of policy." in told(result)[0]
    assert desk.did(tag) == []


def test_the_approval_function_may_refuse_or_waive(desk, tag):
    result = desk.run(plan(call("pay_big", tag=tag, amount=5000), call("pay_big", tag=tag, amount=5)))
    assert told(result) == ['{"error":"That is too much."}', "paid 5"]


@pytest.mark.parametrize("first", [0, 1])
def test_two_in_one_turn_get_each_their_own_decision(desk, tag, first):
    job, both = waiting(desk, [call("pay_big", tag=tag, amount=100), call("pay_big", tag=tag, amount=200)])
    decide = [
        lambda: desk.client.approve(both[0].id, by="sam"),
        lambda: desk.client.reject(both[1].id, by="sam"),
    ]
    decide[first]()
    assert job.wait(timeout=30).approvals == [both[1 - first]]
    decide[1 - first]()
    assert [each.status for each in job.wait(timeout=30).calls] == ["ok", "rejected"]
    assert desk.did(tag) == ["pay:100"]


def test_pushing_back_twice_repeats_no_earlier_effect(desk, tag):
    offers = (call("pay_big", tag=tag, amount=amount) for amount in (300, 200, 100))
    job, _ = waiting(desk, [call("pay", tag=tag), call("ship", tag=tag)], *offers)
    for decide in (desk.client.reject, desk.client.reject, desk.client.approve):
        decide(job.wait(timeout=30).approvals[0].id, by="sam")
    assert job.wait(timeout=30).status == "done"
    assert desk.did(tag) == ["pay:1", "ship", "pay:100"]


def test_a_write_after_a_transfer_is_not_repeated_by_a_later_approval(desk, tag):
    text = plan(
        annex=[call("transfer_to_lab")], lab=[[call("pay", tag=tag), call("pay_big", tag=tag, amount=20)]]
    )
    job = desk.submit(text, agent="annex")
    desk.client.approve(job.wait(timeout=30).approvals[0].id, by="sam")
    assert (job.wait(timeout=30).status, desk.did(tag)) == ("done", ["pay:1", "pay:20"])


def test_a_decision_sent_twice_does_not_reach_the_next_approval(desk, tag):
    job, (approval,) = waiting(
        desk, call("pay_big", tag=tag, amount=100), call("pay_big", tag=tag, amount=200)
    )
    desk.client.approve(approval.id, by="sam")
    (following,) = job.wait(timeout=30).approvals
    desk.client.approve(approval.id, by="sam")
    assert job.result().approvals == [following]
    assert desk.did(tag) == ["pay:100"]


def test_the_first_of_racing_decisions_wins_and_the_other_is_told(desk, tag):
    job, (approval,) = waiting(desk, call("pay_big", tag=tag, amount=100))
    with ThreadPoolExecutor() as pool:
        yes, no = (
            pool.submit(decide, approval.id, by="sam") for decide in (desk.client.approve, desk.client.reject)
        )
    assert {type(yes.exception()), type(no.exception())} == {type(None), Conflict}
    job.wait(timeout=30)
    assert desk.did(tag) == ([] if yes.exception() else ["pay:100"])


def test_an_unknown_approval_is_not_found(desk):
    with pytest.raises(NotFound, match="deskhand approvals"):
        desk.client.approve("nothing-1", by="sam")


@pytest.mark.parametrize(("answer", "did"), [("Yes!", ["mail"]), ("好的。", ["mail"]), ("no", [])])
def test_a_plain_answer_decides_the_users_own_confirmation(desk, tag, answer, did):
    job, (approval,) = waiting(desk, call("send_mail", tag=tag), "Finished.", thread=tag, user="ada")
    question = job.result().answer
    assert approval.summary in question

    reply = desk.submit(answer, thread=tag, user="ada")
    assert (reply.id, reply.wait(timeout=30).answer, desk.did(tag)) == (job.id, "Finished.", did)
    assert [each.text for each in desk.client.messages(tag, user="ada")][1:] == [
        question,
        answer,
        "Finished.",
    ]


def test_anything_else_declines_and_is_then_answered(desk, tag):
    job, _ = waiting(desk, call("send_mail", tag=tag), thread=tag, user="ada")
    assert desk.run("yes, but to Bo", thread=tag, user="ada").answer == "You said: yes, but to Bo"
    assert (job.result().calls[0].status, desk.did(tag)) == ("rejected", [])


def test_a_yes_typed_before_the_question_confirms_nothing(desk, tag):
    job = desk.submit(
        plan(call("look", tag=tag, gated=True), call("send_mail", tag=tag)), thread=tag, user="ada"
    )
    wait_for(lambda: desk.did(tag))
    early = desk.submit("yes", thread=tag, user="ada")
    desk.open_gate(tag)
    assert early.wait(timeout=30).answer == "You said: yes"
    assert job.result().status == "needs_approval"
    desk.submit("no", thread=tag, user="ada")
    assert (job.wait(timeout=30).status, desk.did(tag)) == ("done", ["look"])


def test_a_yes_sent_twice_under_one_key_confirms_only_one_call(desk, tag):
    job, _ = waiting(desk, call("send_mail", tag=tag), call("send_mail", tag="other"), thread=tag, user="ada")
    for _ in range(2):
        assert desk.run("yes", thread=tag, user="ada", key=tag).status == "needs_approval"
    assert [each.status for each in job.result().calls] == ["ok"]


def test_a_refund_shows_staff_the_amount_and_happens_once(own_desk):
    desk = own_desk
    desk.start_worker()
    refund = call("request_refund", order_id="ORD-1001", reason="Broken")
    (first, (one,)), (second, (two,)) = (
        waiting(desk, refund, agent="front_desk", user="ada") for _ in range(2)
    )
    desk.client.approve(one.id, by="sam")
    paid = first.wait(timeout=30).calls[0].result
    assert f"Refund {paid['amount']} " in one.summary

    desk.client.approve(two.id, by="kim")
    assert "already" in second.wait(timeout=30).calls[0].error
