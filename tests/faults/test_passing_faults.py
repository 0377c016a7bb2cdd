"""A tool's system is down for a while."""

import pytest

from deskhand.testing.scripted import call, plan, told
from tests.support.needs import wait_for


def start(desk, tool, tag, **options):
    return desk.submit(plan(call(tool, tag=tag)), agent="risky", **options)


@pytest.mark.parametrize("tool", ["busy_pay", "busy_pay_slowly"])
def test_a_call_waits_and_says_why_while_the_conversation_goes_on(risky, tag, tool):
    job = start(risky, tool, tag, user=tag, thread="t")
    wait_for(lambda: len(risky.did(tag)) >= 2)
    assert len({key for _, key, _ in risky.effects(tag)}) == 1
    assert risky.run("Hello", user=tag, thread="t").status == "done"
    risky.open_gate(tag)
    assert (told(job.wait(timeout=30)), risky.did(tag).count("paid")) == (["paid"], 1)
    assert {each.data["name"] for each in job.events() if each.type == "delayed"} == {tool}


def test_a_cancel_ends_the_wait_and_nothing_is_unknown(risky, tag):
    job = start(risky, "busy_pay", tag)
    wait_for(lambda: job.result().status == "waiting")
    job.cancel()
    result = job.wait(timeout=30)
    assert (result.status, result.calls[0].status) == ("cancelled", "rejected")


def test_a_composite_waits_only_if_it_is_safe_to_run_again(risky, tag):
    assert start(risky, "busy_inside", f"u{tag}").wait(timeout=30).calls[0].status == "unknown"
    job = start(risky, "busy_inside_once", tag)
    wait_for(lambda: risky.did(tag).count("down") >= 2)
    risky.open_gate(tag)
    assert told(job.wait(timeout=30)) == ["paid"]
    assert [each for each in risky.did(tag) if each != "down"] == ["pay:1", "paid"]


def test_when_the_time_is_up_a_call_fails_and_an_approved_one_goes_back_to_staff(own_risky):
    desk = own_risky
    desk.start_worker(DESKHAND_OUTAGE_SECONDS="1")
    plain, approved = start(desk, "busy_pay", "a"), start(desk, "busy_pay_approved", "b")
    (approval,) = approved.wait(timeout=30).approvals
    desk.client.approve(approval.id, by="sam")
    assert told(plain.wait(timeout=30)) == [
        '{"error":"busy_pay is unavailable just now. The bank is closed."}'
    ]
    assert "The bank is closed." in approved.wait(timeout=30).approvals[0].refusal

    desk.open_gate("b")
    desk.client.approve(approval.id, by="sam")
    assert (told(approved.wait(timeout=30)), desk.client.unsettled()) == (["paid"], [])


def test_a_check_that_breaks_after_the_grant_does_not_spend_it(risky, tag):
    job = start(risky, "busy_check", tag)
    (approval,) = job.wait(timeout=30).approvals
    risky.open_gate(f"broken-{tag}")
    risky.client.approve(approval.id, by="sam")
    assert "the check before it failed" in job.wait(timeout=30).approvals[0].refusal
    (risky.folder / f"gate-broken-{tag}").unlink()
    risky.client.approve(approval.id, by="sam")
    assert (job.wait(timeout=30).status, risky.did(tag)) == ("done", ["paid"])


@pytest.mark.parametrize(("fault", "tries", "ticket"), [("OSError", 1, None), ("TryLater", 2, "HELP-7")])
@pytest.mark.slow
def test_ones_own_open_ticket_is_run_again_only_if_it_says_that_nothing_happened(
    own_risky, fault, tries, ticket
):
    desk, desk_py = own_risky, own_risky.project / "graphs" / "desk.py"
    own = f"""
from deskhand import TryLater
from tools.lab import mark, marks

def open_hand_off(summary: str) -> str:
    mark("ticket", "try")
    if marks("ticket") == 1:
        raise {fault}("down")
    return "HELP-7"
"""
    desk_py.write_text(desk_py.read_text().replace("from deskhand.records.tickets import open_hand_off", own))
    desk.start_worker()
    result = desk.run(plan(call("give_up", summary="Lost")))
    assert (result.status, result.answer) == (
        "handed_off",
        "I have passed this to a person, who will follow up.",
    )
    wait_for(lambda: desk.redis.db.hget("dh:v2:counts", "open") == "0")
    assert (len(desk.did("ticket")), desk.client.hand_offs()[0].ticket) == (tries, ticket)


def test_the_approval_function_is_asked_again_after_the_wait(risky, tag):
    jobs = []
    for amount in (1, 2):
        jobs.append(
            risky.submit(
                plan(call("busy_first_free", tag=tag, amount=amount)), agent="risky", user=tag, thread="t"
            )
        )
        wait_for(lambda: jobs[-1].result().status == "waiting")
    risky.open_gate(tag)
    assert sorted(job.wait(timeout=30).status for job in jobs) == ["done", "needs_approval"]
    assert risky.did(tag).count("paid") == 1


def test_an_approval_outlasts_the_time_for_which_its_tool_is_closed(risky, tag):
    jobs = [start(risky, "break_once_approved", each, user=tag) for each in (f"broken-{tag}", tag)]
    broken, sound = (job.wait(timeout=30).approvals[0] for job in jobs)
    risky.client.approve(broken.id, by="sam")
    assert jobs[0].wait(timeout=30).calls[0].status == "unknown"
    risky.client.approve(sound.id, by="sam")
    assert "is closed" in jobs[1].wait(timeout=30).approvals[0].refusal

    risky.client.settle(broken.id, by="sam", happened=False)
    risky.client.approve(sound.id, by="sam")
    assert (jobs[1].wait(timeout=30).status, risky.did(tag)) == ("done", ["paid"])


def test_a_call_whose_check_is_cut_short_by_a_cancel_was_not_run(risky, tag):
    job = start(risky, "slow_check", tag)
    wait_for(lambda: risky.did(tag))
    job.cancel()
    (cut_short,) = job.wait(timeout=30).calls
    risky.open_gate(tag)
    assert (cut_short.status, cut_short.error) == ("rejected", "Not run: the job was stopped.")


def test_an_approved_read_waits_beside_one_that_is_undecided(risky, tag):
    reads = [call("busy_read_approved", tag=each) for each in (tag, f"b{tag}")]
    job = risky.submit(plan(reads), agent="risky")
    first, second = job.wait(timeout=30).approvals
    risky.client.approve(first.id, by="sam")
    wait_for(lambda: risky.did(tag).count("down") >= 2)
    risky.open_gate(tag)
    risky.client.reject(second.id, by="sam", reason="No.")
    assert [each.status for each in job.wait(timeout=30).calls] == ["ok", "rejected"]
