"""The graph under a real `langgraph dev`."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from deskhand import layout
from deskhand.settings import settings
from tests.support.needs import free_port, wait_for


@pytest.fixture
def studio(tmp_path):
    layout.copy_out(tmp_path / "desk")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [
        Path(sys.executable).with_name("langgraph"),
        "dev",
        "--port",
        str(port),
        "--no-browser",
        "--no-reload",
    ]
    with (tmp_path / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=tmp_path / "desk", stdout=log, stderr=log, process_group=0)

    def is_up():
        assert server.poll() is None, (tmp_path / "log").read_text()
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"{url}/ok").is_success

    try:
        wait_for(is_up, timeout=120)
        with get_sync_client(url=url, api_key=None) as client:
            yield client
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_the_graph_loads_and_runs_on_scratch_records(studio):
    nodes = {node["id"] for node in studio.assistants.get_graph("desk")["nodes"]}
    assert nodes == {
        "__start__",
        "router",
        "front_desk",
        "analytics",
        "tools",
        "approval",
        "hand_off",
        "__end__",
    }

    def run(thread, text=None, **options):
        said = {"messages": [{"role": "user", "content": text}]} if text else None
        return studio.runs.wait(thread, "desk", input=said, **options)

    thread = studio.threads.create()["thread_id"]
    assert "delivered" in run(thread, "Where is my order ORD-1001?")["messages"][-1]["content"]
    assert ".csv" in run(thread, "export revenue by month as a csv file")["messages"][-1]["content"]
    (paused,) = run(thread, "I want my money back for ORD-1001, it is broken")["__interrupt__"]
    assert paused["value"]["approvals"][0]["tool"] == "request_refund"
    assert run(thread, command={"resume": "yes"})["messages"][-2]["status"] == "success"
    assert not (settings().home / "records.sqlite").exists()
