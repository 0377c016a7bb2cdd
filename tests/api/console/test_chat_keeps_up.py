"""The chat shows all that was said and decided, says what it waits for, and loses nothing."""

import re
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from deskhand.testing.scripted import call
from tests.api.console.visiting import PHONE, audit, button, go, poll, row, say
from tests.support.proxy import Proxy

pytestmark = pytest.mark.slow

TERMS = "The terms: **no** returns."
REFUSAL = {"code": "invalid_input", "message": "The cause."}


@pytest.mark.parametrize("clicked", [0, 1])
def test_a_double_click_confirms_one_of_two_cards_and_the_transcript_keeps_all(visit, desk, tag, clicked):
    tags = [f"{tag}-a", f"{tag}-b"]
    calls = [call("send_mail", tag=each) for each in tags]
    desk.model.script({"say": {"text": TERMS, "calls": calls}}, "One is sent.")
    desk.run("Mail both", user=tag, thread="t")
    page = visit(tag, at="chat?thread=t", **(PHONE if clicked else {}))
    cards, confirm = page.locator(".card"), button(page, "Confirm")
    expect(confirm).to_have_count(2)
    expect(page.locator(".prose strong")).to_have_text("no")
    confirm.nth(clicked).scroll_into_view_if_needed()
    spot, other = confirm.nth(clicked).bounding_box(), cards.nth(1 - clicked).bounding_box()
    page.mouse.click(spot["x"] + 9, spot["y"] + 9)
    expect(cards.nth(clicked)).to_contain_text("Confirmed")
    assert cards.nth(1 - clicked).bounding_box() == pytest.approx(other, abs=2)
    page.mouse.click(spot["x"] + 9, spot["y"] + 9)
    audit(page)
    button(page, "Decline").click()
    expect(page.locator(".prose").last).to_have_text("One is sent.")
    assert [desk.did(tags[clicked]), desk.did(tags[1 - clicked])] == [["mail"], []]

    page.reload()
    outcomes = ["Declined", "Confirmed"] if clicked else ["Confirmed", "Declined"]
    expect(page.locator(".said")).to_contain_text(["Mail both", "no returns", *outcomes, "One is sent."])
    expect(page.locator(".tool")).to_have_count(0)


def test_words_before_a_call_stand_once_and_a_customer_sees_no_tools_name(visit, desk, tag):
    desk.model.script(
        {"say": {"text": TERMS, "calls": [call("crunch", tag=tag, gated=True)]}},
        {"say": {"text": "Now the mail.", "calls": [call("send_mail", tag=tag)]}},
        "Sent.",
    )
    desk.submit("Go on", user=tag, thread="t")
    page = visit(tag, at="chat?thread=t")
    log = page.get_by_role("log")
    expect(page.locator(".doing")).to_contain_text("halfway")
    expect(page.locator(".prose strong")).to_have_text("no")
    assert (log.inner_text().count("The terms"), "crunch" in log.inner_text()) == (1, False)
    desk.open_gate(tag)
    expect(button(page, "Confirm")).to_be_visible()
    say(page, "yes")
    said = ["Go on", "no returns", "Now the mail.", tag, "yes", "Sent."]
    expect(page.locator(".said")).to_have_text([re.compile(each) for each in said])
    assert "crunch" not in log.inner_text()


def test_a_provider_that_asks_for_ten_minutes_shows_as_a_delay(visit, desk, tag):
    desk.model.script({"status": 429, "headers": {"retry-after": "600"}, "error": "Slow down."})
    page = visit(tag)
    say(page, "Hello")
    expect(page.locator(".doing")).to_contain_text("The assistant is delayed.")
    page.reload()
    expect(page.locator(".doing")).to_contain_text("The assistant is delayed.")
    button(page, "Stop").click()
    expect(page.get_by_role("log")).to_contain_text("Stopped.")
    say(page, "Again")
    expect(page.locator(".prose").last).to_contain_text("Again")


def test_an_answer_resumes_after_a_proxy_has_silently_dropped_its_connections(visit, api, desk, tag):
    desk.model.script({"hold": str(desk.folder / f"gate-{tag}"), "after": "So far, so good. " * 10})
    page = visit.signed_out()
    page.clock.install()
    with closing(Proxy(urlsplit(api.url).port)) as proxy:
        visit.sign_in(page, tag, url=f"http://127.0.0.1:{proxy.port}")
        say(page, "Tell me a story")
        expect(page.get_by_role("log")).to_contain_text("So far, so good.")
        proxy.go_silent()
        desk.open_gate(tag)
        desk.client.job(desk.client.jobs(user=tag)[0].job_id).wait(timeout=30)
        for _ in range(8):  # Each of the browser's six connections is dead, and must time out.
            page.clock.fast_forward(16_000)
            with suppress(AssertionError):
                expect(page.locator(".prose")).to_contain_text("Released.", timeout=1500)
                break
        expect(page.locator(".prose")).to_have_text("So far, so good. " * 10 + "Released.")
        expect(page.locator(".doing")).to_have_count(0)


