"""Tools that a graph's own nodes call."""

import pytest

from tests.support.graphs import run, start
from tests.support.needs import wait_for

EVERY_KIND = ["doer", "async_doer", "functional", "nested", "nested_unsaved", "nested_lazy"]


def statuses(result):
    return [each.status for each in result.calls]


@pytest.mark.parametrize("graph", EVERY_KIND)
def test_an_approval_pauses_the_job_and_earlier_calls_are_not_made_again(graphs, tag, graph):
    job = start(graphs, graph, tag, "find_person", "pay:2", "pay:2", "refuse:raise~", "pay_big:50", "look")
    (approval,) = job.wait(timeout=30).approvals
    assert approval in graphs.client.approvals()
    graphs.client.approve(approval.id, by="sam", arguments={"amount": 40})
    result = job.wait(timeout=30)

    assert statuses(result) == ["ok", "ok", "ok", "error", "ok", "ok"]
    assert [each for each in graphs.did(tag) if each != "after"] == ["pay:2", "pay:2", "pay:40", "look"]
    person, *paid, refused, big, _ = result.output["log"]
    assert ("+1 415-555-2671" in person, "password_hash" in person) == (True, True)
    assert (paid, refused, big) == (["Receipt(amount=Decimal('2'))"] * 2, "None", "'paid 40'")
    assert result.calls[0].result["phone"] == "[PHONE]"
    assert "415-555" not in str(graphs.redis.db.hget(f"dh:v2:job:{job.id}", f"call:{result.calls[0].id}"))


@pytest.mark.parametrize("graph", EVERY_KIND)
def test_a_pause_stands_even_if_the_node_catches_it(graphs, tag, graph):
    job = start(graphs, graph, tag, "pay_big:50~", "pay:1~")
    result = job.wait(timeout=30)
    assert (result.status, result.output, graphs.did(tag)) == ("needs_approval", None, [])
    graphs.client.reject(result.approvals[0].id, by="sam", reason="No.")
    result = job.wait(timeout=30)
    assert (result.status, statuses(result), graphs.did(tag)[0]) == ("done", ["rejected", "ok"], "pay:1")
    assert "Error in" not in graphs.log()


@pytest.mark.parametrize("graph", [*EVERY_KIND, "retrying"])
def test_an_unknown_outcome_fails_the_job_even_if_the_node_catches_it(graphs, tag, graph):
    result = run(graphs, graph, tag, "break_down~", "pay~")
    assert (result.status, statuses(result), graphs.did(tag)) == ("failed", ["unknown"], ["broke"])
    assert result.error.endswith(f"settle call {result.calls[0].id}.")
    assert result.calls[0] in graphs.client.unsettled()
    assert "is closed to this user" in run(graphs, graph, tag, "break_down", user=result.user).error


@pytest.mark.parametrize(("happened", "effects"), [(True, 1), (False, 2)])
def test_a_job_that_takes_up_an_unknown_write_goes_by_how_it_was_settled(graphs, tag, happened, effects):
    place = {"user": tag, "thread": "t"}
    (unknown,) = run(graphs, "doer", tag, "break_down", **place).calls
    assert unknown.id in graphs.client.submit(graph="doer", **place).wait(timeout=30).error
    graphs.client.settle(unknown.id, by="sam", happened=happened)
    result = graphs.client.submit(graph="doer", **place).wait(timeout=30)
    assert (result.status, len(graphs.did(tag))) == ("done" if happened else "failed", effects)


@pytest.mark.parametrize(("graph", "steps"), [("retrying", ["raise_once"]), ("nested_retrying", [])])
def test_a_retry_repeats_no_write(graphs, tag, graph, steps):
    result = run(graphs, graph, tag, "pay:1", "pay:1", "look", *steps)
    assert (result.status, graphs.did(tag)) == ("done", ["pay:1", "pay:1", "look"])


def test_a_retry_tries_a_failed_read_again(graphs, tag):
    result = run(graphs, "retrying", tag, "pay", "flaky_look:4")
    assert (statuses(result), graphs.did(tag)) == (["ok", "error", "ok"], ["pay:1", *["try"] * 4])


