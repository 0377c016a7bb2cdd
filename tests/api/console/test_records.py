"""Tickets and jobs."""

from playwright.sync_api import expect

from deskhand.testing.scripted import call
from tests.api.console.visiting import button, go, row


def test_a_customer_and_staff_work_on_a_ticket(visit, desk, tag):
    desk.model.script(call("create_support_ticket", description=f"Lamp {tag} flickers"), "Opened.")
    desk.run("It flickers", user=tag, agent="front_desk")
    ada, sam = visit(tag, at="tickets"), visit("sam", "staff", at="tickets")
    expect(ada.get_by_role("navigation").get_by_role("link")).to_have_text(["Chat", "Tickets"])
    expect(ada.locator("a.row")).to_have_count(1)
    row(ada, tag).click()
    ada.get_by_label("Comment").fill("It hums too")

    button(sam, "Older").click()
    expect(row(sam, tag)).to_have_count(0)
    sam.get_by_role("searchbox").fill("TKT-999999")
    expect(sam.get_by_text("No tickets found")).to_be_visible()
    sam.get_by_role("searchbox").fill(f"lamp {tag}")
    row(sam, tag).click()
    sam.get_by_role("radio", name="Reply").check()
    sam.get_by_label("Comment").fill("A new one is on its way")
    sam.get_by_label("Status").select_option("in_progress")
    sam.get_by_label("Priority").select_option("urgent")
    button(sam, "Send to the customer").click()
    expect(row(sam, tag)).to_contain_text("Urgent")

    button(ada, "Save").click()
    expect(ada.locator(".history p")).to_have_text(
        [f"Lamp {tag} flickers", "A new one is on its way", "It hums too"]
    )
    expect(ada.get_by_label("Status")).to_have_value("in_progress")
    expect(ada.get_by_label("Priority")).to_be_disabled()


def test_jobs_filter_page_and_show_their_timeline(visit, desk, tag):
    desk.model.script(call("combine", tag=tag, steps=["look"]), "Combined.")
    desk.run("The first", user=tag)
    for job in [desk.submit(f"Job {number}", user=tag) for number in range(25)]:
        job.wait(timeout=60)
    sam = visit("sam", "staff", at="jobs")
    with sam.expect_response(lambda response: tag in response.url):
        sam.get_by_label("User").fill(tag)
    expect(row(sam, tag)).to_have_count(25)
    button(sam, "Older").click()
    expect(sam.locator("a.row")).to_contain_text(["The first"])
    button(sam, "Newer").click()
    expect(row(sam, tag)).to_have_count(25)
    sam.get_by_label("Tool").fill("combine")
    expect(sam.locator("a.row")).to_have_count(1)

    row(sam, "The first").click()
    steps = sam.locator(".step")
    expect(steps.locator(".what strong")).to_have_text(
        ["Request", "Route", "Model", "Tool", "Tool", "Model", "End"]
    )
    steps.nth(4).get_by_text("look", exact=True).click()
    expect(steps.nth(4).get_by_text(f'"saw": "{tag}"')).to_be_visible()

    sam.get_by_label("To", exact=True).fill("2020-01-01")
    expect(sam.get_by_text("No jobs found")).to_be_visible()
    go(sam, "Health")
    expect(sam.get_by_text("Every queue has a worker")).to_be_visible()