def test_the_list_shows_news_of_another_conversation_until_it_is_read(visit, desk, tag):
    desk.model.script(call("pay_big", tag=tag, amount=500), "Paid.")
    (approval,) = desk.run("Pay me", user=tag, thread="t").approvals
    page = visit(tag)
    expect(row(page, "Pay me")).to_contain_text("Needs approval")
    desk.client.approve(approval.id, by="sam")
    desk.client.job(approval.job_id).wait(timeout=30)
    poll(page)
    expect(row(page, "Pay me").locator(".badge")).to_have_text(["News"])
    audit(page)
    row(page, "Pay me").click()
    expect(page.locator(".prose")).to_have_text("Paid.")
    expect(row(page, "Pay me").locator(".badge")).to_have_count(0)


def test_past_100_messages_a_conversation_has_one_row_one_title_and_keeps_its_place(visit, desk, tag):
    desk.run("The first", user=tag, thread="t")
    desk.client.take_over("t", user=tag, by="sam")  # So that no model is asked.
    [desk.submit(f"Message {number}.", user=tag, thread="t") for number in range(101)][-1].wait(timeout=60)
    desk.client.release("t", user=tag, by="sam")
    page = visit(tag, at="chat?thread=t")
    expect(page.locator("a.row .clip")).to_have_text(["The first"])
    expect(page.get_by_role("heading", level=2)).to_have_text("The first")
    expect(button(page, "Older")).to_be_hidden()

    button(page, "Show earlier").click()
    expect(page.locator(".bubble")).to_have_count(80)
    read = page.get_by_text("Message 25.")
    read.scroll_into_view_if_needed()
    page.wait_for_function("() => Object.keys(sessionStorage).some(key => key.includes('scroll #chat'))")
    go(page, "Tickets")
    page.go_back()
    expect(read).to_be_in_viewport()
    page.reload()
    expect(read).to_be_in_viewport()


def test_a_long_paste_stays_whole_and_failed_markdown_is_asked_for_again(visit, desk, tag):
    page = visit(tag)
    box = page.get_by_label("Write a message")
    box.fill("word " * 20_001)
    box.press("Enter")
    expect(box).to_have_js_property(
        "validationMessage", "This has 100,005 characters. Shorten it to 100,000."
    )
    assert (len(box.input_value()), desk.client.jobs(user=tag)) == (100_005, [])

    page.route("**/markdown", lambda route: route.fulfill(status=502))
    with page.expect_response("**/markdown"):
        say(page, "Be **bold**")
    expect(page.locator(".prose")).to_have_text("You said: Be **bold**")
    page.unroute("**/markdown")
    poll(page)
    expect(page.locator(".prose strong")).to_have_text("bold")


def test_on_a_phone_a_chart_keeps_its_size_and_refusals_are_in_chinese(visit, desk, tag):
    desk.model.script(call("draw_chart", metrics=["revenue"], by=["region"]), "图表如下。")
    desk.run("按地区画收入图", user=tag, thread="t", roles=["analyst"], agent="analytics")
    page = visit(tag, "analyst", at="chat?thread=t", locale="zh-CN", **PHONE)
    chart = page.locator("img.chart")
    expect(page.locator("img.overview")).to_be_in_viewport()
    expect(page.get_by_text("左右滑动")).to_be_visible()
    assert chart.evaluate("image => image.decode().then(() => image.width / image.naturalWidth)") == 1
    audit(page)

    page.locator("input[type=file]").set_input_files({"name": "a.png", "mimeType": "", "buffer": b"text"})
    page.route(
        "**/with-files", lambda route: route.fulfill(status=429, json={"message": "DESKHAND_"}), times=1
    )
    button(page, "发送").click()
    expect(page.locator(".composer")).to_contain_text("请稍后再试")
    page.route("**/with-files", lambda route: route.fulfill(status=422, json=REFUSAL), times=1)
    button(page, "发送").click()
    expect(page.locator(".composer")).to_contain_text("提交的内容有误，请检查后重试。 (The cause.)")


def test_a_real_refusal_is_in_chinese(visit, desk, tag):
    page = visit(tag, at="chat?thread=t", locale="zh-CN")
    expect(page.locator(".welcome")).to_be_visible()
    desk.run("Secret", user=tag, thread="t", roles=["analyst"])
    page.get_by_label("输入消息").fill("你好")
    page.keyboard.press("Enter")
    expect(page.locator(".composer")).to_contain_text("以您目前的角色无法继续此对话，请新建对话。")


def test_signing_in_shows_no_command_leads_a_monitor_to_health_and_forgives_a_used_link(visit, api, tag):
    page = visit.signed_out()
    page.goto(f"{api.url}/signin?token=used")
    expect(page.get_by_role("alert")).to_have_text("That link has been used, or has expired.")
    expect(page.locator("main")).not_to_contain_text("keys add")
    audit(page)
    visit.sign_in(page, tag, "monitor")
    expect(page.get_by_role("heading", level=1)).to_have_text("Health")
    page.goto(f"{api.url}/signin?token=used#chat")
    expect(page.get_by_role("heading", level=1)).to_have_text("Health")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Health"])
