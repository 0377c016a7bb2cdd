"""The chat in the example shop's page, which is another site than the desk, on the offline model."""

import os
import re
import runpy
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import uvicorn
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from deskhand.embedded.redis import bundled_binary
from deskhand.engine import guests, keys
from tests.api.console.visiting import PHONE, Visits, button, say
from tests.api.serving import Api
from tests.support.archive import as_worker_of
from tests.support.images import photo
from tests.support.needs import ROOT, free_port, wait_for
from tests.support.stack import Stack

pytestmark = pytest.mark.slow

# In its own answers, the offline model names the setting that replaces it, and heads a result "Request refund".
INSIDES = re.compile(r"search_help|request_refund|deskhand(?!_MODEL)|guest-", re.IGNORECASE)


@contextmanager
def example_shop(api, port):
    with as_worker_of(api.desk), patch.dict(os.environ, DESK_URL=api.url):
        example = runpy.run_path(str(ROOT / "examples" / "shop" / "app.py"))
    server = uvicorn.Server(uvicorn.Config(example["app"], port=port, log_config=None, ws="none"))
    thread = threading.Thread(target=server.run)
    thread.start()
    wait_for(lambda: server.started)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
        example["desk"].close()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    port = free_port()
    url = f"http://localhost:{port}"
    options = {"DESKHAND_MODEL": "offline", "DESKHAND_ALLOWED_ORIGINS": url, "DESKHAND_GUESTS": "true"}
    with closing(Stack(bundled_binary(), tmp_path_factory.mktemp("site"), **options)) as desk:
        for article in (desk.project / "knowledge").rglob("*.md"):
            article.write_text(article.read_text().replace("https://shop.example", url))
        worker = desk.start_worker(wait=False)
        with closing(Api(desk)) as api, example_shop(api, port):
            desk.wait_for_worker(worker)
            yield SimpleNamespace(api=api, desk=desk, url=url, elsewhere=f"http://127.0.0.1:{port}")


@pytest.fixture
def tab(browser, site, monkeypatch):
    monkeypatch.chdir(site.desk.project)
    with closing(Visits(browser, site.api)) as visits:
        yield visits.signed_out
    assert visits.faults == []


def open_chat(page, url, name="Chat with us"):
    page.goto(url)
    button(page, name).click()
    return page.frame_locator("iframe")


def check_what_is_shown(page):
    frame = page.frames[-1]
    assert not INSIDES.search(frame.locator("body").inner_text())
    overflow = (
        "[...document.querySelectorAll('html, .scroll')].some(each => each.scrollWidth > each.clientWidth)"
    )
    assert not frame.evaluate(overflow)
    for each in page.frames:
        each.evaluate(f"{Axe().axe_script};null")
        assert each.evaluate("axe.run({ iframes: false })")["violations"] == []


def test_a_guest_reads_the_source_signs_in_sends_a_photo_and_sees_the_refund_after_a_reload(site, tab):
    page = tab()
    chat = open_chat(page, site.url)
    log = chat.get_by_role("log")
    expect(chat.get_by_label("Write a message")).to_be_focused()
    check_what_is_shown(page)
    say(chat, "What is your return policy?")
    expect(log).to_contain_text("30 days")
    with page.context.expect_page() as opened:
        log.get_by_role("link", name="Returns and refunds").click()
    expect(opened.value.get_by_role("heading", name="Our refund policy")).to_be_visible()
    opened.value.close()
    check_what_is_shown(page)
    (guest_token,) = page.evaluate("Object.values(localStorage)")

    button(page, "Sign in as Ada").click()
    expect(button(page, "Sign out")).to_be_visible()
    expect(log).to_contain_text("What is your return policy?")
    assert site.api.send(guest_token, "GET", "/v1/me").status_code == 401
    sent = {"name": "broken.jpg", "mimeType": "image/jpeg", "buffer": photo((320, 200))}
    chat.locator("input[type=file]").set_input_files(sent)
    say(chat, "I want my money back for ORD-1001, it arrived broken")
    expect(log).to_contain_text("Waiting for staff to approve")
    check_what_is_shown(page)

    (approval,) = site.desk.client.approvals()
    said = site.desk.client.messages(approval.thread, user="ada")
    assert (said[0].text, said[2].files[0].name) == ("What is your return policy?", "broken.jpg")
    page.goto("about:blank")
    site.desk.client.approve(approval.id, by="sam")
    assert site.desk.client.job(approval.job_id).wait(timeout=30).calls[-1].status == "ok"
    page.goto(site.url)
    page.reload()
    expect(log.locator(".prose").last).to_contain_text(
        re.compile(r"refund.*ORD-1001|ORD-1001.*refund", re.I | re.S)
    )
    expect(log.get_by_role("img", name="broken.jpg")).to_have_js_property("naturalWidth", 320)
    with page.expect_download() as download:
        log.get_by_role("link", name="broken.jpg").click()
    assert Path(download.value.path()).read_bytes().startswith(b"\xff\xd8")
    check_what_is_shown(page)
    assert [each["domain"] for each in page.context.cookies()] == ["localhost"]
    assert page.evaluate("localStorage.length") == 0

    button(page, "Sign out").click()
    expect(chat.get_by_text("How can we help?")).to_be_visible()
    expect(chat.locator("body")).not_to_contain_text("return policy")


