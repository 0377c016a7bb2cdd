"""People at the console."""

from urllib.parse import urlencode

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from deskhand.engine import credentials

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


class Visits:
    def __init__(self, browser, api):
        self._browser, self._api, self._contexts, self.faults = browser, api, [], []

    def __call__(self, user, *roles, at="chat?new=1", url=None, **options):
        """A page that has followed a sign-in link."""
        return self.sign_in(self.signed_out(**options), user, *roles, at=at, url=url)

    def sign_in(self, page, user, *roles, at="", url=None):
        token = self._api.store(
            credentials.issue("link", credentials.Holder(user, list(roles or ["customer"])))
        )
        page.goto(f"{url or self._api.url}/signin?token={token}{at and f'#{at}'}")
        expect(page.get_by_role("navigation")).to_be_visible()
        return page

    def signed_out(self, **options):
        self._contexts.append(self._browser.new_context(**{"locale": "en-GB"} | options))
        page = self._contexts[-1].new_page()
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", lambda line: "Content Security" in line.text and self.faults.append(line.text))
        return page

    def close(self):
        for context in self._contexts:
            context.close()


def place(view, **query):
    return f"{view}?{urlencode(query)}"


def say(page, text):
    box = page.locator(".composer textarea")
    box.fill(text)
    box.press("Enter")
    expect(box).to_have_value("")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def row(page, text):
    return page.locator("a.row", has_text=text)


def poll(page):
    """Have the page look for news now, as it does when its window is focused, and not some seconds later."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def audit(page):
    """axe-core finds no serious fault, light or dark, and nothing is wider than its box."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"{Axe().axe_script};null")
    for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        found = page.evaluate("rules => axe.run(rules).then(({ violations }) => violations)", rules)
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not serious, [
            (scheme, node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]
        ]
    page.emulate_media(color_scheme="light")
    assert not page.evaluate(
        "[...document.querySelectorAll('html, .scroll')].some(each => each.scrollWidth > each.clientWidth)"
    )
