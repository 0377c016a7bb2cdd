"""`tools list`, `tools check` and `tools call`, in this process."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from deskhand import ConfigError, InvalidInput, NotFound, layout
from deskhand.cli import app
from deskhand.project import load_project
from deskhand.records import database
from deskhand.testing.sandbox import Sandbox
from deskhand.toolcalls.serializing import log
from tests.mcp.support import configure
from tests.support.needs import ROOT
from tests.support.projects import other_project, write_project

OWN = '''
from deskhand import HandOff, context, tool

@tool(read_only=True, retries=0)
def handle(how: str = "a | <b>"):
    """Do [it](x)."""
    if how == "crash":
        raise KeyError("ada@example.com")
    if how == "hand off":
        raise HandOff("Needs a person")
    context().attach("note.txt", "Hello")
    return {"phone": "+8613812345678", "how": how, "shop": context().data.get("shop")}
'''
REFUND = '{"order_id": "ORD-1001", "reason": "Broken"}'
ORDER = '{"order_id": "ORD-1001"}'


@pytest.fixture(autouse=True)
def as_in_a_new_process(monkeypatch):
    monkeypatch.setattr(log, "handlers", [])
    yield
    database.close()


@pytest.fixture
def own(tmp_path):
    with other_project():
        yield write_project(tmp_path, OWN)


def tools(*arguments, code=0):
    done = CliRunner().invoke(app, ["tools", *arguments], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def called(*arguments, code=0):
    return json.loads(tools("call", *arguments, "--json", code=code).stdout)


def test_the_table_and_the_schemas():
    (row,) = (line for line in tools("list").stdout.splitlines() if line.startswith("request_refund"))
    assert row.split("   ")[0] == "request_refund(order_id, reason, amount?)"
    assert "may need approval" in row
    (sent,) = json.loads(text := tools("list", "update_ticket", "--json").stdout)
    assert sent["function"]["parameters"]["required"] == ["ticket_id"]
    assert "x-synonyms" not in text


def test_markdown_keeps_text_as_text(own):
    page = tools("list", "--markdown").stdout
    assert r"Do \[it](x)." in page
    assert r'| how | string | "a \| \<b>" |  |' in page


def test_check_fails_on_warnings_only_when_strict(own):
    assert tools("check").stdout.endswith("Errors: 0. Warnings: 3.\n")
    found = json.loads(tools("check", "--strict", "--json", code=1).stdout)
    ignoring = [word for each in found for word in ("--ignore", each["rule"])]
    assert tools("check", "--strict", *ignoring).stdout == "No faults found.\n"


def test_check_names_the_file_that_does_not_load(own):
    (own / "tools/own.py").write_text("def broken(")
    assert "error load project: tools/own.py, line 1: SyntaxError" in tools("check", code=1).stdout


def test_check_fails_once_for_an_mcp_server_that_is_down(tmp_path):
    (tmp_path / layout.MARKER).write_text("{}")
    listed = {"get_customer": {}, "get_invoice": {}}
    configure(tmp_path, {"crm": {"command": ["./nothing"], "tools": listed}}, listed)
    try:
        (found,) = json.loads(tools("check", "--json", code=1).stdout)
    finally:
        load_project(tmp_path).remotes[0].server.close()
    assert (found["level"], found["rule"], found["subject"]) == ("error", "mcp-server", "crm")
    assert "check its `command`" in found["message"]


def test_a_call_takes_the_guards():
    found = called("check_order_status", ORDER, "--user", "ada")
    assert [step["name"] for step in found["calls"]] == ["get_order", "get_shipment", "find_tickets"]
    assert "could not find" in called("check_order_status", ORDER, "--user", "bo", code=1)["error"]
    assert "roles" in called("check_order_status", ORDER, "--role", "analyst", code=1)["error"]
    assert "order_id: Field required" in tools("call", "check_order_status", code=1).stderr


def test_a_write_needs_its_approval_and_scratch_leaves_the_records_alone():
    def refunded():
        return called("check_order_status", ORDER)["result"]["refunded"]

    assert "Refund 142.00 USD" in tools("call", "request_refund", REFUND, code=1).stderr
    assert refunded() is None
    tools("call", "create_support_ticket", '{"description": "Zebra"}', "--scratch")
    assert called("find_tickets", '{"query": "Zebra"}')["result"]["tickets"] == []
    tools("call", "request_refund", REFUND, "--approve")
    assert refunded() == "142.00"


def test_a_result_is_masked_and_its_files_are_saved(own):
    shown = tools("call", "handle", '{"how": "今天"}', "--data", '{"shop": 7}').stdout
    assert json.loads(shown) == {"phone": "[PHONE]", "how": "今天", "shop": 7}
    assert Path("note.txt").read_text() == "Hello"
    assert "Needs a person" in tools("call", "handle", '{"how": "hand off"}').stderr


def test_a_crash_is_shown_with_its_line(own):
    shown = tools("call", "handle", '{"how": "crash"}', code=1).stderr
    assert "KeyError: '[EMAIL]' (tools/own.py, line 8)" in shown


@pytest.mark.parametrize("arguments", ["{order_id: 1}", "[]", '{"a": NaN}', "[" * 100_000], ids=len)
def test_bad_json_is_refused(arguments):
    with pytest.raises(InvalidInput, match="one JSON object"):
        tools("call", "get_order", arguments)


def test_an_unknown_tool_is_refused():
    with pytest.raises(NotFound, match="Did you mean 'get_order'"):
        tools("call", "get_ordr")


def test_a_sandbox_calls_as_any_user_and_never_takes_a_database(tmp_path):
    sandbox = Sandbox(ROOT, tmp_path)
    assert sandbox.call("request_refund", json.loads(REFUND), user="ada", approve=False).status == "rejected"
    with pytest.raises(ConfigError, match="leave DESKHAND_DATABASE_URL out"):
        Sandbox(ROOT, tmp_path, {"DESKHAND_DATABASE_URL": "sqlite:///live.sqlite"})
