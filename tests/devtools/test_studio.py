"""`deskhand studio JOB`, through the SDK that Studio's page uses. The tests share one server."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
from langgraph_sdk import get_sync_client

from deskhand import layout
from deskhand.testing.desk import Desk
from deskhand.testing.sandbox import Sandbox
from deskhand.testing.scripted import KEY, call, hidden, plan
from tests.support.commands import COMMAND, refusal
from tests.support.needs import free_port, wait_for

PHONE, EMAIL = "+1 415 555 2671", "ada.park@example.org"
REFUND = "I want my money back for ORD-1001, it is broken"
PAYMENTS = '''
from pathlib import Path
from typing import Annotated

from pydantic import Field

from deskhand import HandOff, tool


def post(what: str):
    with (Path(__file__).parent.parent / "posted").open("a") as service:
        service.write(what + "\\n")
    return "paid"


@tool(approval="staff", unmasked=["receipt"])
def pay_out(to: Annotated[str, Field(pattern="@")]) -> dict:
    """Pay someone."""
    return {"status": post("payment"), "receipt": to}


@tool(read_only=True)
def give_up() -> None:
    """Give up."""
    raise HandOff("Stuck.")
'''
GUARDED = """
from langgraph.graph import START, StateGraph

from deskhand import ToolError, context, nodes
from tools.payments import pay_out


def guard(state: nodes.State):
    text = state["messages"][-1].text
    seen = [f"{context().user} {text}", pay_out(text)]
    try:
        pay_out("bo@example.org")
    except ToolError as error:
        seen.append(str(error))
    return {"messages": [("ai", "|".join(seen))]}


graph = StateGraph(nodes.State).add_node(guard).add_edge(START, "guard").compile()
"""


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """A worker has paid out once, for real, and that job is open in Studio. The live settings stay in force."""
    root = tmp_path_factory.mktemp("studio") / "my desk"
    layout.copy_out(root)
    (root / "tools/payments.py").write_text(PAYMENTS)
    (root / "graphs/guarded.py").write_text(GUARDED)
    (root / ".env").write_text("LANGSMITH_TRACING=true\n")
    for file, old, new in [
        ("langgraph.json", '"graphs": {', '"graphs": {"guarded": "./graphs/guarded.py:graph", '),
        ("agents/front_desk.md", "tools: [", "tools: [pay_out, give_up, "),
        ("graphs/desk.py", "deskhand.records.tickets import ", "tools.payments import post as "),
    ]:
        (root / file).write_text((root / file).read_text().replace(old, new))

    sandbox = Sandbox(root, tmp_path_factory.mktemp("live"))
    with Desk(sandbox, scripted=True) as desk:
        desk.ask(f"Hello, my number is {PHONE}", user="bo", thread="t")
        look, pay = call("check_order_status", order_id="ORD-1002"), call("pay_out", to=EMAIL)
        job = desk.approve(desk.ask(plan(look, hidden(pay), "Paid."), user="bo", thread="t"))
        desk.ask("A later message", user="bo", thread="t")
        with sandbox.entered("scripted", OPENAI_BASE_URL=desk.model.url, OPENAI_API_KEY=KEY):
            environment = {**os.environ, "DESKHAND_MODEL": "offline", "PYTHON_DOTENV_DISABLED": ""}
        port, log = free_port(), root.parent / "log"
        with log.open("w") as output:
            command = [*COMMAND, "studio", job.job_id, "--port", str(port)]
            server = subprocess.Popen(command, cwd=root, env=environment, stdout=output, stderr=output)
        try:
            thread = wait_for(lambda: opened(server, log), timeout=120)
            with get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None) as client:
                yield SimpleNamespace(client=client, thread=thread, root=root, desk=desk)
            server.send_signal(signal.SIGTERM)
            server.wait(30)
        finally:
            server.kill()
            server.wait()
        assert len(desk.client.jobs()) == 3

    assert (root / "posted").read_text() == "payment\n"
    with closing(sqlite3.connect(sandbox.folder / "records.sqlite")) as live:
        assert not live.execute("select * from deskhand_refunds where order_id = 'ORD-1001'").fetchall()
    assert not (root / ".langgraph_api").exists()
    assert not re.search("Blocking|Traceback|langsmith", log.read_text())


def opened(server, log):
    assert server.poll() is None, log.read_text()
    found = re.search(r"threadId=(\S+)\n", log.read_text())
    return found and found[1]


def run(studio, thread, text=None, **options):
    said = {"messages": [{"role": "user", "content": text}]} if text else None
    return studio.client.runs.wait(thread, "desk", input=said, **options)


def new_thread(studio):
    return studio.client.threads.create()["thread_id"]


def before(studio, thread, node):
    """The thread's checkpoints from which this node is next, oldest first."""
    return [each for each in studio.client.threads.get_history(thread, limit=99) if each["next"] == [node]][
        ::-1
    ]


def as_ada(**more):
    return {"context": {"user": "ada", "roles": ["customer", "analyst"], **more}}


def test_the_graph_and_its_schemas_load(studio):
    graph = studio.client.assistants.get_graph("desk")
    steps = {"router", "front_desk", "analytics", "tools", "approval", "hand_off"}
    assert {node["id"] for node in graph["nodes"]} == {"__start__", *steps, "__end__"}
    assert {("tools", "approval"), ("approval", "tools")} < {
        (e["source"], e["target"]) for e in graph["edges"]
    }
    assert {each["graph_id"] for each in studio.client.assistants.search()} == {
        "desk",
        "backlog_review",
        "guarded",
    }
    (assistant,) = studio.client.assistants.search(graph_id="desk")
    schemas = studio.client.assistants.get_schemas(assistant["assistant_id"])
    assert list(schemas["input_schema"]["properties"]) == ["messages"]
    assert list(schemas["context_schema"]["properties"]) == ["user", "roles", "model"]