def test_a_site_that_is_not_allowed_gets_nothing(site, tab):
    # Not `tab`'s own page, on which a breach of the frame's policy fails the test.
    page, token = tab().context.new_page(), site.desk.client.visitor_token("ada")
    with page.expect_console_message(lambda line: "DESKHAND_ALLOWED_ORIGINS" in line.text):
        page.goto(site.elsewhere)
    expect(page.locator("deskhand-chat")).to_have_count(0)
    reads = """([url, token]) => Promise.allSettled([
        fetch(`${url}/v1/guests`, { method: "POST" }),
        fetch(`${url}/v1/me`, { headers: { Authorization: `Bearer ${token}` } }),
    ]).then((all) => all.map(({ status }) => status))"""
    assert page.evaluate(reads, [site.api.url, token]) == ["rejected"] * 2
    with page.expect_event("requestfailed") as failed:
        page.evaluate(
            "src => document.body.append(Object.assign(document.createElement('iframe'), { src }))",
            f"{site.api.url}/chat",
        )
    assert "BLOCKED_BY_RESPONSE" in failed.value.failure
    page.goto(site.url)
    assert page.evaluate(reads, [site.api.url, token]) == ["fulfilled"] * 2


def test_in_chinese_on_a_phone_by_keyboard_and_with_news_while_closed(site, tab):
    page = tab(color_scheme="dark", **PHONE)
    chat = open_chat(page, f"{site.url}/?lang=zh", "在线客服")
    say(chat, "退款多久到账？")
    expect(chat.get_by_role("link", name="退货与退款")).to_be_visible()
    assert page.locator("iframe").bounding_box() == {"x": 0, "y": 0, **PHONE["viewport"]}
    check_what_is_shown(page)

    page.keyboard.press("Escape")
    launcher = button(page, "在线客服")
    expect(launcher).to_be_focused()
    job = site.desk.client.jobs(1, graphs=["desk"])[0]
    site.desk.client.take_over(job.thread, user=job.user, by="sam")
    site.desk.client.reply(job.thread, "您好，我来帮您。", user=job.user, by="sam")
    expect(launcher).to_have_class("unread")
    page.keyboard.press("Enter")
    expect(chat.get_by_role("log")).to_contain_text("您好，我来帮您。")
    check_what_is_shown(page)
    button(chat, "新对话").click()
    expect(chat.get_by_text("之前的对话")).to_be_visible()
    check_what_is_shown(page)
    chat.get_by_role("button", name="退款多久到账").click()
    expect(chat.get_by_role("log")).to_contain_text("您好，我来帮您。")


