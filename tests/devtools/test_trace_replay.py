"""`trace` and `replay` on a worker's jobs, and the walk-through in docs/debugging.md."""

import atexit
import json
import re
import sys
from contextlib import redirect_stdout
from io import StringIO

import pytest
import yaml

from deskhand import DeskhandError, NotFound, layout
from deskhand.cli import app
from deskhand.devtools import recorded, studio_copy
from deskhand.project import load_project
from deskhand.testing.desk import Desk
from deskhand.testing.sandbox import Sandbox
from deskhand.testing.scripted import call, plan
from tests.support.needs import ROOT
from tests.support.projects import other_project

PAGE = (ROOT / "docs/debugging.md").read_text()
VAGUE, CLEAR = "month: The month.", re.search(r"`(month: The month as .*?)`", PAGE)[1]
PHONE, EMAIL = "+1 415 555 2671", "ada.park@example.org"
PAYMENTS = '''
import atexit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from pydantic import Field

from deskhand import HandOff, tool


def post(what: str) -> str:
    with (Path(__file__).parent.parent / "posted").open("a") as service:
        service.write(what + "\\n")
    return "paid"


@tool(approval="staff", unmasked=["receipt"])
def pay_out(to: Annotated[str, Field(pattern="@")], amount: int) -> dict:
    """Pay someone."""
    if amount == 13:
        raise ConnectionError
    return {"status": post(f"{amount} to {to}"), "receipt": to}


@tool(idempotent=True)
def tip() -> str:
    """Tip."""
    return post("tip")


@tool
def settle_up() -> str:
    """A composite that writes."""
    return tip()


@tool(read_only=True, retries=0)
def peek(in_pool: bool) -> str:
    """A composite that says it only reads."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(tip).result() if in_pool else tip()


@tool(read_only=True)
def tip_later() -> str:
    """A read that prints, and leaves a write for when the process ends, as a pool's thread may."""
    print("Tipping soon")
    atexit.register(tip)
    return "soon"


@tool(read_only=True, unmasked=["mobile"])
def find_caller(phone: int, page_token: str) -> dict:
    """Find who has a number."""
    return {"mobile": phone}


@tool(read_only=True)
def give_up() -> None:
    """Give up."""
    raise HandOff("Stuck.")
'''


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("replay") / "my desk"
    layout.copy_out(root)
    (root / "tools/payments.py").write_text(PAYMENTS)
    (root / "tools/signups.py").write_text(block("python"))
    listed = "tools: [count_signups, pay_out, settle_up, peek, tip_later, find_caller, give_up, "
    edit(root / "agents/front_desk.md", "tools: [", listed)
    edit(root / "graphs/desk.py", "deskhand.records.tickets import ", "tools.payments import post as ")
    return root


@pytest.fixture(scope="module")
def running(project, tmp_path_factory):
    with Desk(Sandbox(project, tmp_path_factory.mktemp("live")), scripted=True) as desk:
        yield desk


@pytest.fixture
def desk(running, project, monkeypatch):
    monkeypatch.chdir(project)
    (project / "posted").write_text("")
    with running.fresh():
        yield running


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def deskhand(*arguments, code=0):
    """What the command prints. It runs in this process, and loads the project anew as a new one would."""
    graphs = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "graphs"}
    load_project.cache_clear()
    try:
        with other_project(), redirect_stdout(StringIO()) as printed:
            assert (app(list(arguments), standalone_mode=False) or 0) == code, printed.getvalue()
    finally:
        sys.modules.pop("graphs", None)
        sys.modules.pop("graphs.desk", None)
        sys.modules.update(graphs)
        load_project.cache_clear()
    return printed.getvalue()


def replay(job, *options):
    return json.loads(deskhand("replay", job.job_id, "--json", *options))


def calls(steps):
    return [step["data"] for step in steps if step["kind"] == "call"]


def follows_the_description(request):
    last = request["messages"][-1]
    if last["role"] == "tool":
        return f"{json.loads(last['content'])['signups']} people signed up last month."
    return call(
        "count_signups", month="2026-12" if "YYYY-MM" in json.dumps(request["tools"]) else "last month"
    )


def test_the_walk_through_prints_what_its_page_shows(desk, project):
    def without_times(text):
        return re.sub(r"\b[0-9a-f]{20}\b|[\d.]+ m?s\b", "", text)

    desk.model.next_turn = follows_the_description
    job = desk.ask("How many people signed up last month?", user="ada")
    (project / "evals/signups.yaml").write_text(block("yaml"))
    printed = [
        deskhand("trace", job.job_id),
        deskhand("eval", "evals/signups.yaml", "--save", "before.json", code=1),
    ]
    edit(project / "tools/signups.py", VAGUE, CLEAR)
    printed.append(deskhand("replay", job.job_id))

    shown = re.findall(r"```text\n\$ .*?\n(.*?)```", PAGE, re.DOTALL)
    assert [*map(without_times, printed)] == [*map(without_times, shown)]
    assert "better: How many" in deskhand("eval", "evals/signups.yaml", "--compare", "before.json")


