"""Workers that differ: in their settings, in their version, or in whose they are."""

import shutil
import subprocess
import sys

import pytest

from deskhand import layout
from deskhand.engine import keys
from deskhand.testing.scripted import call, plan, told
from tests.api.serving import Api
from tests.support.graphs import add_graphs
from tests.support.needs import free_port, wait_for

NEW_TOOL = '''
from deskhand import tool

@tool(slow=True, approval="staff")
def novelty() -> str:
    """Be new."""
    return "new"
'''


def command(desk, folder, *words, **environment):
    return subprocess.run(
        [sys.executable, "-m", "deskhand", *words],
        cwd=folder, env=desk.environment | environment, capture_output=True, text=True, timeout=90,
    )  # fmt: skip


@pytest.mark.slow
def test_a_worker_of_another_project_or_database_is_refused_and_a_deploy_is_not(own_risky, tmp_path):
    desk, other, deployed = own_risky, tmp_path / "other", tmp_path / "release 2"
    first = desk.start_worker()
    layout.copy_out(other)
    for refused, what in (
        (command(desk, other, "worker"), "project"),
        (command(desk, desk.project, "worker", DESKHAND_HOME=str(tmp_path / "elsewhere")), "database"),
    ):
        assert (refused.returncode, f"a desk with another {what}" in refused.stderr) == (1, True)
    assert "stop them first" in command(desk, other, "adopt").stderr

    desk.project = shutil.copytree(desk.project, deployed)
    second = desk.start_worker()
    for worker in (first, second):
        worker.terminate()
        worker.wait()
    assert command(desk, other, "adopt").returncode == 0
    desk.project = other
    desk.start_worker()


@pytest.mark.slow
def test_a_worker_with_no_settings_overrules_nobodys(own_risky):
    desk = own_risky
    hooks = {
        "DESKHAND_WEBHOOK_URLS": f"http://127.0.0.1:{free_port()}/",
        "DESKHAND_WEBHOOK_SECRET": "c2VjcmV0" * 5,
    }
    configured = desk.start_worker(**hooks, DESKHAND_MAX_QUEUE="500", DESKHAND_RETENTION_DAYS="365")
    desk.start_worker()
    configured.terminate()
    configured.wait()

    old = desk.run("Hello", user="ada", thread="t")
    desk.run("Hello", user="ada", thread="older")
    now = desk.redis.db.time()[0]
    ages = {keys.thread_id("ada", "t"): 100, keys.thread_id("ada", "older"): 400}
    desk.redis.db.zadd("dh:v2:idle", {id: 1000 * (now - 86400 * days) for id, days in ages.items()})
    wait_for(lambda: len(desk.client.jobs()) == 1)
    assert desk.client.jobs()[0].job_id == old.job_id
    (outbox,) = desk.redis.db.keys("dh:v2:outbox:*")
    assert (desk.redis.db.zcard(outbox), desk.redis.db.hget(keys.COUNTS, "limit")) == (2, "500")


@pytest.mark.slow
def test_in_a_rolling_deploy_work_waits_for_a_worker_that_has_what_it_needs(own_risky, tmp_path):
    desk, old = own_risky, own_risky.project
    desk.start_worker()
    desk.project = shutil.copytree(old, tmp_path / "new")
    add_graphs(desk.project)
    (desk.project / "tools" / "novelty.py").write_text(NEW_TOOL)
    (desk.project / "agents" / "newcomer.md").write_text(
        "---\ndescription: New.\ntools: [novelty]\n---\nnewcomer"
    )
    new = desk.start_worker()
    desk.project = old
    desk.start_worker()  # An old one that restarts takes nothing away.

    graphs = [desk.client.submit(graph="doer", input={"tag": "g", "steps": ["pay"]}) for _ in range(10)]
    chats = [desk.submit(plan(call("novelty")), agent="newcomer") for _ in range(10)]
    approvals = [job.wait(timeout=60).approvals[0] for job in chats]
    assert {job.wait(timeout=60).status for job in graphs} == {"done"}

    new.kill()
    for approval in approvals:
        desk.client.approve(approval.id, by="sam")
    assert desk.run("Meanwhile").status == "done"
    desk.project = tmp_path / "new"
    desk.start_worker()
    assert [told(job.wait(timeout=60)) for job in chats] == [["new"]] * 10


@pytest.mark.slow
def test_work_does_not_wait_for_a_worker_that_serves_another_queue(own_risky, tmp_path):
    desk = own_risky
    desk.start_worker()
    desk.project = shutil.copytree(desk.project, tmp_path / "new")
    add_graphs(desk.project)
    desk.start_worker("--queue", "tools")
    result = desk.client.submit(graph="doer", input={"tag": "g", "steps": ["pay"]}).wait(timeout=30)
    assert (result.status, "doer" in result.error) == ("failed", True)


@pytest.mark.slow
def test_health_warns_before_redis_is_full_and_forget_is_accepted_when_it_is(own_risky):
    desk, db = own_risky, own_risky.redis.db
    desk.start_worker()
    desk.run("Hello", user="ada")
    db.set("ballast", "x" * 50_000_000)
    api = Api(desk)
    try:
        for share, status, part in ((0.85, 200, "warnings"), (0.95, 503, "faults"), (1.2, 503, "faults")):
            db.config_set("maxmemory", int(db.info("memory")["used_memory"] / share))
            health = api.http.get("/healthz")
            assert (health.status_code, "full" in health.json()[part][0]) == (status, True)
    finally:
        api.close()
    desk.client.forget("ada")
    assert desk.client.jobs(user="ada") == []
