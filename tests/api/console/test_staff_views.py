"""Conversations, schedules, the audit trail, and the questions that found nothing."""

import pytest
from playwright.sync_api import expect

from deskhand.testing.scripted import call, plan
from tests.api.console.visiting import PHONE, audit, button, go, poll, row, say
from tests.support.archive import archive_now
from tests.support.images import photo
from tests.support.schedules import fired

pytestmark = pytest.mark.slow


def test_staff_find_a_conversation_see_its_files_and_take_it_over(visit, desk, tag):
    desk.run("My kettle leaks", user=tag, thread="a", files=[("leak.jpg", photo())])
    desk.run("My lamp hums", user=tag, thread="b")
    archive_now(desk)
    sam = visit("sam", "staff", at="conversations")
    sam.get_by_role("textbox", name="User").fill(tag)
    expect(sam.locator("a.row > .clip")).to_have_text(["My lamp hums", "My kettle leaks"])
    sam.get_by_role("searchbox").fill("KETTLE")
    expect(sam.locator("a.row")).to_have_count(1)
    row(sam, "kettle").click()
    expect(sam.get_by_alt_text("leak.jpg")).to_have_js_property("naturalWidth", 64)
    button(sam, "Take over").click()
    say(sam, "Sam here")
    expect(sam.locator(".said.staff")).to_contain_text("Sam here")
    audit(sam)
    button(sam, "Release").click()
    expect(button(sam, "Take over")).to_be_visible()


def test_schedules_show_how_they_last_went_and_can_be_removed(visit, desk, tag):
    desk.run("Hello", user=tag, thread="t", roles=["customer", "analyst"])
    good = desk.client.schedule("@yearly", "Weekly news", user=tag)
    refused = desk.client.schedule("@yearly", "On a closed thread", user=tag, thread="t")
    desk.client.schedule("@yearly", "Later", user=tag)
    desk.client.job(fired(desk, good.id).last_job).wait(60)
    why = fired(desk, refused.id).error
    sam = visit("sam", "staff", at="schedules")
    sam.get_by_role("textbox", name="User").fill(tag)
    expect(sam.locator("a.row .badge")).to_have_text(["Done", "Did not start", "Not run yet"])
    row(sam, "closed thread").click()
    expect(sam.locator(".facts")).to_contain_text(why)
    row(sam, "Weekly news").click()
    expect(sam.get_by_role("link", name="Open its last job")).to_be_visible()
    sam.get_by_text("Remove this schedule").click()
    audit(sam)
    button(sam, "Remove").click()
    expect(sam.get_by_text("This schedule has been removed")).to_be_visible()
    expect(sam.locator("a.row")).to_have_count(2)
    assert [each.text for each in desk.client.schedules(user=tag)] == ["On a closed thread", "Later"]


def test_the_audit_trail_filters_pages_and_says_who_decided_what(visit, desk, tag):
    job = desk.submit(plan(call("pay_big", tag=tag, amount=100)), user=tag)
    desk.client.approve(job.wait(60).approvals[0].id, by="kim", arguments={"amount": 50})
    job.wait(60)
    for first in range(0, 25, 5):
        desk.run(plan([call("pay_once", tag=f"{tag}{first + n}") for n in range(5)]), user=tag)
    archive_now(desk)
    sam = visit("sam", "staff", at="audit")
    with sam.expect_response(lambda response: tag in response.url):
        sam.get_by_label("User").fill(tag)
    expect(row(sam, tag)).to_have_count(25)
    button(sam, "Older").click()
    row(sam, "pay_big").click()
    sam.reload()
    expect(sam.locator("a.row")).to_have_count(1)
    expect(sam.locator(".lead")).to_have_text("pay_big, changed by its approver")
    expect(sam.locator(".record section")).to_contain_text(["Decided bykim", "amount50", "amount100"])
    audit(sam)
    sam.get_by_label("Tool").fill("pay_big")
    expect(sam.locator(".pager")).to_be_hidden()
    sam.get_by_label("To", exact=True).fill("2020-01-01")
    expect(sam.get_by_text("No records found")).to_be_visible()
    desk.client.forget(tag)
    poll(sam)
    expect(sam.locator(".record")).not_to_contain_text(tag)


def test_a_question_that_found_nothing_leads_to_its_conversation_on_a_phone_in_chinese(visit, desk, tag):
    desk.model.script(call("search_help", query="quagga"), "I do not know.")
    desk.run("Do you sell a quagga?", user=tag, agent="front_desk")
    archive_now(desk)
    sam = visit("sam", "staff", locale="zh-CN", **PHONE)
    go(sam, "未答问题")
    expect(row(sam, tag)).to_contain_text("Do you sell a quagga?搜索词：“quagga”")
    audit(sam)
    row(sam, tag).click()
    expect(sam.locator(".prose")).to_have_text("I do not know.")
