"""The one path that every call takes."""

import json

import pytest

from deskhand import Conflict, NotFound
from deskhand.testing.scripted import call, plan, told
from tests.support.needs import wait_for


def statuses(result):
    return [(each.name, each.status) for each in result.calls]


@pytest.mark.parametrize(
    ("bad", "advice"),
    [
        (lambda tag: call("pay", tag=tag, amount="lots"), "amount: Input should be a valid decimal"),
        (lambda tag: call("pay", tag=tag, colour="red"), "colour: Extra inputs are not permitted"),
        (lambda tag: call("pay"), "tag: Field required"),
        (lambda tag: call("pey", tag=tag), "There is no tool 'pey'"),
        (lambda tag: call("secret", tag=tag), "needs one of these roles"),
        (lambda tag: {"name": "pay", "arguments": f'{{"tag":"{tag}","amount":12'}, "cut off"),
    ],
)
def test_a_bad_call_does_not_run_and_the_model_learns_why(desk, tag, bad, advice):
    result = desk.run(plan(bad(tag)))
    assert advice in json.loads(told(result)[0])["error"]
    assert [each.status for each in result.calls] == ["error"]
    assert desk.did(tag) == []


def test_a_tool_may_refuse_by_raising_or_by_returning_an_error(desk):
    result = desk.run(
        plan(call("refuse", how="raise"), call("refuse", how="now"), call("remember", word="a"))
    )
    assert told(result) == ['{"error":"Not today."}', '{"error":"Not now."}', '{"words":["a"]}']


def test_state_is_kept_with_its_thread(desk, tag):
    desk.run(plan(call("remember", word="一")), thread=tag, user="ada")
    assert desk.run(plan(call("remember", word="b")), thread=tag, user="ada").calls[0].result == {
        "words": ["一", "b"]
    }
    assert desk.run(plan(call("remember", word="c")), user="ada").calls[0].result == {"words": ["c"]}


@pytest.mark.parametrize(("failures", "said"), [(2, "seen"), (3, '{"error":"flaky_look failed."}')])
def test_a_read_is_retried_twice_and_its_exception_goes_only_to_the_log(desk, tag, failures, said):
    assert told(desk.run(plan(call("flaky_look", tag=tag, failures=failures)))) == [said]
    assert desk.did(tag) == ["try"] * 3
    assert "OSError: password=hunter2" in desk.log()


def test_an_idempotent_write_is_retried_under_one_key(desk, tag):
    result = desk.run(plan(call("pay_once", tag=tag, failures=2)))
    assert [key for _, key, _ in desk.effects(tag)] == [result.calls[0].id] * 3
    assert told(result) == ["paid"]


def test_an_async_tool_is_cancelled_at_its_deadline(desk, tag):
    assert "did not finish within 1 s" in told(desk.run(plan(call("look_async", tag=tag, gated=True))))[0]
    wait_for(lambda: desk.did(tag) == ["cancelled"])


def test_reads_run_side_by_side_and_a_write_after_them(desk, tag):
    job = desk.submit(
        plan([call("look", tag=tag, gated=True), call("look", tag=tag, gated=True), call("pay", tag=tag)])
    )
    wait_for(lambda: desk.did(tag) == ["look", "look"])
    desk.open_gate(tag)
    assert statuses(job.wait(timeout=30)) == [("look", "ok"), ("look", "ok"), ("pay", "ok")]
    assert desk.did(tag) == ["look", "look", "pay:1"]


def test_a_repeated_write_is_not_run_again(desk, tag):
    same = call("pay", tag=tag)
    result = desk.run(plan([same, same], call("pay", tag=tag, amount="1.00"), call("pay", tag=tag, amount=2)))
    assert desk.did(tag) == ["pay:1", "pay:2"]
    assert [each.status for each in result.calls] == ["ok", "rejected", "rejected", "ok"]
    assert 'already done, with the result {"amount":"1"}' in json.loads(told(result)[1])["error"]


def test_a_write_that_raises_is_unknown_and_closes_its_tool_until_settled(desk, tag):
    result = desk.run(plan([call("break_down", tag=tag), call("pay", tag=tag)]), user=tag)
    assert (result.status, statuses(result)) == (
        "handed_off",
        [("break_down", "unknown"), ("pay", "rejected")],
    )
    assert "TKT-" in result.answer
    assert "hunter2" not in repr(result)
    assert result.calls[0] in desk.client.unsettled()

    assert "closed to this user" in told(desk.run(plan(call("break_down", tag=tag)), user=tag))[0]
    assert desk.did(tag) == ["broke"]

    desk.client.settle(result.calls[0].id, by="sam", happened=False)
    desk.client.settle(result.calls[0].id, by="sam", happened=False)
    with pytest.raises(Conflict, match="sam has already settled"):
        desk.client.settle(result.calls[0].id, by="kim", happened=True)
    with pytest.raises(NotFound):
        desk.client.settle(result.calls[1].id, by="sam", happened=True)
    assert desk.client.job(result.job_id).result().calls[0].status == "error"
    desk.run(plan(call("break_down", tag=tag)), user=tag)
    assert desk.did(tag) == ["broke", "broke"]


def test_a_write_past_its_deadline_is_unknown_and_its_late_result_is_kept(desk, tag):
    job = desk.submit(plan(call("stubborn", tag=tag)))
    assert statuses(job.wait(timeout=30)) == [("stubborn", "unknown")]
    desk.open_gate(tag)
    wait_for(lambda: job.result().calls[0].result == "late")
    assert desk.did(tag) == ["stubborn"]


