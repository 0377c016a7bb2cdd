"""Graphs that stop to ask."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from deskhand import Conflict, InvalidInput, NotFound
from tests.support.graphs import run, start


@pytest.mark.parametrize("graph", ["doer", "async_doer", "functional", "nested"])
def test_each_question_is_asked_in_turn_and_the_same_job_goes_on(graphs, tag, graph):
    job = start(graphs, graph, tag, "ask:Size?", "ask:Colour?")
    for question, answer in [("Size?", {"a": [1]}), ("Colour?", None)]:
        result = job.wait(timeout=30)
        assert (result.status, [each.value for each in result.interrupts]) == ("needs_input", [question])
        job.resume(answer)
    result = job.wait(timeout=30)
    assert (result.status, result.output["log"], result.interrupts) == ("done", ["{'a': [1]}", "None"], [])
    asked = [each.data for each in job.trace() if each.kind == "interrupt"]
    assert [(each["value"], each["answer"]) for each in asked] == [("Size?", {"a": [1]}), ("Colour?", None)]
    assert [each.data["id"] for each in job.events() if each.type == "interrupt"] == [
        each["id"] for each in asked
    ]


def test_several_at_once_are_answered_by_id_in_any_order(graphs, tag):
    job = start(graphs, "parallel", tag, "mark:done", "ask:a", "ask:b", "ask:c")
    ids = {each.value: each.id for each in job.wait(timeout=30).interrupts}
    with pytest.raises(InvalidInput, match="several interrupts"):
        job.resume("x")
    with pytest.raises(NotFound, match="no interrupt 'nope'"):
        job.resume("x", "nope")

    job.resume("C", ids["c"])
    assert {each.value for each in job.wait(timeout=30).interrupts} == {"a", "b"}
    job.resume("A", ids["a"])
    job.resume("B", ids["b"])
    assert job.wait(timeout=30).output["log"] == ["None", "'A'", "'B'", "'C'"]
    assert graphs.did(tag) == ["done"]


def test_the_first_answer_wins(graphs, tag):
    job = start(graphs, "doer", tag, "ask:Size?", "ask:Colour?")
    (asked,) = job.wait(timeout=30).interrupts

    def answer(value):
        try:
            job.resume(value, asked.id)
        except Conflict:
            return None
        return value

    with ThreadPoolExecutor(8) as pool:
        (winner,) = filter(None, pool.map(answer, range(1, 9)))
    job.resume(winner, asked.id)
    assert job.wait(timeout=30).interrupts[0].value == "Colour?"
    job.resume("red")
    assert job.wait(timeout=30).output["log"] == [str(winner), "'red'"]
    with pytest.raises(Conflict, match="is done, and waits for no input"):
        job.resume("again")


def test_an_answer_that_does_not_fit_its_schema_is_asked_for_again(graphs, tag):
    job = start(graphs, "checked", tag)
    job.wait(timeout=30)
    job.resume({"size": "large"})
    result = job.wait(timeout=30)
    assert (result.status, result.interrupts[0].value) == ("needs_input", "Which size?")
    assert "does not fit the interrupt: a bad Order (size:" in result.error
    job.resume({"size": 3})
    result = job.wait(timeout=30)
    assert (result.output["log"], result.error) == ([3], None)


@pytest.mark.parametrize(
    ("graph", "next", "before"),
    [
        ("stops_before", "third", ["first", "second"]),
        ("stops_after", "second", ["first"]),
        ("stops_inside", "inner", ["first", "second"]),
    ],
)
def test_a_breakpoint_waits_for_a_resume(graphs, tag, graph, next, before):
    job = start(graphs, graph, tag)
    result = job.wait(timeout=30)
    assert (result.status, result.interrupts[0].value) == ("needs_input", {"breakpoint": [next]})
    assert graphs.did(tag) == before
    job.resume()
    assert (job.wait(timeout=30).status, graphs.did(tag)) == ("done", ["first", "second", "third"])


@pytest.mark.parametrize(("graph", "step"), [("doer", "ask:Size?"), ("stops_before", "mark:a")])
def test_cancel_and_forget_end_a_job_that_waits_and_run_no_more_of_it(graphs, tag, graph, step):
    cancelled, forgotten = (start(graphs, graph, tag, step, user=tag) for _ in range(2))
    assert [job.wait(timeout=30).status for job in (cancelled, forgotten)] == ["needs_input"] * 2
    before = graphs.did(tag)
    assert cancelled.cancel()
    with pytest.raises(Conflict):
        cancelled.resume("late")
    result = cancelled.wait(timeout=30)
    assert (result.status, result.interrupts) == ("cancelled", [])
    graphs.client.forget(tag)
    assert (graphs.client.jobs(user=tag), graphs.did(tag)) == ([], before)


@pytest.mark.parametrize("waits", [True, False], ids=["after the question", "before it"])
def test_new_input_starts_afresh_and_cancels_the_job_that_waited(graphs, tag, waits):
    old = start(graphs, "doer", tag, "gate", "ask:Size?", user=tag, thread="t")
    if waits:
        graphs.open_gate(tag)
        old.wait(timeout=30)
    new = start(graphs, "doer", tag, "mark:new", user=tag, thread="t")
    graphs.open_gate(tag)
    assert (new.wait(timeout=30).output["log"], old.result().status) == (["None"], "cancelled")


def test_in_a_conversation_the_question_is_the_answer_and_the_next_message_resumes(graphs, tag):
    place = {"graph": "asking_chat", "user": tag, "thread": "t"}
    job = graphs.client.submit("A hat", **place)
    assert job.wait(timeout=30).answer == "Which size?"
    for _ in range(2):
        assert graphs.client.submit("M, for bo@example.org", key="k", **place).id == job.id
    assert job.wait(timeout=30).answer == "A hat: M, for bo@example.org"
    assert [each.text for each in graphs.client.messages("t", user=tag)] == [
        "A hat",
        "Which size?",
        "M, for bo@example.org",
        "A hat: M, for bo@example.org",
    ]


def test_no_resume_decides_an_approval(graphs, tag):
    job = start(graphs, "parallel", tag, "pay_big:50", "ask:Sure?")
    result = job.wait(timeout=30)
    assert (result.status, [each.value for each in result.interrupts]) == ("needs_approval", ["Sure?"])
    job.resume("yes")
    assert job.wait(timeout=30).status == "needs_approval"
    for interrupt in (None, result.approvals[0].id):
        with pytest.raises(Conflict, match="waits for an approval"):
            job.resume("yes", interrupt)
    assert graphs.did(tag) == []
    graphs.client.approve(result.approvals[0].id, by="sam")
    assert job.wait(timeout=30).output["log"] == ["'paid 50'", "'yes'"]


def test_the_shipped_backlog_review_raises_what_is_agreed(own_graphs):
    desk = own_graphs
    desk.start_worker()

    def review(**given):
        return desk.client.submit(
            graph="backlog_review", input=given, user="sam", roles=["staff"], thread="t"
        )

    job = review(days=7)
    first, *others = job.wait(timeout=30).interrupts[0].value["tickets"]
    assert len(others) == 2
    job.resume(["TKT-1"])
    assert "That is not" in job.wait(timeout=30).interrupts[0].value["question"]
    job.resume([first["ticket_id"]])
    result = job.wait(timeout=30)
    assert result.output == {
        "raised": [first["ticket_id"]],
        "skipped": [each["ticket_id"] for each in others],
    }
    assert [each.result["priority"] for each in result.calls if each.name == "set_ticket_priority"] == [
        "urgent"
    ]

    job = review()
    assert job.wait(timeout=30).interrupts[0].value["tickets"] == others
    job.resume(False)
    assert job.wait(timeout=30).output["raised"] == []
    assert review(days=5000).wait(timeout=30).output == {"raised": [], "skipped": []}
    assert "days: Input should be a valid number" in review(days="soon").wait(timeout=30).error
    assert "needs one of these roles" in run(desk, "backlog_review", "as a customer").error
