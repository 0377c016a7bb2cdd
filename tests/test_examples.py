"""Every file of examples/, copied into a new project and run against stand-ins."""

import json
import re
import runpy
import shutil
import sys

import aiohttp
import pytest
from fastapi.testclient import TestClient

from deskhand import layout
from deskhand.devtools import lint
from deskhand.testing import call
from deskhand.testing.desk import Desk
from deskhand.testing.sandbox import Sandbox
from tests.support.needs import ROOT
from tests.support.projects import other_project
from tests.support.services import services


@pytest.fixture(scope="module")
def outside():
    with services() as seen:
        yield seen


@pytest.fixture(scope="module")
def sandbox(outside, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    layout.copy_out(folder / "project")
    shutil.copytree(ROOT / "examples", folder / "project", dirs_exist_ok=True)
    with other_project():
        yield Sandbox(folder / "project", folder, outside.environment)


@pytest.fixture(scope="module")
def running(sandbox):
    with Desk(sandbox, scripted=True) as desk:
        yield desk


@pytest.fixture
def desk(running):
    with running.fresh():
        yield running


def test_they_lint_clean(sandbox):
    assert lint.check(sandbox.root) == []


def test_the_weather_and_each_way_that_it_fails(sandbox, monkeypatch):
    assert sandbox.call("get_weather", {"city": "Leeds"}).result == {
        "city": "Leeds",
        "celsius": 3,
        "raining": True,
    }
    assert "no city called 'Leeds&x=1'" in sandbox.call("get_weather", {"city": "Leeds&x=1"}).error
    assert "not answering" in sandbox.call("get_weather", {"city": "Broken"}).error
    monkeypatch.setattr(sys.modules["tools.weather"], "TIMEOUT", aiohttp.ClientTimeout(total=0.05))
    assert "not answering" in sandbox.call("get_weather", {"city": "Slow"}).error


def test_the_composite_records_its_steps_and_survives_without_news(sandbox):
    both = sandbox.call("query_stock_and_news", {"symbol": "ACME"})
    assert both.result == {
        "symbol": "ACME",
        "price": "12.50",
        "currency": "USD",
        "news": ["Acme opens a plant"],
    }
    assert {step.name for step in both.calls} == {"get_stock_price", "get_stock_news"}
    quiet = sandbox.call("query_stock_and_news", {"symbol": "QUIET"}).result
    assert (quiet["price"], "not answering" in quiet["note"]) == ("3.00", True)
    assert "No stock has" in sandbox.call("query_stock_and_news", {"symbol": "NONE"}).error


def test_the_erp_shows_and_refunds_only_the_callers_order_once(sandbox, outside):
    order, refund = {"order_id": "A-17"}, {"order_id": "A-17", "reason": "Cracked"}
    shown = sandbox.call("check_order_status", order, user="mei").result
    assert shown == {"order_id": "A-17", "status": "delivered", "total": "59.80"}
    assert "could not find" in sandbox.call("check_order_status", order, user="ada").error
    assert "could not find" in sandbox.call("request_refund", refund, user="ada", approve=True).error

    asked = sandbox.call("request_refund", refund, user="mei")
    assert (asked.approval.summary, outside.refunds) == ("Refund 59.80 of order A-17 to mei.", {})
    assert sandbox.call("request_refund", refund, user="mei", approve=True).status == "ok"
    assert "already been refunded" in sandbox.call("request_refund", refund, user="mei", approve=True).error


def test_a_subject_cannot_add_a_header(sandbox):
    mail = {"to": "ada@example.com", "subject": "Hi\nBcc: bo@example.com", "body": "Hi"}
    assert "Bad arguments" in sandbox.call("send_email", mail, approve=True).error


def test_the_chain_sends_mail_only_after_the_users_yes(desk, outside):
    def reply(request):
        """Each step takes its arguments from the last one's result, as a model would."""
        said = [each["content"] for each in request["messages"] if each["role"] in ("user", "tool")]
        match said:
            case [_]:
                return call("get_weather", city="Leeds")
            case [_, weather]:
                return call("suggest_clothing", **{k: json.loads(weather)[k] for k in ("celsius", "raining")})
            case [asked, _, clothes]:
                to = re.search(r"\[EMAIL_\w+\]", asked)[0]
                return call("send_email", to=to, subject="今天", body=" and ".join(json.loads(clothes)))
        return "It is on its way."

    desk.model.next_turn = reply
    waiting = desk.ask("What should I wear in Leeds? Email it to ada@example.com", user="ada", thread="t")
    assert (waiting.status, waiting.agent, outside.mail) == ("needs_approval", "assistant", [])
    assert "Send this to ada@example.com?" in waiting.answer

    assert desk.ask("yes", user="ada", thread="t").answer == "It is on its way."
    (mail,) = outside.mail
    assert (mail["To"], mail["Subject"]) == ("ada@example.com", "今天")
    assert mail.get_content().strip() == "a winter coat and an umbrella"
    assert "ada@example.com" not in json.dumps(desk.model.requests)


def test_the_web_view_streams_to_a_signed_in_user(desk, sandbox):
    view = runpy.run_path(str(sandbox.root / "web_view.py"))

    def events(text):
        body = browser.post("/chat/t1", json={"text": text}).text
        return [(kind, json.loads(data)) for kind, data in re.findall(r"event: (.*)\ndata: (.*)", body)]

    with TestClient(view["app"]) as browser:
        assert browser.post("/chat/t1", json={"text": "Hello"}).status_code == 401
        view["app"].dependency_overrides[view["signed_in_user"]] = lambda: "mei"
        assert browser.post("/chat/t1", json={"text": ""}).status_code == 422

        desk.model.script(call("check_order_status", order_id="A-17"), "It was delivered.")
        *earlier, last = events("Where is my order A-17?")
        assert [data["status"] for kind, data in earlier if kind == "call"] == ["running", "ok"]
        assert "".join(data["text"] for kind, data in earlier if kind == "token") == "It was delivered."
        assert last == ("answer", {"status": "done", "text": "It was delivered."})

        desk.model.script(call("request_refund", order_id="A-17", reason="Cracked"))
        assert events("Refund it")[-1][1]["status"] == "needs_approval"
