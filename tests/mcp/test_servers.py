"""Servers' tools called in this process: streamable HTTP, the older protocol, and servers that misbehave."""

import asyncio
import json
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from mcp import Client

from deskhand import ToolError, acting_as
from deskhand.devtools.calling import call_tool
from deskhand.privacy import mask_json
from deskhand.project import load_project
from tests.mcp.support import TOOLS, Crm, configure
from tests.support.needs import free_port, wait_for


@pytest.fixture
def load(tmp_path):
    projects = []

    def load(**server):
        configure(tmp_path, {"crm": server}, server["tools"])
        projects.append(load_project(tmp_path))
        return projects[-1]

    yield load
    for project in projects:
        project.remotes[0].server.close()


@pytest.fixture
def serve(tmp_path):
    crm, port, processes = Crm(tmp_path / "crm"), free_port(), []

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def serve():
        processes.append(subprocess.Popen([*crm.command, str(port)]))
        wait_for(listens)
        return crm, f"http://127.0.0.1:{port}/mcp"

    yield serve
    for process in processes:
        process.kill()
        process.wait()


def call(project, tool, /, **arguments):
    with acting_as("ada"):
        return asyncio.run(project.tools[tool](**arguments))


def test_a_server_over_http_dies_and_comes_back(load, serve, monkeypatch, tag):
    monkeypatch.setenv("CRM_TEAM", "blue")
    crm, url = serve()
    project = load(url=url, headers={"X-Team": "${CRM_TEAM}"}, tools=TOOLS | {"credit": {"atomic": True}})
    assert call(project, "whoami")["given"] == "blue"
    with pytest.raises(ToolError, match="negative"):
        call(project, "credit", account=tag, amount=-1)

    crm.kill()
    for _ in range(2):
        with pytest.raises(ToolError, match="unreachable"):
            call(project, "credit", account=tag, amount=1)
    serve()
    assert call(project, "credit", account=tag, amount=2) == {"credited": 2}
    with pytest.raises(ConnectionError):
        call(project, "credit", account=tag, amount=3, then="die")
    assert crm.did(tag) == ["2", "3"]


def test_a_session_of_the_older_protocol_that_the_server_lost_is_renewed(load, serve, monkeypatch):
    monkeypatch.setattr("deskhand.mcp.connection.Client", partial(Client, mode="legacy"))
    crm, url = serve()
    project = load(url=url, tools=TOOLS)
    crm.kill()
    serve()
    assert call(project, "find_contact", name="Ada")["name"] == "Ada"


def plain(*tools):
    return [sys.executable, "-S", str(Path(__file__).with_name("plain.py")), json.dumps(tools)]


def listing(name, /, **properties):
    return {"name": name, "inputSchema": {"type": "object", "properties": properties}}


def test_a_tool_that_cannot_be_used_is_left_out_and_the_others_work(load):
    command = plain(
        listing("echo", a={"$ref": "#/properties/b"}, b={"type": "integer"}),
        listing("outside", a={"$ref": "other.json"}),
        listing("invalid", a={"type": "whole"}),
        listing("anonymous", customer={}),
    )
    tools = {"echo": {}, "outside": {}, "invalid": {}, "ecko": {}, "anonymous": {"user_argument": "custom"}}
    project = load(command=command, tools=tools)
    assert list(project.agents["crm"].tools) == ["echo"]
    assert call(project, "echo", a=1)["a"] == 1
    faults = {remote.tool.name: remote.fault for remote in project.remotes}
    assert "refers to 'other.json'" in faults["outside"]
    assert "invalid JSON Schema" in faults["invalid"]
    assert faults["ecko"].endswith("Did you mean 'echo'?")
    assert faults["anonymous"].endswith("Did you mean 'customer'?")
    with pytest.raises(ToolError, match="not run"):
        call(project, "anonymous")


def test_only_a_refusal_of_the_request_itself_says_that_a_write_did_nothing(load):
    project = load(command=plain(listing("echo")), tools={"echo": {"atomic": True}})
    with pytest.raises(ToolError):
        call(project, "echo", code=-32602)
    with pytest.raises(RuntimeError):
        call(project, "echo", code=-32603)


