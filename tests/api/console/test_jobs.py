"""Finding a job, and reading what any graph's job did."""

import pytest
from playwright.sync_api import expect

from deskhand.engine import keys
from deskhand.testing.scripted import call, plan
from tests.api.console.visiting import audit, button, place, row
from tests.support import graphs
from tests.support.needs import wait_for

pytestmark = pytest.mark.slow


def test_a_quoted_id_finds_its_job_whose_exception_points_to_the_log(visit, desk, tag):
    steps = call("crunch", tag=tag), call("fail_loudly", how="crash")
    ended = desk.run(plan(*steps), files=[("receipt.txt", b"Paid")])
    desk.run("A newer one")
    sam = visit("sam", "staff", at="jobs")
    sam.get_by_label("Job ID").fill("1234")
    expect(sam.get_by_text("No jobs found")).to_be_visible()
    sam.get_by_label("Job ID").fill(f"Quote {ended.job_id.upper()}.")
    row(sam, ended.user).click()
    expect(sam.locator("a.row")).to_have_count(1)
    sam.locator(".step.call summary", has_text="fail_loudly").click()
    failed = ended.calls[-1].id
    expect(sam.get_by_text(f"Search the workers' log for {failed}")).to_be_visible()
    assert f"(call {failed}) failed" in desk.log()
    expect(sam.locator("a[download]")).to_contain_text(["receipt.txt", ended.files[0].name])
    audit(sam)


def test_a_job_shows_its_sources(visit, desk):
    ended = desk.run(plan(call("search_help", query="refund policy")), agent="front_desk")
    sam = visit("sam", "staff", at=place("jobs", id=ended.job_id))
    expect(sam.locator(".sources a").first).to_have_text("Returns and refunds")


def test_a_graphs_job_shows_its_input_interrupts_and_output_and_is_resumed(visit, desk, tag):
    job = graphs.start(desk, "doer", tag, "ask:How many?")
    stopped = graphs.run(desk, "stops_before", tag)
    job.wait(timeout=60)
    sam = visit("sam", "staff", at=place("jobs", id=job.id))
    expect(sam.locator("section", has_text="Input").last).to_contain_text("ask:How many?")
    sam.get_by_label("Your answer").fill('{"n": 2')
    sam.get_by_label("Send as").select_option("json")
    button(sam, "Resume").click()
    expect(sam.get_by_text("This is not valid JSON.")).to_be_visible()
    audit(sam)
    sam.reload()
    sam.get_by_label("Your answer").press("End")
    sam.keyboard.type("}")
    button(sam, "Resume").click()
    expect(sam.locator("section", has_text="Output").last).to_contain_text("{'n': 2}")

    sam.get_by_label("Graph").fill("stops_before")
    row(sam, stopped.user).click()
    button(sam, "Continue").click()
    expect(sam.locator("section", has_text="Output").last).to_contain_text("third")


def test_a_tool_that_kills_four_workers_was_started_and_cut_off(visit, desk, tag):
    job = desk.submit(plan(call("die", tag=tag)))

    def has_failed():
        if desk.workers[-1].poll() is not None:
            leases = f"{keys.PREFIX}leases"
            for unit in desk.redis.db.zrange(leases, 0, -1):  # So as not to wait until they run out.
                desk.redis.db.zadd(leases, {unit: 0}, xx=True)
            desk.start_worker(wait=False)
        return job.result().status == "failed"

    wait_for(has_failed, timeout=150)
    sam = visit("sam", "staff", at=place("jobs", id=job.id))
    step = sam.locator(".step.call")
    expect(step.locator("summary")).to_have_text("TooldieCut off")
    expect(step).to_contain_text("die was started, and cut off")
    assert desk.did(tag) == ["die"] * 4