def test_a_hand_off_reuses_its_ticket_and_the_agent_still_answers(desk, tag):
    first, second = (desk.run(plan(call("give_up", summary=why)), thread=tag, user=tag) for why in "ab")
    assert (first.status, first.answer) == ("handed_off", second.answer)
    found = desk.run(plan(call("find_tickets")), thread=tag, user=tag, agent="front_desk")
    (ticket,) = found.calls[0].result["tickets"]
    assert ticket["ticket_id"] in first.answer


@pytest.mark.parametrize(
    ("script", "effects"),
    [
        (lambda tag: plan(call("pay", tag=tag), forever=True), 1),
        (lambda tag: plan(*(call("look", tag=f"{tag}{'x' * (n > 0) * n}") for n in range(13))), 1),
        (lambda tag: plan(*(call("refuse", how=str(n)) for n in range(5)), call("pay", tag=tag)), 0),
        (lambda tag: plan(lab=[call("transfer_to_annex")], annex=[call("transfer_to_lab")], forever=True), 0),
    ],
    ids=["same call", "max_calls", "five failures", "ping-pong"],
)
def test_a_loop_ends_with_a_person_and_the_thread_goes_on(desk, tag, script, effects):
    result = desk.run(script(tag), thread=tag, user="ada")
    assert result.status == "handed_off"
    assert "TKT-" in result.answer
    assert len(desk.did(tag)) == effects
    assert desk.run("hello", thread=tag, user="ada").status == "done"


def test_a_refusal_on_a_retry_does_not_hide_the_first_attempt(desk, tag):
    result = desk.run(plan(call("fickle", tag=tag, how="refuse")))
    assert (result.status, result.calls[0].status) == ("handed_off", "unknown")


def test_a_decorated_async_tool_really_runs(desk, tag):
    assert (told(desk.run(plan(call("decorated", tag=tag)))), desk.did(tag)) == (["ran"], ["decorated"])


def test_a_lazy_result_is_read_under_the_deadline_and_state_may_hold_money(desk, tag):
    result = desk.run(
        plan(
            call("odd_results", tag=tag, gated=True), call("odd_results", tag=tag), call("remember", word="w")
        )
    )
    desk.open_gate(tag)
    assert told(result)[1:] == ['["a","b"]', '{"owed":"1.50","words":["w"]}']
    assert ("did not finish" in told(result)[0], len(result.files)) == (True, 1)


class TestComposites:
    @pytest.mark.parametrize(("how", "status"), [("clock", "ok"), ("counter", "unknown")])
    def test_a_rerun_never_repeats_a_write_under_other_arguments(self, desk, tag, how, status):
        result = desk.run(plan(call("fickle", tag=tag, how=how)))
        assert (result.calls[0].status, len(desk.did(tag))) == (status, 1)

    def test_inner_arguments_arrive_as_they_were_passed(self, desk):
        assert told(desk.run(plan(call("pass_values")))) == ["(b'hello', {'amount': Decimal('1.5')})"]

    def test_an_async_composite_that_waits_on_a_sync_tool_blocks_no_other(self, desk, tag):
        neighbour = desk.submit(plan(call("look_async", tag=f"{tag}x", gated=True)))
        next(iter(neighbour.events(timeout=30)))
        job = desk.submit(plan(call("outer_async", tag=tag)))
        wait_for(lambda: desk.did(tag) and desk.did(f"{tag}x") == ["cancelled"])
        desk.open_gate(tag)
        assert told(job.wait(timeout=30)) == ["ran"]

    def test_inner_calls_are_validated_recorded_and_nested(self, desk, tag):
        result = desk.run(plan(call("combine", tag=tag, steps=["pay:2.50", "pay:2.50", "ship", "pay:x?"])))
        outer, *inner = result.calls
        assert outer.result == ["2.50", "2.50", "shipped"]
        assert [(each.parent, each.status) for each in inner] == [(outer.id, "ok")] * 3 + [
            (outer.id, "error")
        ]
        assert len({key for _, key, _ in desk.effects(tag)}) == 3
        assert {pid for *_, pid in desk.effects(tag)} == {desk.workers[0].pid}

    @pytest.mark.parametrize(
        ("made", "why"),
        [
            (lambda tag: call("combine", tag=tag, steps=["secret"]), "needs one of these roles"),
            (lambda tag: call("combine", tag=tag, steps=["pay_big:50"]), "needs the approval of the staff"),
            (lambda tag: call("sneak", tag=tag), "may only read"),
            (lambda tag: call("pay_in_pool", tag=tag), "pay_in_pool failed"),
        ],
    )
    def test_no_guard_can_be_skipped_from_inside(self, desk, tag, made, why):
        assert why in told(desk.run(plan(made(tag))))[0]
        assert desk.did(tag) == []

    def test_the_outer_approval_covers_inner_calls(self, desk, tag):
        job = desk.submit(plan(call("combine_async", tag=tag)))
        desk.client.approve(job.wait(timeout=30).approvals[0].id, by="sam")
        assert job.wait(timeout=30).calls[0].result == ["paid", tag, "paid 50"]

    def test_an_unknown_step_makes_the_whole_unknown_even_if_caught(self, desk, tag):
        result = desk.run(plan(call("combine_once", tag=tag, steps=["break_down?", "look"])))
        assert statuses(result) == [("combine_once", "unknown"), ("break_down", "unknown"), ("look", "ok")]
        assert desk.did(tag) == ["broke", "look"]

        desk.client.settle(result.calls[0].id, by="sam", happened=True)
        assert {each.status for each in desk.client.job(result.job_id).result().calls} == {"ok"}

    def test_trying_a_failed_composite_again_does_not_repeat_its_writes(self, desk, tag):
        same = call("combine", tag=tag, steps=["pay", "refuse!"])
        result = desk.run(plan(same, same))
        assert told(result) == ['{"error":"Changed my mind. These steps did happen: pay."}'] * 2
        assert desk.did(tag) == ["pay:1"]
