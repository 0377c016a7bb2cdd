"""Signing in, languages, keyboards, phones, proxies, and what is shown when the desk is unwell."""

import re

from playwright.sync_api import expect

from deskhand.engine import credentials
from tests.api.console.visiting import PHONE, button, go, poll, row, say
from tests.support.needs import ROOT

STATIC = ROOT / "deskhand" / "api" / "console" / "static"


def test_a_key_signs_in_by_keyboard_alone_and_the_session_ends_with_it(visit, api, tag):
    page = visit.signed_out()
    page.goto(api.url)
    page.get_by_label("Your key").fill("dh_wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That key is unknown or revoked.")
    expect(page.get_by_label("Your key")).to_be_focused()
    page.keyboard.type(f"{api.key(tag)}\n")
    expect(page.get_by_label("Write a message")).to_be_focused()
    page.keyboard.type("One")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("two\n")
    expect(page.locator(".bubble")).to_have_js_property("textContent", "One\ntwo")
    expect(row(page, "One")).to_be_visible()
    page.keyboard.press("Shift+Tab")
    expect(row(page, "One")).to_be_focused()

    api.store(credentials.revoke(tag))
    poll(page)
    expect(page.locator(".banner")).to_contain_text("Your session has ended.")
    page.get_by_role("link", name="Sign in again").click()
    expect(page.get_by_label("Your key")).to_be_visible()


def test_in_chinese_on_a_phone(visit, api, desk, tag):
    page = visit(tag, "*", locale="zh-CN", color_scheme="dark", **PHONE)
    page.get_by_label("输入消息").fill("你好")
    page.get_by_label("输入消息").dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    say(page, f"你好{'w' * 200}")
    expect(page.locator(".prose")).to_contain_text("你好")
    assert len(desk.client.jobs(user=tag)) == 1

    def fits():
        widths = (
            "[...document.querySelectorAll('html, .scroll')].map(each => each.scrollWidth - each.clientWidth)"
        )
        return not any(page.evaluate(widths))

    assert fits()
    page.get_by_label("返回列表").click()
    for view in ("对话", "工单", "任务"):
        go(page, view)
        expect(page.get_by_role("heading", level=1)).to_have_text(view)
        page.locator("a.row").first.click()
        expect(page.locator(".detail :is(.lead, .bubble)")).to_be_visible()
        expect(page.locator(".list")).to_be_hidden()
        assert fits()
    button(page, "退出登录").click()
    expect(page).to_have_title("登录 Deskhand")
    page.goto(f"{api.url}/signin?token=used")
    expect(page.get_by_role("alert")).to_have_text("该链接已被使用或已过期。")


def test_every_sentence_has_its_chinese_and_no_more():
    code = "".join(path.read_text() for path in STATIC.rglob("*.js"))
    chinese = dict(re.findall(r'"(.+)":\s+"(.+)",', (STATIC / "core" / "chinese.js").read_text()))
    assert set(re.findall(r'\bt\(\s*"([^"]+)"', code)) == set(chinese)
    for pair in chinese.items():
        assert len({frozenset(re.findall(r"\{\w+\}", each)) for each in pair}) == 1, pair


def test_every_address_stays_under_a_proxys_prefix(visit, api, tag):
    page, asked = visit(tag, "staff"), []
    page.goto("about:blank")

    def forward(route):
        asked.append(route.request.url)
        route.continue_(url=route.request.url.replace("/desk/", "/", 1))

    page.route("**/*", forward)
    page.goto(f"{api.url}/desk/")
    with page.expect_request("**/thread/events?*"):
        say(page, "Hello **you**")
    expect(page.locator(".prose strong")).to_have_text("you")
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".step").first).to_be_visible()
    assert page.url.startswith(f"{api.url}/desk/#jobs")
    assert [url for url in asked if not url.startswith(f"{api.url}/desk/")] == []


def test_a_hidden_tab_lets_go_of_its_stream_and_catches_up(visit, desk, tag):
    def hide(hidden):
        page.evaluate(
            """value => {
              Object.defineProperty(document, "hidden", { value, configurable: true });
              document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    page = visit(tag)
    with page.expect_response("**/thread/events?*"):
        say(page, "One")
    with page.expect_event("requestfailed", lambda request: "thread/events" in request.url):
        hide(True)
    desk.run("Two", user=tag, thread=page.url.partition("thread=")[2])
    hide(False)
    expect(page.locator(".prose")).to_have_text(["You said: One", "You said: Two"])


def test_the_console_outlives_the_worker_and_the_api(visit, api, desk, tag):
    page, sam = visit(tag), visit("sam", "staff", at="health")
    desk.workers[-1].terminate()
    desk.workers[-1].wait()
    try:
        say(page, "Anyone there?")
        poll(page), poll(sam)
        expect(page.locator(".banner")).to_contain_text("Answers are delayed")
        expect(sam.get_by_text("No worker takes the jobs queue.")).to_be_visible()
        api.stop()
        poll(page), go(sam, "Tickets")
        expect(page.locator(".banner")).to_contain_text("cannot be reached")
        expect(page.locator(".bubble")).to_have_text("Anyone there?")
        expect(sam.get_by_text("This cannot be shown")).to_be_visible()
    finally:
        worker = desk.start_worker(wait=False)
        api.stop()
        api.start()
        desk.wait_for_worker(worker)
    poll(page), poll(sam)
    expect(page.locator(".prose")).to_have_text("You said: Anyone there?")
    expect(page.locator(".banner")).to_be_empty()
    expect(sam.locator("a.row")).to_have_count(10)