@pytest.mark.parametrize(("graph", "steps"), [("retrying", ["raise_once"]), ("nested_retrying", [])])
def test_a_write_with_other_arguments_than_before_is_not_run_and_is_unknown(graphs, tag, graph, steps):
    result = run(graphs, graph, tag, "pay_by_count", *steps)
    assert (result.status, statuses(result), graphs.did(tag)) == ("failed", ["ok", "unknown"], ["pay:1"])


def test_roles_and_types_are_checked(graphs, tag):
    assert "needs one of these roles" in run(graphs, "doer", tag, "secret").error
    assert run(graphs, "doer", tag, "secret", roles=["staff"]).output["log"] == ["'classified'"]
    assert "Bad arguments for pay" in run(graphs, "doer", tag, "pay:lots").error


@pytest.mark.parametrize("tool", ["crunch", "local_slow"])
def test_a_slow_tool_goes_to_its_queue(graphs, tag, tool):
    job = start(graphs, "doer", tag, "pay", tool)
    result = job.wait(timeout=30)
    assert (statuses(result), graphs.did(tag)) == (["ok", "ok"], ["pay:1", tool])
    nodes = [each for each in job.trace() if each.kind == "node"]
    assert [each.data["status"] for each in nodes] == ["paused", "ok"]
    assert nodes[0].steps[1].data["slow"]


@pytest.mark.parametrize("write", ["pay_gated", "ship_gated"])
@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_job_ends_only_when_its_write_under_way_has(graphs, tag, write, ending):
    failing = ["raise_when_paying"] if ending == "failed" else []
    job = start(graphs, "parallel", tag, f"{write}+pay:2", *failing)
    wait_for(lambda: graphs.did(tag))
    if ending == "cancelled":
        job.cancel()
    with pytest.raises(TimeoutError):
        job.wait(timeout=1.5)
    graphs.open_gate(tag)
    result = job.wait(timeout=30)
    assert (result.status, statuses(result), len(graphs.did(tag))) == (ending, ["ok"], 1)


def test_a_cancel_withdraws_the_approval(graphs, tag):
    job = start(graphs, "doer", tag, "pay_big:50")
    (approval,) = job.wait(timeout=30).approvals
    job.cancel()
    result = job.wait(timeout=30)
    assert (result.status, statuses(result), graphs.did(tag)) == ("cancelled", ["withdrawn"], [])
    assert approval not in graphs.client.approvals()


def test_parallel_branches_wait_for_their_approvals_together(graphs, tag):
    job = start(graphs, "parallel", tag, "pay_big:50", "pay_big:50", "pay")
    first, second = job.wait(timeout=30).approvals
    graphs.client.approve(second.id, by="sam")
    assert job.wait(timeout=30).approvals == [first]
    graphs.client.approve(first.id, by="sam")
    assert (job.wait(timeout=30).status, graphs.did(tag)) == ("done", ["pay:1", "pay:50", "pay:50"])


def test_a_hand_off_that_nothing_catches_puts_the_thread_before_staff(graphs, tag):
    assert run(graphs, "doer", tag, "give_up:Stuck", user=tag, thread="t").status == "handed_off"
    thread = graphs.client.thread("t", user=tag)
    assert (thread.summary, thread.graph, thread in graphs.client.hand_offs()) == ("Stuck", "doer", True)


def test_a_job_that_takes_up_a_step_does_not_retry_a_write_that_a_later_one_has_replaced(graphs, tag):
    place = {"user": tag, "thread": "t"}
    assert run(graphs, "doer", tag, "card_or_cash", "raise_until_open", **place).status == "failed"
    graphs.open_gate(tag)
    result = graphs.client.submit(graph="doer", **place).wait(timeout=30)
    assert (result.status, graphs.did(tag)) == ("done", ["pay:1"])


def test_the_same_write_in_two_branches_is_made_once_and_the_job_ends(graphs, tag):
    job = start(graphs, "twins", tag, "first", "second")
    (approval,) = job.wait(timeout=30).approvals
    graphs.open_gate(tag)
    graphs.client.approve(approval.id, by="sam")
    result = job.wait(timeout=30)
    assert (result.status, statuses(result), graphs.did(tag)) == ("done", ["ok", "rejected"], ["pay:50"])
