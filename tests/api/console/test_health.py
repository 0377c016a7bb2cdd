"""A view that cannot ask the desk never stays green."""

import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.api.console.visiting import audit, go, poll

pytestmark = pytest.mark.slow


def test_health_is_unknown_while_the_desk_is_away_redis_is_frozen_or_the_session_has_ended(visit, desk):
    sam = visit("sam", "staff", at="health")
    sam.clock.install()
    green = sam.locator(".good")

    @contextmanager
    def away():
        sam.route("**/*", lambda route: route.abort())
        poll(sam)
        yield
        sam.unroute_all()

    @contextmanager
    def frozen():
        desk.redis.process.send_signal(signal.SIGSTOP)
        try:
            with sam.expect_request("**/v1/status"):
                poll(sam)
            sam.clock.fast_forward(7000)
            yield
        finally:
            desk.redis.process.send_signal(signal.SIGCONT)

    @contextmanager
    def signed_out():
        sam.context.clear_cookies()
        poll(sam)
        yield

    expect(green.first).to_be_visible()
    audit(sam)
    for trouble in (away, frozen, signed_out):
        expect(green.first).to_be_visible()
        with trouble():
            expect(sam.get_by_text("Health is unknown")).to_be_visible()
            expect(sam.get_by_text("Not up to date.")).to_be_visible()
            expect(sam.locator(".count")).to_have_text("?")
            expect(green).to_have_count(0)
        poll(sam)
    audit(sam)


def test_an_empty_inbox_is_not_all_clear_once_it_cannot_be_read(visit):
    sam = visit("sam", "staff", at="health")
    sam.route("**/v1/inbox?*", lambda route: route.fulfill(json={"items": [], "more": False}))
    go(sam, "Inbox")
    expect(sam.get_by_text("All clear")).to_be_visible()
    sam.route("**/v1/inbox?*", lambda route: route.fulfill(status=502))
    poll(sam)
    expect(sam.get_by_text("Not up to date.")).to_be_visible()
    expect(sam.get_by_text("All clear")).to_be_hidden()
