"""Who may approve, what an edit does, and what is recorded."""

import pytest
from sqlalchemy import create_engine, text

from deskhand import Conflict, Forbidden
from deskhand.testing.scripted import call, plan, told
from tests.conversation.chat import Chat


def decide(api, key, approval, verdict="approve", **body):
    return api.send(key, "POST", f"/v1/approvals/{approval.id}/{verdict}", json=body)


def test_only_its_role_gives_an_approval(chat, api, tag):
    job, approval = chat.ask(call("pay_tiered", tag=tag, amount=600))
    staff, manager = api.key("sam", "staff"), api.key("kim", "manager")
    lower = chat.ask(call("pay_tiered", tag=tag, amount=100))[1]
    assert (approval.approver, lower.approver) == ("manager", "staff")
    listed = [each["id"] for each in api.send(manager, "GET", "/v1/approvals").json()]
    assert (approval.id in listed, lower.id in listed) == (True, False)
    refused = [(staff, approval), (api.key(tag, "customer"), approval), (manager, lower)]
    assert [decide(api, *each).status_code for each in refused] == [403, 403, 404]

    assert decide(api, manager, approval).status_code == 204
    result = job.wait(timeout=30)
    assert (told(result), result.calls[0].approved_by) == (["approved by kim"], "kim")
    seen_by_customer = api.send(api.key(tag, "customer"), "GET", f"/v1/jobs/{job.id}").json()
    assert seen_by_customer["calls"][0]["approved_by"] is None


def test_nobody_approves_their_own_request_but_the_owner(desk, api, tag):
    def request(roles):
        job = desk.submit(plan(call("pay_big", tag=tag, amount=100)), agent="clerk", user=tag, roles=roles)
        return job, job.wait(timeout=30).approvals[0]

    job, approval = request(["staff"])
    with pytest.raises(Forbidden, match="their own request"):
        desk.client.approve(approval.id, by=f" {tag.upper()}")
    assert decide(api, api.key(tag, "staff"), approval).status_code == 403
    assert job.result().approvals == [approval]

    job, approval = request(["*"])
    desk.client.approve(approval.id, by=tag)
    assert told(job.wait(timeout=30)) == ["paid 100"]


def test_an_edit_into_another_tier_goes_to_that_role(chat, api, tag):
    job, approval = chat.ask(call("pay_tiered", tag=tag, amount=400))
    sam, bo = api.key("sam", "staff"), api.key("bo", "staff")
    assert decide(api, sam, approval, arguments={"amount": 900}).status_code == 204
    (passed,) = job.wait(timeout=30).approvals
    assert (passed.approver, passed.summary, passed.arguments["amount"]) == ("manager", "Pay 900", 900)

    assert decide(api, sam, approval, arguments={"amount": 900}).status_code == 204
    chat.client.approve(approval.id, by="sam", arguments={"amount": 900})
    assert "by sam, with changes" in decide(api, bo, approval).json()["message"]
    assert (job.result().approvals, chat.desk.did(tag)) == ([passed], [])

    chat.client.approve(approval.id, by="kim", arguments={"amount": 9000})
    assert job.wait(timeout=30).approvals[0].arguments["amount"] == 900
    chat.client.approve(approval.id, by="kim")
    assert (job.wait(timeout=30).calls[0].approved_by, chat.desk.did(tag)) == ("kim", ["pay:900"])


@pytest.mark.parametrize("tool", ["pay_tiered", "pay_capped"])
@pytest.mark.parametrize(("amount", "why"), [("lots", "valid integer"), (3019, "too much")])
@pytest.mark.parametrize("talks_meanwhile", [False, True])
def test_an_edit_that_is_refused_puts_the_approval_back(chat, tag, tool, amount, why, talks_meanwhile):
    job, approval = chat.ask(call(tool, tag=tag, amount=400))
    if talks_meanwhile:
        chat.say("Hello")
    chat.client.approve(approval.id, by="sam", arguments={"amount": amount})
    (back,) = job.wait(timeout=30).approvals
    assert (back.id, back.arguments, why in back.refusal) == (approval.id, approval.arguments, True)
    assert back in chat.client.approvals()

    chat.client.approve(approval.id, by="sam", arguments={"amount": 301})
    assert (job.wait(timeout=30).status, chat.desk.did(tag)) == ("done", ["pay:301"])


def test_the_loser_of_a_race_is_told_who_decided_what(chat, tag):
    job, approval = chat.ask(call("pay_big", tag=tag, amount=100))
    for _ in range(2):
        chat.client.approve(approval.id, by="sam")
    for late in (chat.client.approve, chat.client.reject):
        with pytest.raises(Conflict, match="already approved by sam"):
            late(approval.id, by="kim")
    job.wait(timeout=30)
    assert chat.desk.did(tag) == ["pay:100"]


def test_a_refund_records_who_approved_it(own_desk):
    own_desk.start_worker()
    job, approval = Chat(own_desk, "ada", "front_desk").ask(
        call("request_refund", order_id="ORD-1001", reason="Torn")
    )
    own_desk.client.approve(approval.id, by="sam")
    job.wait(timeout=30)
    records = create_engine(f"sqlite:///{own_desk.folder}/home/records.sqlite")

    def approver():
        with records.connect() as connection:
            return connection.scalar(
                text("SELECT approved_by FROM deskhand_refunds WHERE order_id = 'ORD-1001'")
            )

    assert approver() == "sam"
    own_desk.client.forget("sam")
    assert approver().startswith("forgotten-")
    records.dispose()
