import pytest

from deskhand import Conflict, NotFound
from deskhand.testing.scripted import call, plan
from tests.support.needs import wait_for


@pytest.fixture
def place(tag):
    return {"thread": "t", "user": tag}


def said(desk, place):
    return [(each.role, each.text) for each in desk.client.messages(**place)]


def test_the_agent_is_silent_and_afterwards_knows_what_was_said(desk, place, tag):
    desk.run("Hello", **place)
    desk.client.take_over(**place, by="sam")
    desk.client.reply(**place, text="Sam here.", by="sam")
    held = desk.run(f"Call me on +44 20 7946 0958 {tag}", **place)
    assert (held.status, held.answer, held.usage.calls) == ("handed_off", None, 0)
    desk.client.release(**place, by="sam")
    for text in (f"Thanks {tag}", f"Bye {tag}"):
        desk.run(text, **place)

    (request,) = desk.model.requests_for(f"Bye {tag}")
    heard = [(each["role"], each["content"]) for each in request["messages"][3:]]
    assert [role for role, _ in heard] == ["assistant", "user", "user", "assistant", "user"]
    assert heard[0][1] == "[Written by a member of staff] Sam here."
    assert heard[1][1].startswith("Call me on [PHONE_")
    assert said(desk, place)[2:4] == [("staff", "Sam here."), ("user", f"Call me on +44 20 7946 0958 {tag}")]


def test_an_answer_that_is_being_written_is_never_given(desk, place, tag):
    gate = desk.folder / f"gate-{tag}"
    text = plan({"hold": str(gate)})
    job = desk.submit(text, **place)
    wait_for(lambda: desk.model.requests_for(text))
    desk.client.take_over(**place, by="sam")
    gate.touch()
    assert job.wait(timeout=30).answer is None
    assert [each.type for each in job.events()] == ["ended"]
    desk.client.release(**place, by="sam")
    desk.run(f"Well? {tag}", **place)
    heard = str(desk.model.requests_for(f"Well? {tag}")[0]["messages"][2:])
    assert "never saw my last answer" in heard or "Released." not in heard


def test_no_write_starts_once_a_person_has_taken_over(desk, place, tag):
    job = desk.submit(plan([call("pay", tag=tag, gated=True), call("pay_async", tag=tag)]), **place)
    wait_for(lambda: desk.did(tag))
    desk.client.take_over(**place, by="sam")
    desk.open_gate(tag)
    assert [each.status for each in job.wait(timeout=30).calls] == ["ok", "rejected"]
    assert desk.did(tag) == ["pay:1"]


def test_a_job_that_outlasts_the_hold_is_answered(desk, place, tag):
    job = desk.submit(plan(call("look", tag=tag, gated=True), "Here."), **place)
    wait_for(lambda: desk.did(tag))
    desk.client.take_over(**place, by="sam")
    for _ in range(2):  # Long enough for its worker's heartbeat to bring the news.
        beats = desk.redis.db.zrange("dh:v2:leases", 0, -1, withscores=True)
        wait_for(lambda beats=beats: desk.redis.db.zrange("dh:v2:leases", 0, -1, withscores=True) != beats)
    desk.client.release(**place, by="sam")
    desk.open_gate(tag)
    assert job.wait(timeout=30).answer == "Here."


def test_an_approval_still_stands_and_only_its_outcome_is_told(desk, place, tag):
    job = desk.submit(plan(call("pay_big", tag=tag, amount=100)), **place)
    (approval,) = job.wait(timeout=30).approvals
    desk.client.take_over(**place, by="sam")
    desk.run("Hurry", **place)
    assert job.result().approvals[0].notes == ["Hurry"]
    desk.client.approve(approval.id, by="sam")
    result = job.wait(timeout=30)
    assert (result.status, result.calls[0].status) == ("handed_off", "ok")
    assert result.answer.startswith("This has been done: pay big")


def test_a_yes_to_the_person_confirms_nothing(desk, place, tag):
    job = desk.submit(plan(call("send_mail", tag=tag)), **place)
    assert job.wait(timeout=30).status == "needs_approval"
    desk.client.take_over(**place, by="sam")
    assert desk.run("yes", **place).job_id != job.id
    assert [each.status for each in job.wait(timeout=30).calls] == ["rejected"]
    assert desk.did(tag) == []


def test_one_person_holds_a_thread(desk, place):
    with pytest.raises(NotFound, match="has no thread 't'"):
        desk.client.take_over(**place, by="sam")
    desk.run("Hello", **place)
    with pytest.raises(Conflict, match="take it over first"):
        desk.client.reply(**place, text="Hi", by="sam")
    for _ in range(2):
        desk.client.take_over(**place, by="sam")
    with pytest.raises(Conflict, match="sam holds"):
        desk.client.take_over(**place, by="kim")
    with pytest.raises(Conflict, match="sam holds"):
        desk.client.reply(**place, text="Hi", by="kim")
    assert desk.client.thread(**place).holder == "sam"


def test_a_reply_reaches_whoever_follows_the_thread(desk, place):
    last = list(desk.submit("Hello", **place).events())[-1]
    desk.client.take_over(**place, by="sam")
    desk.client.reply(**place, text="Hi", by="sam")
    events = desk.client.events(**place, after=last.id)
    assert [next(events).data for _ in range(2)] == [{"held": True}, {"text": "Hi", "role": "staff"}]


def test_an_answer_that_waited_comes_after_what_was_said_meanwhile(desk, place, tag):
    job = desk.submit(plan(call("pay_big", tag=tag, amount=100), "Paid."), **place)
    (approval,) = job.wait(timeout=30).approvals
    notice = desk.run("Any news?", **place).answer
    desk.client.approve(approval.id, by="sam")
    job.wait(timeout=30)
    assert [text for _, text in said(desk, place)[1:]] == ["Any news?", notice, "Paid."]
