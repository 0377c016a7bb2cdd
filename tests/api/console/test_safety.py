"""What people, tools and models write stays text, and no other site can act through a visitor."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from deskhand.testing.scripted import call
from tests.api.console.visiting import button, go, place, row


@pytest.fixture
def other_site():
    """It serves `page`, and records in `asked` what was fetched from it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(site.page.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url, site.page, site.asked = f"http://127.0.0.1:{site.server_port}", "", []
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        site.shutdown()


def test_markup_stays_text_in_every_view(visit, desk, tag, other_site):
    markup = f"<script>alert(1)</script><img src={other_site.url}/a onerror=alert(1)><b>{tag}</b>"
    desk.model.script(
        call("create_support_ticket", description=markup),
        f"{markup}\n\n![logo]({other_site.url}/b) [run](javascript:alert(1)) [out](signout) [help]({other_site.url})",
        call("pay_big", tag=markup, amount=100),
    )
    job = desk.run(markup, user=tag, thread="t", agent="front_desk")

    def shows_as_text(page, selector):
        expect(page.locator(selector).first).to_contain_text(markup)
        assert page.locator("main :is(script, img, b)").count() == 0

    ada = visit(tag, at="chat?thread=t")
    expect(ada.locator(".prose a")).to_have_text(["help"])
    for selector in (".bubble", ".prose", "h2"):
        shows_as_text(ada, selector)
    expect(ada.locator("a.row")).to_contain_text(markup[:70])  # A title is cut.
    go(ada, "Tickets")
    row(ada, tag).click()
    shows_as_text(ada, ".history")

    (approval,) = desk.run("Pay", user=tag, thread="t").approvals
    desk.run(markup, user=tag, thread="t")
    sam = visit("sam", "staff", at=place("jobs", id=job.job_id))
    shows_as_text(sam, ".step.call pre:has-text('ticket_id')")
    sam.goto(f"{sam.url.partition('#')[0]}#{place('inbox', approval=approval.id)}")
    shows_as_text(sam, "form.card .note")
    expect(sam.get_by_label("tag text")).to_have_value(markup)
    assert other_site.asked == []

    refusal = sam.evaluate(
        "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    )
    assert refusal == "TypeError"


def test_another_sites_form_neither_acts_nor_signs_in(visit, api, desk, tag, other_site):
    """On another port of the same host, which is the hard case: the browser does send the cookie."""
    desk.model.script(call("pay_big", tag=tag, amount=100))
    job = desk.submit("Pay")
    (approval,) = job.wait(timeout=60).approvals
    other_site.page = f"""
        <form method=post action="{api.url}/v1/approvals/{approval.id}/approve"><button>approve</button></form>
        <form method=post action="{api.url}/signout"><button>signout</button></form>
        <form method=post action="{api.url}/signin">
          <input name=key value={api.key(tag)}><button>signin</button>
        </form>"""
    sam = visit("sam", "staff")
    for action in ("approve", "signout", "signin"):
        sam.goto(other_site.url)
        with sam.expect_response(f"**/{action}") as answer:
            button(sam, action).click()
        assert answer.value.status == 403
        sam.wait_for_url(f"**/{action}")
    assert job.result().status == "needs_approval"
    sam.goto(api.url)
    expect(sam.locator(".me strong")).to_have_text("sam")


def test_only_the_consoles_own_assets_are_served_and_only_with_a_key(api, tag):
    key = api.key(tag)
    paths = ["/static/main.js", "/static/%2e%2e/pages.py", "/static/core", "/static/%00"]
    assert [api.send(key, "GET", path).status_code for path in paths] == [200, 404, 404, 404]
    assert api.send(None, "GET", paths[0]).status_code == 401
    assert api.send(None, "POST", "/markdown", json={"text": "a"}).status_code == 401
    assert api.send(key, "POST", "/markdown", json={"text": 1}).status_code == 422
