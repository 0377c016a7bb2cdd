"""Workers that are killed, frozen, stopped or poisoned. Real processes, real signals."""

import os
import signal
import subprocess

import pytest

from deskhand.testing.scripted import call, plan, told
from tests.support.needs import wait_for


def statuses(result):
    return [each.status for each in result.calls]


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_lost_workers_jobs_go_on_and_no_write_happens_twice(own_desk, fault):
    desk = own_desk
    victim = desk.start_worker()
    scripts = {
        "reading": [call("pay", tag="reading"), call("look", tag="reading", gated=True)],
        "thinking": [call("pay", tag="thinking"), {"hold": str(desk.folder / "gate-thinking")}],
        "keyed": [call("pay_once", tag="keyed", gated=True)],
        "unkeyed": [call("pay", tag="unkeyed", gated=True)],
        "slow_read": [call("crunch", tag="slow_read", gated=True)],
        "slow_write": [call("ship", tag="slow_write", gated=True)],
        "steps": [call("combine_once", tag="steps", steps=["pay:5", "pay:5", "gate", "pay:6"])],
        "cut_steps": [call("combine_once", tag="cut_steps", steps=["ship:true?"])],
    }
    jobs = {tag: desk.submit(plan(*turns), thread=tag, user=tag) for tag, turns in scripts.items()}
    behind = desk.submit("next", thread="keyed", user="keyed")
    wait_for(lambda: all(len(desk.did(tag)) == (2 if tag in ("reading", "steps") else 1) for tag in jobs))
    wait_for(lambda: len(desk.model.requests_for(jobs["thinking"].result().text)) == 2)
    desk.start_worker()

    victim.send_signal(fault)
    wait_for(lambda: "T" in state_of(victim) or victim.poll())
    for tag in jobs:
        desk.open_gate(tag)
    results = {tag: job.wait(timeout=60) for tag, job in jobs.items()}

    unknown = {"unkeyed", "slow_write", "cut_steps"}
    assert {tag for tag, result in results.items() if result.status == "handed_off"} == unknown
    assert {tag for tag, result in results.items() if result.status == "done"} == jobs.keys() - unknown
    assert all(set(statuses(results[tag])) == {"unknown"} for tag in unknown)
    assert "may or may not" in results["unkeyed"].calls[0].error
    assert results["steps"].calls[0].result == ["5", "5", "6"]
    assert behind.wait(timeout=30).answer == "You said: next"
    events = {tag: list(job.events()) for tag, job in jobs.items()}

    if fault == signal.SIGSTOP:
        victim.send_signal(signal.SIGCONT)
        wait_for(lambda: desk.log().count("Lost the lease") == len(jobs))
        wait_for(lambda: jobs["unkeyed"].result().calls[0].result == {"amount": "1"})
        assert {tag: list(job.events()) for tag, job in jobs.items()} == events
        assert all(job.result().answer == results[tag].answer for tag, job in jobs.items())

    assert {tag: [what for what in desk.did(tag) if what not in ("look", "crunch")] for tag in jobs} == {
        "reading": ["pay:1"],
        "thinking": ["pay:1"],
        "keyed": ["pay_once", "pay_once"],
        "unkeyed": ["pay:1"],
        "slow_read": [],
        "slow_write": ["ship"],
        "steps": ["pay:5", "pay:5", "pay:6"],
        "cut_steps": ["ship"],
    }
    assert len({key for _, key, _ in desk.effects("keyed")}) == 1
    assert all(desk.run("hi", thread=tag, user=tag).status == "done" for tag in jobs)


def state_of(process):
    return subprocess.run(
        ["ps", "-o", "stat=", "-p", str(process.pid)], capture_output=True, text=True
    ).stdout


@pytest.mark.slow
def test_tools_that_outlast_the_lease_run_once_and_starve_nothing(own_desk):
    desk = own_desk
    desk.start_worker()
    hogs = {name: desk.submit(plan(call(name, tag=name))) for name in ("spin", "block_loop")}
    hogs |= {name: desk.submit(plan(call(name, tag=name, gated=True))) for name in ("pay", "ship")}
    wait_for(lambda: all(desk.did(tag) for tag in hogs))
    assert told(desk.run(plan(call("pay_async", tag="other"), call("look", tag="other"))))[0] == "paid"

    desk.start_worker()
    first_end = desk.redis.db.zrange("dh:v2:leases", -1, -1, withscores=True)[0][1]
    wait_for(lambda: int(desk.redis.db.hget("dh:v2:counts", "swept")) > first_end + 2000)
    for tag in hogs:
        desk.open_gate(tag)
    assert [statuses(job.wait(timeout=30)) for job in hogs.values()] == [["ok"]] * 4
    assert [len(desk.did(tag)) for tag in hogs] == [1] * 4


def test_a_dead_workers_job_goes_ahead_of_a_backlog(own_desk):
    desk = own_desk
    victim = desk.start_worker()
    first = desk.submit(plan(call("look", tag="first", gated=True)))
    wait_for(lambda: desk.did("first"))
    victim.kill()
    victim.wait()
    desk.open_gate("first")
    backlog = [desk.submit(plan(call("look", tag=f"n{number // 2}", gated=True))) for number in range(20)]
    desk.start_worker("--concurrency", "2")
    wait_for(lambda: desk.redis.db.zcard("dh:v2:queued:jobs") == 19 and len(desk.did("n0")) == 2)

    desk.open_gate("n0")
    assert first.wait(timeout=30).status == "done"
    for number in range(10):
        desk.open_gate(f"n{number}")
    assert [job.wait(timeout=30).status for job in backlog] == ["done"] * 20