def test_a_token_that_ends_is_renewed_unnoticed_and_refusals_are_plain(site, tab, tag):
    page, client, tokens = tab(), site.desk.client, []

    def vouch(route):
        tokens.append(client.visitor_token(tag))
        route.fulfill(json={"token": tokens[-1]})

    def end_tokens():
        site.desk.redis.db.delete(*site.desk.redis.db.zrange(f"dh:v2:visitors:{keys.user_id(tag)}", 0, -1))

    page.route("**/chat-token", vouch)
    chat = open_chat(page, site.url)
    expect(chat.get_by_text("How can we help?")).to_be_visible()
    end_tokens()
    say(chat, "How long does delivery take?")
    expect(chat.locator(".prose")).to_have_count(1)
    (job,) = client.jobs(user=tag)
    end_tokens()
    client.take_over(job.thread, user=tag, by="sam")
    client.reply(job.thread, "Sam here.", user=tag, by="sam")
    expect(chat.get_by_role("log")).to_contain_text("Sam here.")
    assert len(tokens) == 3

    site.desk.redis.db.hset(f"dh:v2:quota:{keys.user_id(tag)}:today", "tokens", 10**9)
    chat.get_by_label("Write a message").fill("More")
    page.keyboard.press("Enter")
    expect(chat.get_by_text("Please try again later.")).to_be_visible()
    expect(chat.get_by_label("Write a message")).to_have_value("More")
    check_what_is_shown(page)

    page.route("**/chat-token", lambda route: route.fulfill(status=500), times=1)
    with page.expect_response("**/chat-token"):
        page.reload()
    expect(chat.get_by_role("log")).to_contain_text("Sam here.")  # And never a guest's empty chat.


def test_the_draft_of_a_new_conversation_outlasts_the_page(site, tab):
    # From the shop's own host: like a private window, this browser denies storage to another site's frame.
    page, desk = tab(), site.api.url.replace("127.0.0.1", "localhost")
    page.route("**/chat.js", lambda route: route.continue_() if desk in route.request.url else route.abort())

    def load():
        page.goto(site.url)
        page.add_script_tag(url=f"{desk}/chat.js")

    load()
    button(page, "Chat with us").click()
    box = page.frame_locator("iframe").get_by_label("Write a message")
    box.fill("Half a thought")
    load()
    expect(box).to_have_value("Half a thought")


def test_with_guests_off_a_visitor_is_asked_to_sign_in(site, tab):
    page = tab()
    headers = {"Access-Control-Allow-Origin": site.url}
    page.route("**/chat/options", lambda route: route.fulfill(json={"guests": False}, headers=headers))
    expect(open_chat(page, site.url).get_by_text("Sign in to chat")).to_be_visible()
    check_what_is_shown(page)


def test_new_guests_are_limited_by_address_and_in_all(site):
    def new_guest(address):
        headers = {"Origin": site.url, "X-Forwarded-For": address}
        return site.api.send(None, "POST", "/v1/guests", headers).status_code

    assert site.api.send(None, "POST", "/v1/guests").status_code == 403
    most = guests.PER_ADDRESS_AN_HOUR
    assert [new_guest(f"2001:db8::{number}") for number in range(most + 1)] == [201] * most + [429]
    assert new_guest("192.0.2.1") == 201
    (counts,) = site.desk.redis.db.keys("dh:v2:new_guests:*")
    site.desk.redis.db.hset(counts, "all", 200)
    assert new_guest("192.0.2.2") == 429
    site.desk.redis.db.delete(counts)


def test_an_allowed_site_may_send_any_header_to_any_route_but_no_cookie(site):
    asking = {"Access-Control-Request-Method": "DELETE", "Access-Control-Request-Headers": "x-api-key"}
    allowed = site.api.send(None, "OPTIONS", "/threads/1", {"Origin": site.url} | asking)
    assert (allowed.status_code, allowed.headers["access-control-allow-headers"]) == (200, "x-api-key")
    refused = site.api.send(None, "GET", "/v1/me", {"Origin": site.url})
    assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, site.url)
    assert "Content-Location, Location" in refused.headers["access-control-expose-headers"]
    assert "access-control-allow-credentials" not in {*allowed.headers, *refused.headers}
    assert site.api.send(None, "GET", "/chat/inbox/inbox.js").status_code == 404
