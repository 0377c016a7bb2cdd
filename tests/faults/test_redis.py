"""A Redis that restarts, goes silent, loses tasks or fills up."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from deskhand import Busy, Client
from deskhand.testing.scripted import call, plan, told
from tests.support.needs import wait_for
from tests.support.proxy import Proxy


def test_workers_and_clients_ride_out_three_restarts(own_desk):
    desk = own_desk
    desk.start_worker()
    with ThreadPoolExecutor(32) as pool:
        waits = []
        for tag in ("a", "b", "c"):
            jobs = [
                desk.submit(plan(call("pay", tag=tag, gated=True), call("ship", tag=tag))) for _ in range(8)
            ]
            waits += [pool.submit(job.wait, 120) for job in jobs]
            wait_for(lambda tag=tag: len(desk.did(tag)) == 8, timeout=60)
            desk.redis.kill()
            desk.open_gate(tag)
            during = pool.submit(desk.run, "sent while it was down")
            desk.redis.start()
            assert during.result().status == "done"
        assert [told(wait.result()) for wait in waits] == [['{"amount":"1"}', "shipped"]] * 24
    assert [sorted(desk.did(tag)) for tag in "abc"] == [["pay:1"] * 8 + ["ship"] * 8] * 3


@pytest.mark.slow
def test_an_outage_longer_than_a_lease_costs_no_live_worker_its_jobs(own_desk):
    desk = own_desk
    desk.start_worker(wait=False)
    desk.wait_for_worker(desk.start_worker())
    jobs = [desk.submit(plan(call("pay", tag="a", gated=True))) for _ in range(8)]
    wait_for(lambda: len(desk.did("a")) == 8 and desk.redis.db.zcard("dh:v2:workers") == 2)
    desk.redis.kill()
    wait_for(lambda: desk.log().count("The heartbeat failed") >= 14)
    desk.redis.start()
    wait_for(
        lambda: (
            int(desk.redis.db.hget("dh:v2:counts", "swept"))
            > int(desk.redis.db.hget("dh:v2:counts", "back")) + 6000
        )
    )
    desk.open_gate("a")
    assert [job.wait(timeout=60).status for job in jobs] == ["done"] * 8


@pytest.mark.parametrize("replies_only", [False, True], ids=["both ways", "replies lost"])
@pytest.mark.slow
def test_half_open_connections_lose_and_double_nothing(own_desk, replies_only):
    desk = own_desk
    with closing(Proxy(desk.redis.port)) as proxy, Client(f"redis://127.0.0.1:{proxy.port}") as client:
        desk.start_worker(DESKHAND_REDIS_URL=f"redis://127.0.0.1:{proxy.port}")
        first = client.submit(plan(call("pay", tag="a", gated=True)), agent="lab")
        wait_for(lambda: desk.did("a"))
        proxy.go_silent(replies_only)
        desk.open_gate("a")
        second = client.submit(plan(call("pay", tag="b")), agent="lab")

        assert [job.wait(timeout=90).status for job in (first, second)] == ["done", "done"]
        assert desk.did("a") == desk.did("b") == ["pay:1"]
        assert [each.type for each in first.events()] == ["call", "call", "token", "message", "ended"]
        assert len(client.jobs()) == 2


def test_lost_and_doubled_wake_ups_are_harmless(own_desk):
    desk, db = own_desk, own_desk.redis.db
    lost = desk.submit(plan(call("pay", tag="lost")))
    db.delete("dh:v2:celery:jobs")
    doubled = desk.submit(plan(call("pay", tag="doubled")))
    task = db.lindex("dh:v2:celery:jobs", 0)
    db.lpush("dh:v2:celery:jobs", *(task.replace("jobs-2", f"copy-{number}") for number in range(5)))
    desk.start_worker()
    assert [job.wait(timeout=30).status for job in (lost, doubled)] == ["done", "done"]
    assert desk.did("lost") == desk.did("doubled") == ["pay:1"]


def test_a_full_redis_refuses_new_jobs_and_finishes_those_it_accepted(own_desk):
    desk, db = own_desk, own_desk.redis.db
    desk.start_worker()
    job = desk.submit(
        plan(call("pay", tag="a", gated=True), call("ship", tag="a"), call("pay_big", tag="a", amount=20))
    )
    wait_for(lambda: desk.did("a"))
    for share in (1.05, 0.5):
        db.config_set("maxmemory", int(db.info("memory")["used_memory"] * share))
        with pytest.raises(Busy, match="full"):
            desk.submit("one more")

    desk.open_gate("a")
    desk.client.approve(job.wait(timeout=30).approvals[0].id, by="sam")
    assert (job.wait(timeout=30).status, desk.did("a")) == ("done", ["pay:1", "ship", "pay:20"])
    assert len(desk.client.jobs()) == 1


def test_a_queue_past_its_limit_refuses_new_jobs_until_it_drains(own_desk):
    desk = own_desk
    desk.start_worker(DESKHAND_MAX_QUEUE="3")
    jobs = [desk.submit(plan(call("look", tag="a", gated=True))) for _ in range(3)]
    with pytest.raises(Busy, match="3 jobs are already open"):
        desk.submit("one more")
    desk.open_gate("a")
    assert [job.wait(timeout=30).status for job in jobs] == ["done"] * 3
    assert desk.run("one more").status == "done"
