"""Jobs that wait: they hold no worker, they do not wait for ever, and they outlast retention."""

import pytest

from deskhand import NotFound
from deskhand.engine import keys
from deskhand.engine.scripts import source
from deskhand.testing.scripted import call, plan
from tests.support.needs import wait_for


def test_waiting_jobs_hold_no_slot(own_desk):
    desk, db = own_desk, own_desk.redis.db
    desk.start_worker("--concurrency", "4")
    slow = [desk.submit(plan(call("ship", tag="a", gated=True))) for _ in range(30)]
    asking = [desk.submit(plan(call("pay_big", tag="b", amount=20))) for _ in range(30)]
    wait_for(lambda: {job.result().status for job in slow + asking} == {"waiting", "needs_approval"})
    assert desk.run("anyone there?").status == "done"

    wait_for(lambda: len(desk.did("a")) == 2)
    assert db.zcard("dh:v2:queued:tools") == 28
    desk.open_gate("a")
    assert [job.wait(timeout=60).status for job in slow] == ["done"] * 30
    assert len(desk.did("a")) == 30


def test_a_slow_call_that_no_worker_has_taken_can_be_cancelled(own_desk):
    desk = own_desk
    desk.start_worker("--queue", "jobs")
    job = desk.submit(plan(call("ship", tag="a")))
    wait_for(lambda: job.result().status == "waiting")
    job.cancel()
    assert job.wait(timeout=30).status == "cancelled"

    desk.start_worker("--queue", "tools")
    assert desk.run(plan(call("ship", tag="b"))).status == "done"
    assert desk.did("a") == []


def test_withdrawing_a_slow_call_can_be_repeated_after_a_lost_reply(own_desk):
    desk, db = own_desk, own_desk.redis.db
    desk.start_worker("--queue", "jobs")
    job = desk.submit(plan(call("ship", tag="a")))
    wait_for(lambda: job.result().status == "waiting")
    db.hset("dh:v2:work:jobs:held", "token", "t")
    for _ in range(2):
        assert db.eval(source("take_back"), 0, "jobs:held", "t", job.id, f"tools:{job.id}-1", 0) == 1
    job.cancel()
    assert job.wait(timeout=30).status == "cancelled"


def test_an_approval_that_nobody_answers_becomes_a_hand_off(own_desk):
    desk = own_desk
    desk.start_worker(DESKHAND_APPROVAL_HOURS=str(2 / 3600))
    job = desk.submit(plan(call("pay_big", tag="a", amount=20)))
    *_, ended = job.events(timeout=30)
    assert ended.data == {"status": "handed_off"}
    assert "TKT-" in job.result().answer
    assert (desk.client.approvals(), desk.did("a")) == ([], [])


@pytest.mark.slow
def test_a_finished_thread_expires_whole_and_one_that_waits_never_does(own_desk):
    desk, db = own_desk, own_desk.redis.db
    desk.start_worker(DESKHAND_RETENTION_DAYS=str(4 / 86400))
    earlier = desk.run("an earlier turn", thread="waits", user="ada")
    waits = desk.submit(plan(call("pay_big", tag="a", amount=20)), thread="waits", user="ada")
    (approval,) = waits.wait(timeout=30).approvals
    unknown = desk.run(plan(call("break_down", tag="a")))

    busy = plan([call("crunch", tag="a"), call("remember", word="w"), call("send_mail", tag="a")])
    desk.run(busy, thread="ends", user="ada", key="one")
    ended = desk.run("yes", thread="ends", user="ada", key="two")
    cancelled = desk.submit(plan(call("pay_big", tag="b", amount=20)))
    cancelled.wait(timeout=30)
    cancelled.cancel()

    wait_for(lambda: not db.exists(keys.job(ended.job_id), keys.job(cancelled.id)))
    assert not db.keys(f"*{keys.thread_id('ada', 'ends')}*")
    wait_for(lambda: not {ended.job_id, cancelled.id} & {each.job_id for each in desk.client.jobs()})
    with pytest.raises(NotFound, match="retention"):
        cancelled.result()
    assert desk.client.job(earlier.job_id).result() == earlier

    desk.client.approve(approval.id, by="sam")
    assert waits.wait(timeout=30).status == "done"
    desk.client.settle(unknown.calls[0].id, by="sam", happened=True)
    fixed = {
        f"dh:v2:{name}" for name in ("secret", "counts", "graphs", "workers", "room", "stats", "profiles")
    }
    fixed |= {keys.IDENTITY, keys.VERSIONS, f"{keys.VERSIONS}:joined", f"{keys.VERSIONS}:seen"}
    fixed |= {key for key in db.scan_iter() if not key.startswith("dh:v2:") and key.count(":") == 1}
    wait_for(
        lambda: (
            {key for key in db.scan_iter() if "_kombu.binding" not in key and ":claim:" not in key} == fixed
        )
    )
    assert db.hget("dh:v2:counts", "open") == "0"