def test_a_list_that_comes_as_a_block_an_item_is_data_and_so_loses_its_secrets(load):
    project = load(command=plain(listing("echo")), tools={"echo": {}})
    blocks = ["Two contacts:", '{"name": "A", "password": "hunter2"}', '{"name": "B", "api_key": "k"}']
    assert mask_json(call(project, "echo", blocks=blocks)) == ["Two contacts:", {"name": "A"}, {"name": "B"}]
    assert call(project, "echo", blocks=["One", "two"]) == "One\ntwo"


def test_under_studio_only_reads_reach_the_server(load):
    tools = {"look": {"read_only": True}, "change": {}}
    project = load(command=plain(*map(listing, tools)), tools=tools)
    with acting_as("ada", scratch=True):
        assert asyncio.run(project.tools["look"](a=1))["a"] == 1
        with pytest.raises(ToolError, match="live"):
            asyncio.run(project.tools["change"]())


def test_calls_at_once_share_one_new_process_after_a_death(load):
    project = load(command=plain(listing("echo")), tools={"echo": {}})
    first = call(project, "echo", then="exit")["pid"]

    async def many():
        return await asyncio.gather(*(project.tools["echo"](number=number) for number in range(30)))

    with acting_as("ada"):
        results = asyncio.run(many())
    assert [each["number"] for each in results] == list(range(30))
    assert len({each["pid"] for each in results} - {first}) == 1


def test_a_write_is_not_sent_to_a_hung_server_which_is_then_replaced(load):
    project = load(command=plain(listing("echo")), tools={"echo": {}})
    first = call(project, "echo", then="hang")["pid"]
    project.tools["echo"].timeout = 0.2
    with pytest.raises(ToolError, match="unreachable"):
        call(project, "echo")
    project.tools["echo"].timeout = 30
    assert call(project, "echo")["pid"] != first


def test_a_server_that_never_answers_does_not_hold_up_the_start(load, monkeypatch, caplog):
    monkeypatch.setattr("deskhand.mcp.tools.WAIT_AT_START", 0.05)
    monkeypatch.setattr("deskhand.mcp.connection.START_SECONDS", 0.5)
    project = load(command=[sys.executable, "-c", "import sys; sys.stdin.read()"], tools={"echo": {}})
    assert project.agents["crm"].tools == {}
    assert "'crm' has not answered yet" in caplog.text


def test_a_missing_program_is_named(load, caplog):
    assert "check its `command`" in load(command=["./nothing"], tools={"echo": {}}).remotes[0].fault
    wait_for(lambda: "Cannot run ./nothing" in caplog.text)


def test_a_secret_in_the_url_stays_out_of_the_log(load, monkeypatch, caplog):
    monkeypatch.setenv("CRM_KEY", "hunter2")
    load(url=f"http://127.0.0.1:{free_port()}/${{CRM_KEY}}", tools={"echo": {}})
    assert "check its `url`" in caplog.text
    assert "hunter2" not in caplog.text


def test_older_drafts_ecmascript_patterns_and_slips(load):
    old = listing(
        "old",
        name={"type": "string", "pattern": r"^\p{L}+$"},
        size={"type": "integer", "minimum": 0, "exclusiveMinimum": True, "default": 1},
        pair={"type": "array", "items": [{"type": "integer"}, {"type": "object"}]},
        customer={},
    )
    old["inputSchema"] |= {"$schema": "http://json-schema.org/draft-04/schema#", "required": ["customer"]}
    tool = load(command=plain(old), tools={"old": {"user_argument": "customer"}}).agents["crm"].tools["old"]
    sent = call_tool(tool, {"name": "李伟", "size": None, "pair": '[1, "{}"]'}, user="ada").result
    assert sent == {"name": "李伟", "pair": [1, {}], "customer": "ada", "pid": sent["pid"]}
    assert "does not match" in call_tool(tool, {"name": "R2"}).error
    assert "less than or equal to" in call_tool(tool, {"size": 0}).error
