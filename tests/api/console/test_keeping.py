"""Drafts and one's place outlive a click away, a reload and the end of a session."""

import pytest
from playwright.sync_api import expect

from tests.api.console.visiting import button, go, row

pytestmark = pytest.mark.slow

STORED = "JSON.stringify([localStorage, sessionStorage])"


def test_a_draft_is_kept_for_its_writer_alone_until_they_sign_out(visit, tag):
    page = visit(tag)
    box = page.get_by_label("Write a message")
    box.fill("Half a thought")
    go(page, "Tickets")
    page.go_back()
    expect(box).to_have_value("Half a thought")
    page.reload()
    expect(box).to_have_value("Half a thought")
    visit.sign_in(page, tag)
    expect(box).to_have_value("Half a thought")

    visit.sign_in(page, f"other-{tag}")
    expect(box).to_have_value("")
    assert "Half a thought" not in page.evaluate(STORED)
    box.fill("A secret")
    button(page, "Sign out").click()
    expect(page.get_by_label("Your key")).to_be_visible()
    assert page.evaluate(STORED) == "[{},{}]"


def test_a_message_whose_response_was_lost_arrives_once_and_later_words_stay(visit, desk, tag):
    page, held = visit(tag), []
    box = page.get_by_label("Write a message")
    page.route("**/v1/jobs", lambda route: (route.fetch(), route.abort()), times=1)
    box.fill("Once")
    box.press("Enter")
    expect(page.locator(".composer")).to_contain_text("cannot be reached")
    page.reload()
    page.route("**/v1/jobs", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/jobs"):
        box.press("Enter")
    box.press("End")
    box.press_sequentially(" more")
    held[0].continue_()
    expect(box).to_have_value(" more")
    assert [job.text for job in desk.client.jobs(user=tag)] == ["Once"]


def test_filters_page_scroll_and_the_open_item_outlive_back_a_reload_and_signing_in(visit, desk, tag):
    for job in [desk.submit(f"Job {number}", user=tag) for number in range(40)]:
        job.wait(timeout=60)
    sam = visit("sam", "staff", at="jobs")
    with sam.expect_response(lambda response: tag in response.url):
        sam.get_by_label("User").fill(tag)
    button(sam, "Older").click()
    expect(sam.locator("a.row")).to_have_count(15)
    row(sam, "Job 0").click()
    expect(sam.locator(".lead")).to_have_text("Job 0")
    scrolled = sam.locator(".list .scroll").evaluate("box => box.scrollTop")
    assert scrolled > 0

    def leave_and_go_back():
        go(sam, "Health")
        sam.go_back()

    for come_back in (leave_and_go_back, sam.reload, lambda: visit.sign_in(sam, "sam", "staff")):
        come_back()
        expect(sam.locator(".lead")).to_have_text("Job 0")
        expect(sam.get_by_label("User")).to_have_value(tag)
        expect(sam.locator("a.row")).to_have_count(15)
        expect(sam.locator(".list .scroll")).to_have_js_property("scrollTop", scrolled)

    sam.route("**/v1/jobs?*before=*", lambda route: route.fulfill(status=404))
    sam.reload()
    expect(sam.locator("a.row")).to_have_count(25)
