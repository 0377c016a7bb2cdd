"""Talking to the desk."""

from pathlib import Path

from playwright.sync_api import expect

from deskhand.testing.scripted import call
from deskhand.testing.wire import events, text_deltas
from tests.api.console.visiting import button, place, row, say


def test_words_show_as_they_come_and_after_a_reload(visit, desk, tag):
    desk.model.script({"hold": str(desk.folder / f"gate-{tag}"), "after": "So far, so good. " * 10})
    page = visit(tag)
    say(page, "Tell me a story")
    expect(page.get_by_role("log")).to_contain_text("So far, so good.")
    page.reload()
    expect(page.get_by_role("log")).to_contain_text("So far, so good.")
    desk.open_gate(tag)
    expect(page.locator(".prose")).to_have_text("So far, so good. " * 10 + "Released.")
    assert page.get_by_role("log").inner_text().count("So far") == 10
    expect(row(page, "Tell me a story")).to_have_attribute("aria-current", "true")


def test_a_new_reply_voids_the_one_that_broke_off(visit, desk, tag):
    broken = events(*text_deltas("A false start. " * 10), finish=None)
    desk.model.script(
        {"raw": {"status": 200, "headers": {"content-type": "text/event-stream"}, "body": broken}},
        {"hold": str(desk.folder / f"gate-{tag}"), "after": "A second try. " * 10},
    )
    page = visit(tag)
    say(page, "Try")
    expect(page.get_by_role("log")).to_contain_text("A second try.")
    assert "false start" not in page.get_by_role("log").inner_text()
    button(page, "Stop").click()
    expect(page.get_by_role("log")).to_contain_text("Stopped.")
    assert desk.client.jobs(user=tag)[0].status == "cancelled"


def test_a_running_tool_its_progress_and_its_file(visit, desk, tag):
    desk.model.script(call("look", tag=f"{tag}-a", gated=True), call("crunch", tag=tag, gated=True), "There.")
    desk.submit("Crunch", user=tag, thread="a/b #1?")
    page = visit(tag, "customer", "analyst", at=place("chat", thread="a/b #1?"))
    expect(page.locator(".doing")).to_contain_text("Running look")
    desk.open_gate(f"{tag}-a")
    expect(page.locator(".doing")).to_contain_text("crunch: halfway")
    expect(page.get_by_role("progressbar")).to_have_js_property("value", 0.5)
    desk.open_gate(tag)
    with page.expect_download() as download:
        page.get_by_role("link", name="numbers.bin").click()
    assert Path(download.value.path()).read_bytes() == b"\x00\xff"


def test_the_user_declines_one_call_and_confirms_another(visit, desk, tag):
    desk.model.script(call("send_mail", tag=tag), "Not sent.", call("send_mail", tag=tag), "Sent.")
    desk.run("Mail it", user=tag, thread="t")
    page = visit(tag, at="chat?thread=t")
    button(page, "Decline").click()
    expect(page.locator(".prose")).to_have_text("Not sent.")
    assert desk.did(tag) == []
    desk.run("Mail it after all", user=tag, thread="t")
    button(page, "Confirm").click()
    expect(page.locator(".prose")).to_have_text(["Not sent.", "Sent."])
    assert desk.did(tag) == ["mail"]


def test_an_analyst_gets_a_chart_with_its_query_and_table(visit, desk, tag):
    desk.model.script(call("draw_chart", metrics=["revenue"], by=["region"]), "Here is the **chart**.")
    page = visit(tag, "analyst")
    say(page, "Draw a chart of revenue by region")
    expect(page.locator(".prose strong")).to_have_text("chart")
    chart = page.locator("img.chart")
    expect(chart).to_be_visible()
    assert chart.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300

    page.get_by_text("Query and table").click()
    (drawn,) = desk.client.jobs(user=tag)[0].calls
    expect(page.get_by_role("cell")).to_have_text(
        [cell for each in drawn.result["rows"] for cell in each.values()]
    )
    expect(page.locator(".facts")).to_contain_text(drawn.result["definitions"]["revenue"])
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Chat", "Tickets", "Jobs"])


def test_a_message_whose_receipt_was_lost_is_sent_once_and_answered_unmasked(visit, desk, tag):
    def lose(route):
        route.fetch()
        route.abort()

    page = visit(tag)
    page.route("**/v1/jobs", lose, times=1)
    page.get_by_label("Write a message").fill("Write to ada@example.org")
    button(page, "Send").click()
    expect(page.locator(".composer")).to_contain_text("cannot be reached")
    button(page, "Send").click()
    expect(page.locator(".prose")).to_have_text("You said: Write to ada@example.org")
    assert len(desk.client.jobs(user=tag)) == 1


def test_a_long_conversation_opens_at_its_end(visit, desk, tag):
    jobs = [desk.submit(f"Message {number}.", user=tag, thread="t") for number in range(22)]
    jobs[-1].wait(timeout=60)
    page = visit(tag, at="chat?thread=t")
    expect(page.get_by_text("You said: Message 21.")).to_be_in_viewport()
    expect(page.locator(".bubble")).to_have_count(20)
    button(page, "Show earlier").click()
    expect(page.locator(".bubble")).to_have_text([f"Message {number}." for number in range(22)])


def test_sources_are_links_unless_their_address_could_run(visit, desk, tag):
    (desk.project / "knowledge" / f"{tag}.md").write_text(
        "---\ntitle: <b>Warranty</b> for kettles\nurl: javascript:alert(1)\n---\nA warranty for every product."
    )
    desk.model.script(call("search_help", query="product warranty"), "Two years.")
    desk.submit("Warranty?", user=tag, thread="w", agent="front_desk")
    sources = visit(tag, at=place("chat", thread="w")).locator(".sources")
    expect(sources).to_contain_text("<b>Warranty</b> for kettles")
    expect(sources.get_by_role("link")).to_have_attribute("href", "https://shop.example/help/warranty")
