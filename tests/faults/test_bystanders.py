"""Whatever a project's code hands over, its own job ends truthfully and no other is harmed."""

import pickle
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from deskhand.testing.scripted import call, plan, told
from tests.support.needs import wait_for

IN_TOOL = "result key error refusal hand_off exception state_key state progress file_name file inner".split()  # noqa: SIM905
IN_CHECK = ["summary", "check_refusal"]
ANY_TEXT = st.text(st.characters() | st.sampled_from(["\ud83d", "\udc00", "\x00"]))
LEAVES = (
    ANY_TEXT
    | st.none()
    | st.integers(-(2**80), 2**80)
    | st.floats()
    | st.binary()
    | st.decimals()
    | st.datetimes()
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(ANY_TEXT | st.integers(), inner),
    max_leaves=5,
)


def run(desk, *turns):
    return desk.run(plan(*turns), agent="risky")


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(ANY_TEXT | VALUES)
@example("Half an emoji: \ud83d")
@example({"\ud83d": [float("nan"), b"\xff", 2**70]})
@example("unprintable")
@example("unreadable")
@example("cycle")
@example("endless")
@pytest.mark.slow
def test_any_value_in_any_place(risky, value):
    jobs, healthy = {}, {}
    for place in IN_TOOL + IN_CHECK:
        tag, beside = uuid4().hex, uuid4().hex
        (risky.folder / f"value-{tag}").write_bytes(pickle.dumps(value))
        tool = "hand_over" if place in IN_TOOL else "check_over"
        jobs[tag] = place, risky.submit(plan(call(tool, tag=tag, place=place), "Done."), agent="risky")
        healthy[beside] = risky.submit(plan(call("pay", tag=beside), "Done."))

    assert [(job.wait(timeout=60).answer, risky.did(tag)) for tag, job in healthy.items()] == [
        ("Done.", ["pay:1"])
    ] * 14
    for tag, (place, job) in jobs.items():
        if approvals := job.wait(timeout=60).approvals:
            risky.client.approve(approvals[0].id, by="sam")
        result = job.wait(timeout=60)
        assert result.status in ("done", "handed_off"), (place, result.error)
        says_nothing_happened = place in ("refusal", "error", "inner")
        if risky.did(tag) and not says_nothing_happened:
            assert result.calls[0].status in ("ok", "unknown"), place
        assert len(risky.did(tag)) <= 1
    assert "Lost the lease" not in risky.log()


def test_rows_that_are_made_as_they_are_read(risky, tag):
    results = told(
        run(risky, [call("lazy_rows", tag=tag, how=each) for each in ("works", "raises", "hangs")])
    )
    assert results == [
        '{"page":{"rows":[1,2]}}',
        '{"error":"lazy_rows failed."}',
        '{"error":"lazy_rows did not finish within 0.5 s."}',
    ]
    risky.open_gate(tag)


def test_a_write_whose_result_cannot_be_read_is_not_paid_twice(risky, tag):
    pay = call("pay_unreadably", tag=tag)
    result = run(risky, pay, pay)
    assert (result.calls[0].status in ("ok", "unknown"), risky.did(tag)) == (True, ["paid"])


def test_a_large_result_holds_up_no_other_job(risky, tag):
    writes = [risky.submit(plan(call("pay", tag=tag, gated=True))) for _ in range(5)]
    large = risky.submit(plan(call("many_rows", tag=f"r{tag}", megabytes=15), "Done."), agent="risky")
    wait_for(lambda: risky.did(f"r{tag}"))
    assert (risky.run("Hello").status, large.result().status) == ("done", "running")
    assert large.wait(timeout=120).calls[0].result[-1]["note"].endswith("[EMAIL]")
    risky.open_gate(tag)
    assert {job.wait(timeout=60).calls[0].status for job in writes} == {"ok"}