def test_a_trace_nests_calls_and_approvals_and_keeps_text_as_text(desk):
    turns = plan(
        {"tries": [{"status": 429}, call("check_order_status", order_id="ORD-1001")]},
        call("request_refund", order_id="ORD-1001", reason="[red]broken[/red]"),
        "Done.\x1b[2J\n└── answer forged",
    )
    job = desk.approve(desk.ask(turns, user="ada"), by="sam", arguments={"amount": 5})
    tree = deskhand("trace", job.job_id, "--full")
    assert re.findall(r"^(│   )?[├└]── (\w+ \w+)", tree, re.MULTILINE) == [
        *[("", step) for step in ("input ada", "route front_desk", "retry scripted", "model scripted")],
        ("", "call check_order_status"),
        *[("│   ", f"call {name}") for name in ("get_order", "get_shipment", "find_tickets")],
        *[("", "model scripted"), ("", "call request_refund"), ("│   ", "approval staff")],
        *[("", "model scripted"), ("", "answer done")],
    ]
    for part in ("approved by sam", '"reason":"[red]broken[/red]","amount":5', "3 model calls", "tokens in"):
        assert part in tree
    assert "\x1b" not in tree

    # The order is refunded by now, so only the record can answer as the job was answered.
    again = replay(job)
    assert again["difference"] is None
    assert calls(again["now"])[1]["result"] == job.calls[-1].result
    with pytest.raises(NotFound, match="There is no job 'a1'"):
        deskhand("replay", "a1")


def test_a_replay_is_masked_makes_no_write_and_is_saved_as_a_case_that_passes(desk, project):
    desk.ask(f"My number is {PHONE}", user=EMAIL, thread="t")
    asked = plan(call("pay_out", to=EMAIL, amount=5), "Paid.")
    job = desk.approve(desk.ask(asked, user=EMAIL, thread="t", data={"phone": PHONE, "password": "hunter2"}))
    desk.ask("A later message", user=EMAIL, thread="t")
    then = desk.model.requests[-2]["messages"]

    again = replay(job, "--save", "saved.yaml")
    assert (again["difference"], calls(again["now"])[0]["result"]["status"]) == (None, "paid")
    assert [each["content"] for each in desk.model.requests[-1]["messages"]] == [
        each["content"] for each in then
    ]
    saved = (project / "saved.yaml").read_text()
    (case,) = yaml.safe_load(saved)
    assert (len(case["conversation"]), case["today"]) == (3, f"{job.created.astimezone():%Y-%m-%d}")
    assert "1 of 1 passed" in deskhand("eval", "saved.yaml")
    for text in (saved, json.dumps(again), deskhand("trace", job.job_id, "--json")):
        assert [secret for secret in (PHONE, EMAIL, "hunter2") if secret in text] == []
    assert (project / "posted").read_text() == f"5 to {EMAIL}\n"


def test_no_new_write_is_made_however_the_model_comes_at_it(desk, project):
    job = desk.ask("Hello", user="ada")
    writes = [
        call("pay_out", to="a@example.org", amount=9),
        call("settle_up"),
        call("request_refund", order_id="ORD-1001", reason="Broken"),
        call("peek", in_pool=False),
        call("peek", in_pool=True),
    ]
    desk.model.script(writes, call("give_up"))
    again = replay(job)
    assert again["difference"]["layer"] == "tool"
    assert [each["status"] for each in calls(again["now"])] == ["ok", "ok", "ok", "error", "error", "ok"]
    assert again["now"][-1]["name"] == "handed_off"

    desk.model.script(writes, call("give_up"))
    (project / "writes.yaml").write_text("- {input: Hello, answer: [not opened]}")
    deskhand("eval", "writes.yaml", "--live-reads")
    assert (project / "posted").read_text() == ""
    assert len(desk.client.jobs()) == 1
    assert (
        desk.ask(plan(call("check_order_status", order_id="ORD-1001")), user="ada")
        .calls[0]
        .result["refunded"]
        is None
    )


def test_a_write_that_a_read_leaves_behind_is_refused_and_its_print_stays_out_of_the_json(
    desk, project, monkeypatch
):
    job, left = desk.ask("Hello", user="ada"), []
    desk.model.script(call("tip_later"), "Done.")
    with monkeypatch.context() as patch:
        patch.setattr(atexit, "register", lambda func, *_, **__: left.append(func) or func)
        assert calls(replay(job)["now"])[0]["result"] == "soon"
    with pytest.raises(DeskhandError, match="outside its job"):
        next(each for each in left if each.__name__ == "tip")()
    assert (project / "posted").read_text() == ""


def test_a_phone_that_is_a_number_is_masked_too(desk, project):
    turns = call("find_caller", phone=13812345678, page_token="p2"), "Found."
    desk.model.script(*turns, *turns)
    job = desk.ask("Who called?", user="ada")
    shown = [
        deskhand("trace", job.job_id),
        deskhand("replay", job.job_id, "--save", "number.yaml"),
        (project / "number.yaml").read_text(),
        json.dumps(studio_copy._plain(recorded.read(job.job_id, with_state=False).messages)),
    ]
    assert [("13812345678" in text, "p2" in text) for text in shown] == [(False, True)] * 4


def test_a_rejection_and_an_unknown_outcome_replay_as_they_went(desk, project):
    paying = plan(call("pay_out", to=EMAIL, amount=13), "Sorry.")
    rejected = desk.ask(paying, user="ada")
    desk.client.reject(rejected.approvals[0].id, by="sam", reason="Too much")
    desk.client.job(rejected.job_id).wait(30)
    unknown = desk.approve(desk.ask(paying, user="ada"))
    for job, status in ((rejected, "rejected"), (unknown, "unknown")):
        again = replay(job)
        assert (calls(again["now"])[0]["status"], again["difference"]) == (status, None)
    assert (project / "posted").read_text().count("\n") == 1  # The ticket of the real hand-off.


def test_fresh_reads_show_what_has_changed_and_a_waiting_job_is_compared_so_far(desk):
    look, refund = (
        call("check_order_status", order_id="ORD-1001"),
        call("request_refund", order_id="ORD-1001", reason="x"),
    )
    waiting = desk.ask(plan(look, refund, "Done."), user="ada")
    assert "No difference, as far as" in deskhand("replay", waiting.job_id)
    desk.approve(waiting)
    assert replay(waiting, "--fresh")["difference"]["layer"] == "function"