@pytest.mark.slow
def test_a_job_that_kills_its_workers_fails_alone(own_desk):
    desk = own_desk
    worker = desk.start_worker()
    neighbours = [desk.submit(plan(call("look", tag="near", gated=True))) for _ in range(5)]
    wait_for(lambda: len(desk.did("near")) == 5)
    poison = desk.submit(plan(call("die", tag="die")), thread="t", user="ada")

    def ended():
        nonlocal worker
        if worker.poll() is not None:
            if len(desk.did("die")) == 2:
                desk.open_gate("near")
            worker = desk.start_worker(wait=False)
        return poison.result().status == "failed"

    wait_for(ended, timeout=150)
    assert "workers kept dying" in poison.result().error
    assert desk.did("die") == ["die"] * 4
    (step,) = [each for each in poison.trace() if each.kind == "call"]
    assert (step.data["status"], step.data["fault"], step.ms) == ("error", "cut_off", None)
    assert "was started, and cut off" in poison.result().calls[0].error
    assert [job.wait(timeout=60).status for job in neighbours] == ["done"] * 5
    assert desk.run("hi", thread="t", user="ada").status == "done"


def test_sigterm_finishes_what_is_in_hand_and_takes_no_more(own_desk):
    desk = own_desk
    worker = desk.start_worker()
    job = desk.submit(plan(call("pay", tag="a", gated=True)))
    wait_for(lambda: desk.did("a"))
    worker.terminate()
    wait_for(lambda: "Warm shutdown" in desk.log())
    renewed = desk.redis.db.zrange("dh:v2:leases", 0, 0, withscores=True)[0][1]
    wait_for(lambda: desk.redis.db.zrange("dh:v2:leases", 0, 0, withscores=True)[0][1] > renewed + 1500)
    late = desk.submit("too late")

    desk.open_gate("a")
    assert worker.wait(timeout=30) == 0
    assert (statuses(job.result()), late.result().status) == (["ok"], "queued")
    assert desk.redis.db.zcard("dh:v2:workers") == 0
    desk.start_worker()
    assert late.wait(timeout=30).status == "done"


@pytest.mark.slow
def test_a_worker_with_too_many_hung_threads_restarts(own_desk):
    desk = own_desk
    worker = desk.start_worker()
    jobs = [desk.submit(plan(call("stubborn", tag="hung"))) for _ in range(33)]
    assert [statuses(job.wait(timeout=60)) for job in jobs] == [["unknown"]] * 33
    wait_for(lambda: desk.log().count("Deskhand is ready") == 2, timeout=60)
    assert desk.run("hi").status == "done"
    assert worker.poll() is None


@pytest.mark.slow
def test_a_deploy_that_removes_a_tool_or_an_agent_leaves_waiting_jobs_answerable(own_desk):
    desk = own_desk
    old = desk.start_worker("--queue", "jobs")
    approved = desk.submit(plan(call("pay_big", tag="t", amount=100)))
    slow = desk.submit(plan(call("ship", tag="t")))
    refund = desk.submit(
        plan(call("request_refund", order_id="ORD-1001", reason="x")), agent="front_desk", user="ada"
    )
    approvals = [job.wait(timeout=30).approvals[0] for job in (approved, refund)]
    wait_for(lambda: slow.result().status == "waiting")
    old.terminate()
    old.wait()

    for path in (desk.project / "tools" / "lab.py", desk.project / "agents" / "lab.md"):
        path.write_text(path.read_text().replace("pay_big", "pay_large").replace("ship", "dispatch"))
    (desk.project / "agents" / "front_desk.md").unlink()
    desk.start_worker()
    for approval in approvals:
        desk.client.approve(approval.id, by="sam")
    for job in (approved, slow):
        assert "There is no tool" in told(job.wait(timeout=30))[0]
    assert "No agent called 'front_desk'" in refund.wait(timeout=30).error
    assert (statuses(refund.result()), desk.did("t")) == (["error"], [])


@pytest.mark.slow
def test_processes_are_replaced_drain_together_and_end_with_their_parent(own_desk, tag):
    desk, db = own_desk, own_desk.redis.db

    def pids():
        return {int(name.rpartition(":")[2]) for name in db.zrange("dh:v2:workers", 0, -1)}

    parent = desk.start_worker("--processes", "2", wait=False)
    wait_for(lambda: len(pids()) == 2, timeout=90)
    assert desk.run("Anyone?").status == "done"
    first = pids()
    job = desk.submit(plan(call("pay", tag=tag, gated=True)))
    ((_, _, busy),) = wait_for(lambda: desk.effects(tag))
    (idle,) = first - {busy}
    os.kill(idle, signal.SIGKILL)
    wait_for(lambda: pids() - first, timeout=90)
    parent.terminate()
    desk.open_gate(tag)
    assert (job.wait(timeout=30).status, parent.wait(30)) == ("done", 143)
    db.delete("dh:v2:workers")

    parent = desk.start_worker("--processes", "2", wait=False)
    wait_for(lambda: len(pids()) == 2, timeout=90)
    assert desk.run("Anyone?").status == "done"
    children = ",".join(map(str, pids()))
    parent.kill()
    states = ["ps", "-o", "stat=", "-p", children]
    wait_for(
        lambda: all(
            each[0] == "Z" for each in subprocess.run(states, capture_output=True, text=True).stdout.split()
        )
    )


def test_processes_that_cannot_start_are_not_started_again(own_desk):
    (own_desk.project / "tools" / "broken.py").write_text("1 / 0")
    assert own_desk.start_worker("--processes", "2", wait=False).wait(60) == 1
    assert "tools/broken.py, line 1: ZeroDivisionError" in own_desk.log()
