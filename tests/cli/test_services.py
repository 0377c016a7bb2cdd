"""What commands start, share and stop."""

import json
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis

from deskhand import Client
from deskhand.cli.session import working
from deskhand.embedded import locks
from deskhand.embedded import redis as embedded
from deskhand.embedded.worker import ChildWorker
from deskhand.engine.address import embedded_socket, redis_url
from deskhand.engine.archive import requests
from deskhand.settings import settings
from tests.support.commands import ask, deskhand, refusal, start
from tests.support.needs import wait_for

TOOLS = '''
import os, pathlib, threading
from deskhand import tool

@tool(read_only=True)
def take_nap() -> None:
    """Take a nap."""
    pathlib.Path("napping").write_text(str(os.getpid()))
    threading.Event().wait()

@tool
def dig_hole() -> None:
    """Dig a hole."""
    pathlib.Path("digging").touch()
    while pathlib.Path("digging").exists():
        threading.Event().wait(0.05)

@tool
def pull_plug() -> None:
    """Pull the plug."""
    os._exit(1)
'''


@pytest.fixture
def napper(project):
    (project / "tools" / "nap.py").write_text(TOOLS)
    (project / "agents" / "nap.md").write_text(
        "---\ndescription: Naps.\ntools: [take_nap, dig_hole, pull_plug]\n---\n"
    )
    return project


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cancels_the_job_and_stops_everything(napper, number):
    with start("ask", "take a nap") as command:
        worker = int(wait_for(lambda: Path("napping").exists() and Path("napping").read_text(), timeout=90))
        os.killpg(command.pid, number)
        assert "Traceback" not in command.communicate(timeout=60)[1]
    assert (command.returncode, locks.holder("redis")) == (128 + number, None)
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    assert json.loads(deskhand("jobs", "--json").stdout)[0]["status"] == "cancelled"


def test_ctrl_c_lets_a_write_finish(napper):
    ask("dig a hole", "--thread", "t")
    with start("ask", "yes", "--thread", "t") as command:
        wait_for(Path("digging").exists, timeout=90)
        os.killpg(command.pid, signal.SIGINT)
        assert "Waiting for a write" in command.stderr.readline()
        Path("digging").unlink()
        command.communicate(timeout=60)
    (job,) = json.loads(deskhand("jobs", "--json").stdout)
    assert (job["status"], job["calls"][0]["status"]) == ("cancelled", "ok")


def test_each_project_has_its_own_jobs(project, tmp_path, monkeypatch):
    apart = {"DESKHAND_HOME": "", "XDG_DATA_HOME": str(tmp_path / "data"), "HOME": str(tmp_path)}
    (approval,) = ask("I want my money back for ORD-1001, it is broken", **apart)["approvals"]
    monkeypatch.chdir(tmp_path)
    assert "No approval" in refusal("approve", approval["id"], **apart)


def test_ctrl_c_during_the_start_leaves_nothing():
    with start("ask", "hello") as command:
        wait_for(lambda: embedded_socket(settings().home).exists(), timeout=90)
        os.killpg(command.pid, signal.SIGINT)
        assert "Traceback" not in command.communicate(timeout=60)[1]


def test_ctrl_c_just_as_the_worker_is_spawned_leaves_no_worker(monkeypatch):
    spawn, spawned = ChildWorker._start, []

    def interrupted(worker):
        spawn(worker)
        spawned.append(worker._process)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(ChildWorker, "_start", interrupted)
    with pytest.raises(KeyboardInterrupt), working():
        pass
    assert spawned[0].poll() is not None


def test_even_a_killed_command_leaves_nothing():
    with start("chat") as command:
        assert command.stderr.readline().startswith("Thread")
        command.kill()
    wait_for(lambda: locks.holder("redis") is None)


@pytest.mark.slow
def test_a_tool_that_kills_the_worker_does_not_hang_the_command(napper):
    assert ask("pull the plug", "--thread", "t")["status"] == "needs_approval"
    result = ask("yes", "--thread", "t")
    assert (result["status"], result["calls"][0]["status"]) == ("handed_off", "unknown")
    assert result["calls"][0]["id"] in deskhand("unsettled").stdout
    deskhand("settle", result["calls"][0]["id"], "--did-not-happen")
    assert deskhand("unsettled").stdout == "Every outcome is known.\n"


