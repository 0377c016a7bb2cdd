"""`deskhand studio --live`, through the SDK that Studio's page uses."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import httpx
import pytest
from langgraph_sdk import get_sync_client

from deskhand.engine import keys
from deskhand.engine.run_options import run_id
from deskhand.testing.scripted import call, hidden, plan
from tests.api.agent_server.conftest import Server
from tests.support.archive import archive_now
from tests.support.commands import COMMAND
from tests.support.graphs import start
from tests.support.needs import wait_for

pytestmark = pytest.mark.slow
PHONE = "+1 415 555 2671"


@contextmanager
def studio_on(desk):
    log = desk.folder / "studio.log"
    with log.open("w") as output:
        command = [*COMMAND, "studio", "--live"]
        process = subprocess.Popen(
            command, cwd=desk.project, env=desk.environment, stdout=output, stderr=output
        )

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"baseUrl=(\S+)", log.read_text())

    try:
        yield wait_for(address, timeout=120)[1], process
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with (
        Server(tmp_path_factory.mktemp("live")) as server,
        studio_on(server.desk) as (url, process),
        get_sync_client(url=url, api_key=None, timeout=60) as studio,
    ):
        yield SimpleNamespace(desk=server.desk, url=url, studio=studio, receiver=server.receiver)
        sandbox = subprocess.run(["pgrep", "-aP", str(process.pid)], capture_output=True, text=True).stdout
        process.send_signal(signal.SIGINT)
        process.wait(60)
        assert not Path(sandbox.split()[-1]).exists()
        assert not Path("/proc", sandbox.split()[0]).exists()


def id_of(job, user):
    return str(UUID(keys.thread_id(user, job.thread)))


def test_only_the_secret_address_answers_and_only_studios_page(live):
    root = live.url.rpartition("/")[0]
    assert httpx.get(f"{live.url}/ok").status_code == 200
    for url in (f"{root}/ok", f"{root}/threads/search", f"{live.url[:-1]}/ok", f"{live.url}/v1/jobs"):
        assert httpx.get(url).status_code == 404
    for origin, status in [("https://smith.langchain.com", 200), ("https://shop.example", 400)]:
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        assert httpx.options(f"{live.url}/threads", headers=asking).status_code == status


def test_a_queued_job_is_watched_as_it_runs_and_cannot_be_disturbed(live, tag):
    job = start(live.desk, "steps", tag, "gate", "look", user=tag)
    thread, run = id_of(job, tag), run_id(job.id)
    wait_for(lambda: live.studio.threads.get_state(thread)["next"] == ["second"])
    assert [each["thread_id"] for each in live.studio.threads.search(status="busy")] == [thread]
    for change in (lambda: live.studio.runs.cancel(thread, run), lambda: live.studio.threads.delete(thread)):
        with pytest.raises(httpx.HTTPStatusError, match="only reads"):
            change()
    left = live.studio.runs.join_stream(thread, run, cancel_on_disconnect=True)
    next(left)
    left.close()

    watched = live.studio.runs.join_stream(thread, run)
    next(watched)
    live.desk.open_gate(tag)
    assert list(watched)[-1].data["log"][-1] == "third"
    assert job.wait(timeout=30).status == "done"


def test_a_fork_of_a_conversation_makes_no_write_and_changes_nothing(live, tag):
    desk, studio = live.desk, live.studio
    asks = hidden(call("text_person", tag=tag, to=PHONE))
    job = desk.submit(plan([call("pay", tag=tag)], [call("ship", tag=tag)], asks), user=tag)
    thread = id_of(job, tag)
    (approval,) = job.wait(timeout=30).approvals
    assert PHONE in approval.summary
    assert PHONE not in json.dumps([studio.threads.get(thread), studio.threads.get_history(thread, limit=50)])
    desk.client.approve(approval.id, by="sam")
    assert job.wait(timeout=30).status == "done"
    archive_now(desk)
    done, said = desk.did(tag), desk.client.messages(job.thread, user=tag)
    history = studio.threads.get_history(thread, limit=50)

    before_paying = [each for each in history if each["next"] == ["tools"]][-1]
    forked = studio.runs.wait(thread, "desk", checkpoint=before_paying["checkpoint"])
    assert [each["name"] for each in forked["messages"] if each["type"] == "tool"] == [
        "pay",
        "ship",
        "text_person",
    ]

    asked = before_paying["values"]["messages"][-1]
    asked["tool_calls"][0]["args"]["amount"] = 7
    edited = studio.threads.update_state(
        thread, {"messages": [asked]}, checkpoint=before_paying["checkpoint"]
    )
    changed = studio.runs.wait(thread, "desk", checkpoint=edited["checkpoint"])
    assert "dry run" in changed["messages"][2]["content"]
    later = studio.runs.wait(thread, "desk", input={"messages": [plan([call("ship", tag=f"{tag}-2")])]})
    assert len(later["messages"]) > len(changed["messages"])

    assert studio.threads.get(thread)["metadata"]["dry_run_copy"]
    assert [each["thread_id"] for each in studio.threads.search(limit=100)].count(thread) == 1
    assert PHONE not in json.dumps([forked, changed, later])
    assert (desk.did(tag), desk.did(f"{tag}-2")) == (done, [])
    assert desk.client.messages(job.thread, user=tag) == said
    assert len(desk.client.jobs(user=tag)) == 1
    wait_for(lambda: "job.ended" in str([each for each in live.receiver.received if tag in str(each)]))
    assert f"{tag}-2" not in str(live.receiver.received)


def test_a_new_thread_has_the_sample_shop_and_a_store_of_its_own(live, tag):
    before, studio = len(live.desk.client.jobs(limit=100)), live.studio
    thread = studio.threads.create()["thread_id"]
    answer = studio.runs.wait(thread, "desk", input={"messages": ["Where is my order ORD-1001?"]})
    assert "delivered" in answer["messages"][-1]["content"].lower()
    assert "dry run" in studio.runs.wait(None, "doer", input={"tag": tag, "steps": ["pay_big:50"]})["log"][0]
    studio.runs.wait(None, "doer", input={"tag": tag, "steps": ["store"]})
    assert (live.desk.did(tag), len(live.desk.client.jobs(limit=100))) == ([], before)
    assert start(live.desk, "doer", tag, f"stored:{tag}").wait(timeout=30).output["log"] == ["0"]