def test_a_run_steps_node_by_node_and_an_edited_state_forks(studio):
    thread, text, visited = new_thread(studio), "Where is my order ORD-1001?", []
    for _ in range(4):
        state = run(studio, thread, text, interrupt_after="*", **as_ada())
        text = None
        visited += studio.client.threads.get_state(thread)["next"]
    assert visited == ["front_desk", "tools", "front_desk"]
    assert "delivered" in state["messages"][-1]["content"]

    (asked,) = before(studio, thread, "tools")
    reply = asked["values"]["messages"][-1]
    reply["tool_calls"][0]["args"]["order_id"] = "ORD-1002"
    fork = studio.client.threads.update_state(thread, {"messages": [reply]}, checkpoint=asked["checkpoint"])
    forked = run(studio, thread, checkpoint=fork["checkpoint"], **as_ada())
    assert (forked["messages"][-2]["status"], len(forked["messages"])) == ("error", 4)
    assert "ORD-1002" in forked["messages"][-2]["content"]


def test_an_approval_is_answered_and_can_be_answered_otherwise_on_a_fork(studio):
    thread = new_thread(studio)
    (paused,) = run(studio, thread, REFUND, **as_ada())["__interrupt__"]
    assert "Refund 142.00 USD" in paused["value"]["approvals"][0]["summary"]
    result = run(studio, thread, command={"resume": "yes"}, **as_ada())["messages"][-2]
    assert (result["status"], result["content"][:7]) == ("success", "Not run")

    asked = before(studio, thread, "tools")[0]
    assert run(studio, thread, checkpoint=asked["checkpoint"], **as_ada())["__interrupt__"]
    result = run(studio, thread, command={"resume": "no"}, **as_ada())["messages"][-2]
    assert (result["status"], "Staff rejected it" in result["content"]) == ("error", True)


def test_slow_tools_run_inline(studio):
    state = run(studio, new_thread(studio), "export revenue by month as a csv file", **as_ada())
    assert ".csv" in state["messages"][-1]["content"]


def test_the_model_is_a_setting_and_a_hand_off_opens_no_ticket(studio):
    state = run(studio, new_thread(studio), plan(call("give_up")), **as_ada(model="another"))
    assert "passed this to a person" in state["messages"][-1]["content"]
    assert studio.desk.model.requests[-1]["model"] == "another"
    assert (studio.root / "posted").read_text() == "payment\n"


def test_a_workers_job_opens_masked_with_its_history_and_is_not_paid_again(studio):
    history = studio.client.threads.get_history(studio.thread, limit=99)[::-1]
    turn = ["front_desk", "tools"]
    assert [node for each in history for node in each["next"]] == ["router", *turn, *turn, "front_desk"]
    messages = history[-1]["values"]["messages"]
    assert [each["type"] for each in messages] == ["human", "ai", "human", "ai", "tool", "ai", "tool", "ai"]
    assert messages[0]["content"].startswith("Hello, my number is [PHONE_")

    paying = before(studio, studio.thread, "tools")[1]
    scripted = {"context": {"model": "scripted"}}
    assert run(studio, studio.thread, checkpoint=paying["checkpoint"], **scripted)["__interrupt__"]
    forked = run(studio, studio.thread, command={"resume": True}, **scripted)["messages"]
    assert (json.loads(forked[-2]["content"])["status"], forked[-1]["content"]) == ("paid", "Paid.")
    assert (studio.root / "posted").read_text() == "payment\n"
    everything = json.dumps(studio.client.threads.get_history(studio.thread, limit=99))
    assert PHONE not in everything
    assert EMAIL not in everything


def test_a_plain_graph_calls_tools_on_the_sample_shop_and_makes_no_write(studio):
    thread, wait = new_thread(studio), studio.client.runs.wait
    (asked,) = wait(thread, "backlog_review", input={"days": 7})["__interrupt__"]
    assert len(wait(thread, "backlog_review", command={"resume": "yes"})["raised"]) == 3
    (again,) = wait(new_thread(studio), "backlog_review", input={"days": 7})["__interrupt__"]
    assert again["value"] == asked["value"]


def test_a_guard_sees_the_masked_message_and_its_writes_are_approved_and_not_run(studio):
    thread, said = new_thread(studio), {"messages": [{"role": "user", "content": EMAIL}]}
    for _ in range(2):
        state = studio.client.runs.wait(
            thread, "guarded", **({"input": said} if said else {"command": {"resume": "yes"}})
        )
        assert state["__interrupt__"][0]["value"]["approvals"][0]["tool"] == "pay_out"
        said = None
    seen, *results = studio.client.runs.wait(thread, "guarded", command={"resume": "no"})["messages"][-1][
        "content"
    ].split("|")
    assert (seen[:10], [each[:8] for each in results]) == ("bo [EMAIL_", ["Not run,", "Not run."])


def test_what_cannot_be_served_is_refused_in_a_sentence():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in refusal("studio", "--port", str(taken.getsockname()[1]))
    assert "never makes a write" in refusal(
        "studio", "a1", "--run", "request_refund", "--port", str(free_port())
    )
    lacking = "import sys; sys.modules['langgraph_api'] = None; from deskhand.cli import main; main()"
    command = [sys.executable, "-P", "-c", lacking, "studio", "--port", str(free_port())]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), "extra `studio`" in done.stderr) == (1, 1, True)