def test_commands_at_once_do_not_fight():
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(ask, ["Where is ORD-1001?"] * 3))
    assert [each["calls"][0]["result"]["status"] for each in results] == ["delivered"] * 3


def test_the_embedded_redis_is_private_and_synced():
    with embedded.running(), redis.Redis.from_url(redis_url(), decode_responses=True) as server:
        config = server.config_get("*")
        socket = embedded_socket(settings().home)
        paths = [socket, socket.parent, settings().home, settings().home / "redis"]
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}
    assert (config["port"], config["appendonly"], config["appendfsync"]) == ("0", "yes", "always")


def test_embedded_state_survives_a_change_of_server(request):
    def on_server(act):
        with embedded.running(), redis.Redis.from_url(redis_url()) as server, Client() as client:
            act(client)
            server.bgrewriteaof()
            wait_for(lambda: not server.info()["aof_rewrite_in_progress"])
            return [job.text for job in client.jobs()]

    path = os.environ["PATH"]
    on_server(lambda client: client.submit("first").cancel())
    request.getfixturevalue("only_valkey")
    on_server(lambda client: client.submit("second").cancel())
    os.environ["PATH"] = path
    assert on_server(lambda client: None) == ["second", "first"]


@pytest.mark.slow
def test_up_serves_clients_and_other_commands(project, tmp_path, monkeypatch):
    with start("up", "--port", "0") as up:
        try:
            assert up.stderr.readline().startswith("Deskhand is ready")
            with Client() as client:
                assert client.submit("Where is ORD-1001?", user="ada").wait(timeout=30).status == "done"
            assert "1 on jobs" in deskhand("doctor").stdout
            assert "different model" in refusal("ask", "hi", DESKHAND_MODEL="another")
            monkeypatch.chdir(tmp_path)
            assert ask("Where is ORD-1001?")["status"] == "done"
            assert not (settings().home / "worker.log").exists()
        finally:
            up.terminate()
    assert up.returncode == 0


def test_the_built_in_project_never_serves_a_configured_redis(redis_server):
    configured = {"DESKHAND_REDIS_URL": redis_server.url}
    for command in ("worker", "up"):
        assert "deskhand init" in refusal(command, **configured)
    assert "No worker takes jobs" in refusal("ask", "hello", **configured)
    assert set(redis_server.db.keys("dh:v2:*")) <= {requests.STANDBY}  # Which lasts a few seconds.


def test_doctor_flags_a_redis_that_evicts_or_does_not_sync(redis_server):
    redis_server.db.config_set("maxmemory-policy", "allkeys-lru", "appendfsync", "everysec")
    report = deskhand("doctor", code=1, DESKHAND_REDIS_URL=redis_server.url).stdout
    assert all(words in report for words in ("noeviction", "appendfsync always", "No worker takes"))


@pytest.mark.slow
def test_migrate_prepares_postgresql_with_no_sample(postgres_url):
    configured = {"DESKHAND_DATABASE_URL": postgres_url}
    assert "deskhand migrate" in refusal("ask", "hello", **configured)
    deskhand("migrate", **configured)
    assert ask("Where is ORD-1001?", **configured)["calls"][0]["status"] == "error"


def test_init_overwrites_nothing():
    deskhand("init", "desk")
    assert {"langgraph.json", "graphs", "agents", "tools", "workers"} <= {
        each.name for each in Path("desk").iterdir()
    }
    assert "already exists" in refusal("init", "desk")


def test_init_keeps_a_metrics_file_that_was_drafted_first():
    Path("tools").mkdir()
    Path("tools/metrics.yaml").write_text("# mine")
    deskhand("init", ".")
    assert (Path("tools/metrics.yaml").read_text(), Path("tools/orders.py").exists()) == ("# mine", True)


def test_celery_refuses_a_pool_that_cannot_work(project):
    command = [sys.executable, "-m", "celery", "-A", "workers", "worker", "--pool", "solo"]
    assert "have their own pool" in subprocess.run(command, capture_output=True, text=True, timeout=90).stderr


def test_a_signal_that_lands_in_a_finalizer_still_ends_the_command():
    script = """
import signal, threading, deskhand.cli

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

deskhand.cli.app = lambda **_: (Finalized() and None, threading.Event().wait())
deskhand.cli.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (143, "")
