"""Stores and projects that release 0.1.0 itself has made."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import redis
from sqlalchemy import func, select

from deskhand import ConfigError, Conflict, Unavailable, layout
from deskhand.engine import credentials, keys, upgrade
from deskhand.engine.connection import Connection
from deskhand.records import database, tables, ticket_search, tickets
from deskhand.records.store import SqlStore
from deskhand.testing.scripted import call, plan, told
from tests.records.helpers import staff
from tests.support.commands import ask, deskhand, refusal
from tests.support.needs import ROOT, wait_for
from tests.support.stack import Stack

SCENE = str(Path(__file__).with_name("scene.py"))


def holds(new, old):
    """Whether the new value has all of the old one. It may have more fields."""
    if isinstance(old, dict):
        return all(holds(new[key], each) for key, each in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def contents(url):
    with redis.Redis.from_url(url) as db:
        return {key: db.dump(key) for key in db.scan_iter() if not key.endswith(b":rest")}


def copy_desk_anew(project):
    shutil.copy(layout.carried() / "graphs" / "desk.py", project / "graphs")


def test_a_store_with_one_of_everything_opens_whole_and_each_waiting_job_finishes_once(
    release, server_binary, tmp_path, monkeypatch
):
    with closing(Stack(server_binary, tmp_path)) as desk:
        shutil.rmtree(desk.project)
        release.deskhand("init", str(desk.project))
        shutil.copytree(ROOT / "tests/support/lab", desk.project, dirs_exist_ok=True)
        (desk.project / "agents/intake.md").unlink()  # It has an `output`, which that release does not know.
        old, db, client = {"cwd": desk.project, **desk.environment}, desk.redis.db, desk.client
        worker = desk.start_worker("--queue", "jobs", wait=False, **release.environment)
        key = release.deskhand("keys", "add", "sam", "--role", "staff", **old).strip()
        jobs = json.loads(release.python(SCENE, "make", **old))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        lingering = subprocess.Popen(
            [sys.executable, "-P", SCENE, "linger"], env=desk.environment | release.environment, **pipes
        )
        assert lingering.stdout.readline() == "connected\n"

        with pytest.raises(ConfigError, match="run `deskhand migrate`"):
            client.jobs()
        with monkeypatch.context() as patch:
            patch.setattr(upgrade, "_HEARTBEAT_SECONDS", 0)
            with pytest.raises(Conflict, match=f"still run .*:{worker.pid}"):
                upgrade.upgrade(desk.redis.url)
        worker.kill()
        worker.wait()
        before = json.loads(release.python(SCENE, "read", **old))

        with monkeypatch.context() as patch:
            patch.setattr(upgrade, "_convert", cut_off_after(3, upgrade._convert))
            with pytest.raises(Unavailable, match="run `deskhand migrate` again"):
                upgrade.upgrade(desk.redis.url)
        with pytest.raises(ConfigError, match="run `deskhand migrate`"):
            client.jobs()
        desk.redis.kill()
        desk.redis.start()
        monkeypatch.chdir(desk.project)
        for _ in range(2):
            assert "Redis is at format 2" in deskhand("migrate", **desk.environment).stdout

        stored = contents(desk.redis.url)
        assert None not in json.loads(lingering.communicate("\n", timeout=60)[0])
        assert contents(desk.redis.url) == stored
        after = subprocess.check_output([sys.executable, "-P", SCENE, "read"], env=desk.environment)
        assert holds(json.loads(after), before)
        with closing(Connection(desk.redis.url)) as connection:
            assert connection.run(credentials.holder_of_key(key)).roles == ["staff"]

        assert "copy its graphs/desk.py over this one" in refusal("worker", **desk.environment)
        copy_desk_anew(desk.project)
        desk.open_gate("running")
        desk.start_worker()
        assert "No difference" in deskhand("replay", jobs["finished"], **desk.environment).stdout
        assert desk.run("Any news?", user="ada", thread="t").answer == "You said: Any news?"
        for approval in client.approvals():
            if approval.approver == "staff":
                client.approve(approval.id, by="sam")
        assert desk.submit("yes", user="confirmation", thread="t").id == jobs["confirmation"]
        db.zadd("dh:v2:timers", {jobs["retry"]: 0}, xx=True)
        results = {name: client.job(id).wait(timeout=60) for name, id in jobs.items()}
        assert {name: each.status for name, each in results.items() if each.status != "done"} == {
            "unknown": "handed_off"
        }
        assert {tag: desk.did(tag) for tag in ("approval", "confirmation", "slow", "running", "unknown")} == {
            "approval": ["pay:1", "pay:50"],
            "confirmation": ["mail"],
            "slow": ["look", "ship"],
            "running": ["pay:5", "pay:6"],
            "unknown": ["broke"],
        }
        assert [len(results[name].calls) for name in ("approval", "slow", "refund")] == [2, 2, 1]
        assert "Please hurry" in results["approval"].answer
        assert (results["retry"].answer, results["refund"].calls[0].result["amount"]) == ("Back.", "142.00")

        def heard(user, text):
            result = desk.run(text, user=user, thread="t")
            return result, [each["content"] for each in desk.model.requests[-1]["messages"][1:]]

        assert (
            desk.submit("My number is +1 415 555 2671", user="finished", thread="t", key="first")
            .result()
            .answer.endswith("2671")
        )
        result, history = heard("finished", plan(call("remember", word="milk")))
        assert (json.loads(told(result)[0])["words"], history[0][:20]) == (
            ["tea", "milk"],
            "My number is [PHONE_",
        )
        assert "is closed" in told(heard("unknown", plan(call("break_down", tag="unknown")))[0])[0]
        client.release("t", user="held", by="sam")
        for _ in range(2):
            said = [each for each in heard("held", "Still there?")[1] if "told" in each]
            staff = "[Written by a member of staff] Sam here"
            assert said == ["Anyone, told?", f"{staff}, told.", "Anyone, untold?", f"{staff}, untold."]
        wait_for(lambda: db.hget(keys.COUNTS, "open") == "0")
        client.forget("finished")
        assert desk.run("Something else", user="finished", key="first").status == "done"


def cut_off_after(count, convert):
    left = iter(range(count))

    def convert_or_fail(thread, pipe):
        convert(thread, pipe)
        if next(left, None) is None:
            raise redis.ResponseError("cut off")

    return convert_or_fail


@pytest.mark.slow
def test_an_embedded_desk_upgrades_itself(release, tmp_path, monkeypatch):
    project = tmp_path / "my desk"
    release.deskhand("init", str(project))
    monkeypatch.chdir(project)
    monkeypatch.delenv("DESKHAND_HOME")
    old = {
        thread: json.loads(release.deskhand("ask", text, "--json", "--user", "ada", "--thread", thread))
        for thread, text in [("ticket", "Open a ticket: my lamp flickers"), ("asking", "I want a refund")]
    }
    assert [each["status"] for each in old.values()] == ["needs_approval", "done"]

    copy_desk_anew(project)
    confirmed = ask("yes", "--user", "ada", "--thread", "ticket")
    assert (confirmed["job_id"], confirmed["calls"][0]["status"]) == (old["ticket"]["job_id"], "ok")
    assert confirmed["answer"].count("[offline model]") == 1
    assert "ORD-1001" in str(
        ask("ORD-1001, it is broken", "--user", "ada", "--thread", "asking")["approvals"]
    )
    assert "revision 0002" in deskhand("doctor").stdout
    assert ask("revenue by region last month")["status"] == "done"


def test_the_records_are_upgraded_with_all_their_rows(release, database_url):
    load = "from deskhand.records import database, sample\nwith database.writing('x') as db: sample.seed(db)"
    release.deskhand("migrate")
    release.python("-c", load)
    if not database_url.startswith("sqlite"):
        with pytest.raises(ConfigError, match="deskhand migrate"):
            database.engine()
    assert "revision 0002" in deskhand("migrate").stdout
    with database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(tables.tickets)) == 92
    newest = staff(ticket_search.find, None, None, None, 1).tickets[0]
    history = staff(ticket_search.read, newest.ticket_id, 1).history
    staff(tickets.annotate, newest.ticket_id, "Zebra", "sam")
    assert staff(ticket_search.read, newest.ticket_id, 1).history == history != []
    (found,) = staff(ticket_search.find, "zebra", None, None, 1, internal=True).tickets
    assert (found.ticket_id, found.assignee) == (newest.ticket_id, "sam")
    SqlStore().put(("a",), "k", {"v": 1})
    assert SqlStore().get(("a",), "k").value == {"v": 1}
