"""The model's provider is down for a while."""

import pytest

from deskhand import Conflict, layout
from deskhand.testing.scripted import call, plan, told
from tests.api.serving import Api
from tests.support.graphs import add_graphs
from tests.support.needs import wait_for


def go_down(desk):
    """Return what brings it up again."""
    usual, desk.model.next_turn = desk.model.next_turn, lambda request: {"status": 503}
    return lambda: setattr(desk.model, "next_turn", usual)


@pytest.mark.slow
def test_jobs_back_off_together_health_shows_it_and_all_are_answered(own_risky):
    desk, come_up = own_risky, go_down(own_risky)
    for _ in range(2):
        desk.start_worker()
    api = Api(desk)
    try:
        first = [desk.submit("Hello") for _ in range(3)]
        wait_for(lambda: api.http.get("/healthz").status_code == 503)
        wait_for(lambda: desk.redis.db.hexists("dh:v2:outage:scripted", "down"))
        assert "provider is failing" in api.http.get("/healthz").text
        later = [desk.submit(f"Question {number}") for number in range(60)]
        wait_for(lambda: desk.redis.db.zcard("dh:v2:outage_jobs:scripted") == 63)
        assert sum("Question" in str(each) for each in desk.model.requests) < 20

        come_up()
        assert {job.wait(timeout=60).status for job in first + later} == {"done"}
        assert [each.data for each in first[0].events() if each.type == "delayed"] == [
            {"reason": "model", "name": "scripted"}
        ]
        assert api.http.get("/healthz").status_code == 200
    finally:
        api.close()


def test_requests_that_always_fail_keep_no_other_job_out(own_risky):
    desk = own_risky
    desk.start_worker()
    poisoned = [desk.submit(plan({"status": 500})) for _ in range(5)]
    wait_for(lambda: desk.redis.db.hexists("dh:v2:outage:scripted", "down"))
    assert [desk.run(f"Hello {number}").status for number in range(3)] == ["done"] * 3
    assert not any(job.result().status in ("failed", "done") for job in poisoned)


def test_when_the_time_is_up_it_goes_to_a_person_who_can_retry_it(own_risky):
    desk = own_risky
    desk.start_worker(DESKHAND_OUTAGE_SECONDS="1")
    pay = call("pay", tag="a", amount=7)
    desk.model.script(pay, *[{"status": 503}] * 20)
    result = desk.run("Pay me")
    assert (result.status, result.answer[:23]) == ("handed_off", "This has been done: pay")
    assert "HTTP 503" in desk.client.hand_offs()[0].summary

    desk.model.reset()
    desk.model.script(pay, "Paid.")
    again = desk.client.retry(result.job_id)
    assert desk.client.retry(result.job_id).id == again.id
    assert (again.wait(timeout=30).answer, again.thread, desk.did("a")) == ("Paid.", result.thread, ["pay:7"])


def test_a_retry_repeats_no_write_however_often_it_fails(risky, tag):
    pay = call("pay", tag=tag)
    result = risky.run(plan(pay, {"status": 400}))
    for _ in range(2):
        result = risky.client.retry(result.job_id).wait(timeout=30)
        assert (result.status, result.calls[0].status) == ("failed", "rejected")
    assert risky.did(tag) == ["pay:1"]
    done = risky.run(plan(call("look", tag=tag)))
    with pytest.raises(Conflict, match="only one that failed"):
        risky.client.retry(done.job_id)
    assert len(told(done)) == 1


def test_a_retry_of_a_plain_graph_takes_up_the_step_that_failed(own_risky):
    desk = own_risky
    add_graphs(desk.project)
    desk.start_worker()
    failed, unknown = (
        desk.client.submit(graph="doer", input={"tag": tag, "steps": steps}).wait(timeout=30)
        for tag, steps in (("a", ["pay", "raise_until_open"]), ("b", ["break_down"]))
    )
    with pytest.raises(Conflict, match="settle it first"):
        desk.client.retry(unknown.job_id)
    desk.open_gate("a")
    assert (desk.client.retry(failed.job_id).wait(timeout=30).status, desk.did("a")) == ("done", ["pay:1"])


def test_a_retry_repeats_neither_a_composites_step_nor_what_the_user_has_since_got(risky, tag):
    halfway = risky.run(plan(call("combine", tag=tag, steps=["pay", "refuse!"]), {"status": 400}))
    risky.client.retry(halfway.job_id).wait(timeout=30)
    assert risky.did(tag) == ["pay:1"]

    place, pay = {"user": tag, "thread": "t"}, call("pay", tag=f"b{tag}")
    risky.model.script({"status": 400}, pay, "Paid.", pay, "It was paid.")
    failed, _ = risky.run("Pay me", **place), risky.run("Pay me, please", **place)
    assert risky.client.retry(failed.job_id).wait(timeout=30).answer == "It was paid."
    assert risky.did(f"b{tag}") == ["pay:1"]


def test_another_jobs_answer_does_not_cut_short_the_wait_that_a_provider_has_asked_for(own_risky):
    desk, text = own_risky, plan({"status": 429, "headers": {"Retry-After": "600"}})
    desk.start_worker()
    limited = [desk.submit(text) for _ in range(3)]
    wait_for(lambda: desk.redis.db.hexists("dh:v2:outage:scripted", "down"))
    assert desk.run("Hello").status == "done"
    wait_for(lambda: all((desk.redis.db.zscore("dh:v2:timers", job.id) or 0) > 1 for job in limited))
    assert len(desk.model.requests_for(text)) == 3


@pytest.mark.slow
def test_a_retry_of_a_job_that_never_began_does_not_run_the_threads_last_input_again(own_risky):
    desk = own_risky
    add_graphs(desk.project)
    first = desk.start_worker()
    asked = {"graph": "doer", "thread": "t"}
    assert desk.client.submit(**asked, input={"tag": "a", "steps": ["pay"]}).wait(timeout=30).status == "done"
    first.terminate()
    first.wait()
    never_began = desk.client.submit(**asked, input={"tag": "b", "steps": ["pay"]})
    config = desk.project / layout.MARKER
    config.write_text(config.read_text().replace('"doer"', '"renamed"'))
    second = desk.start_worker()
    assert never_began.wait(timeout=30).status == "failed"
    second.terminate()
    second.wait()
    config.write_text(config.read_text().replace('"renamed"', '"doer"'))
    desk.start_worker()
    again = desk.client.retry(never_began.id).wait(timeout=30)
    assert ("none to take up" in again.error, desk.did("a"), desk.did("b")) == (True, ["pay:1"], [])
