"""A cancel, at every stage, leaves a true status and a thread that a strict provider accepts."""

import pytest

from deskhand import Conflict
from deskhand.testing.scripted import call, plan
from tests.support.needs import wait_for


@pytest.fixture
def submit(desk, tag):
    yield lambda *turns: desk.submit(plan(*turns), thread=tag, user=tag)
    desk.open_gate(tag)
    assert desk.run("hello", thread=tag, user=tag).answer == "You said: hello"
    for each in desk.model.requests_for("hello")[-1]["messages"]:
        assert "outcome was not recorded" not in str(each["content"])


def outcome(job):
    result = job.wait(timeout=30)
    return result.status, [each.status for each in result.calls]


def test_while_queued(desk, tag, submit):
    ahead, job = submit(call("look", tag=tag, gated=True)), submit(call("pay", tag=tag))
    assert job.cancel()
    assert outcome(job) == ("cancelled", [])
    desk.open_gate(tag)
    assert outcome(ahead) == ("done", ["ok"])
    assert desk.did(tag) == ["look"]


def test_in_the_model(desk, tag, submit):
    job = submit({"hold": str(desk.folder / f"gate-{tag}")})
    wait_for(lambda: desk.model.requests_for(job.result().text))
    job.cancel()
    assert outcome(job) == ("cancelled", [])
    assert [each.role for each in desk.client.messages(tag, user=tag)] == ["user"]


def test_in_a_read_that_hangs(desk, tag, submit):
    job = submit([call("look", tag=tag, gated=True), call("pay", tag=tag)])
    wait_for(lambda: desk.did(tag))
    job.cancel()
    assert outcome(job) == ("cancelled", ["rejected", "rejected"])
    assert desk.did(tag) == ["look"]


@pytest.mark.parametrize("write", ["pay", "ship"])
def test_a_write_under_way_finishes_and_the_next_does_not_start(desk, tag, submit, write):
    job = submit([call(write, tag=tag, gated=True), call("pay_once", tag=tag)])
    wait_for(lambda: desk.did(tag))
    job.cancel()
    with pytest.raises(TimeoutError):
        job.wait(timeout=1.5)
    desk.open_gate(tag)
    assert outcome(job) == ("cancelled", ["ok", "rejected"])
    assert len(desk.did(tag)) == 1


def test_just_before_a_write_that_the_worker_is_about_to_start(desk, tag, submit):
    job = submit([call("look", tag=tag, gated=True), call("pay", tag=tag)])
    wait_for(lambda: desk.did(tag))
    job.cancel()
    desk.open_gate(tag)
    status, (_, write) = outcome(job)
    assert (status, write, desk.did(tag)) == ("cancelled", "rejected", ["look"])


def test_while_waiting_on_a_slow_read_whose_result_then_comes(desk, tag, submit):
    job = submit(call("crunch", tag=tag, gated=True))
    wait_for(lambda: desk.did(tag))
    job.cancel()
    assert outcome(job) == ("cancelled", ["rejected"])
    assert job.result().files == []


def test_while_awaiting_approval(desk, tag, submit):
    job = submit(call("pay_big", tag=tag, amount=100))
    (approval,) = job.wait(timeout=30).approvals
    job.cancel()
    with pytest.raises(Conflict, match="withdrawn"):
        desk.client.approve(approval.id, by="sam")
    assert outcome(job) == ("cancelled", ["withdrawn"])
    assert desk.did(tag) == []


def test_after_the_end_changes_nothing(submit):
    job = submit("Hi.")
    job.wait(timeout=30)
    assert not job.cancel()
    assert outcome(job) == ("done", [])
