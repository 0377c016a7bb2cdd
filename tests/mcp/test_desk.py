"""A real stdio server under a real worker."""

import pytest

from deskhand.embedded.redis import bundled_binary
from deskhand.testing.scripted import call, plan
from tests.mcp.support import TOOLS, Crm, configure
from tests.support.needs import wait_for
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Stack(bundled_binary(), tmp_path_factory.mktemp("mcp"), CRM_TEAM="blue")
    desk.crm, desk.late = Crm(desk.folder / "crm"), Crm(desk.folder / "late")
    (desk.late.folder / "down").touch()
    top_up = {"name": "top_up", "approval": "staff", "roles": ["gold"]}
    servers = {
        "crm": {"command": desk.crm.command, "env": {"TEAM": "team ${CRM_TEAM}"}, "tools": TOOLS},
        "late": {"command": desk.late.command, "tools": {"credit": top_up}},
    }
    configure(desk.project, servers, [*TOOLS, "top_up"])
    try:
        desk.start_worker()
        wait_for(lambda: "credit" in offered(desk))
        yield desk
    finally:
        desk.close()


def run(desk, *turns, **options):
    return desk.run(plan(*turns), agent="crm", **options)


def statuses(result):
    return [each.status for each in result.calls]


def offered(desk):
    text = plan("Hello")
    desk.run(text, agent="crm", roles=["gold"])
    tools = desk.model.requests_for(text)[0].get("tools", ())
    return {each["function"]["name"]: each["function"] for each in tools}


@pytest.mark.slow
def test_a_server_that_was_down_at_the_start_joins_and_its_tool_runs_with_approval(desk, tag):
    assert "top_up" not in offered(desk)
    assert "'late' is unreachable" in desk.log()
    assert "late: Down for maintenance; call [PHONE]" in desk.log()
    (desk.late.folder / "down").unlink()
    assert wait_for(lambda: offered(desk).get("top_up"))["parameters"]["required"] == ["account", "amount"]

    top_up = call("top_up", account=tag, amount=500)
    assert "gold" in run(desk, top_up).calls[0].error
    job = desk.submit(plan(top_up), agent="crm", roles=["gold"])
    (approval,) = job.wait(timeout=30).approvals
    assert desk.late.did(tag) == []
    desk.client.approve(approval.id, by="sam", arguments={"amount": 50})
    assert job.wait(timeout=30).calls[0].result == {"credited": 50}
    assert desk.late.did(tag) == ["50"]


def test_calls_are_validated_and_masked_and_only_listed_tools_exist(desk, tag):
    found, missing, bad, unlisted = run(
        desk,
        [
            call("find_contact", name="Ada"),
            call("find_contact", name="nobody"),
            call("credit", account=tag, amount="much"),
            call("drop_everything"),
        ],
    ).calls
    assert (found.result["name"], found.result["phone"]) == ("Ada", "[PHONE]")
    assert "hunter2" not in str(found.result)
    assert "No such contact." in missing.error
    assert bad.error.startswith("Bad arguments for credit: amount")
    assert unlisted.error.startswith("There is no tool")


def test_the_server_gets_the_real_caller_and_none_of_our_keys(desk):
    assert offered(desk)["whoami"]["parameters"]["properties"] == {}
    seen = run(desk, call("whoami", customer="bo"), user="ada").calls[0].result
    assert (seen["customer"], seen["given"]) == ("ada", "team blue")
    assert [name for name in seen["variables"] if name.startswith(("OPENAI", "DESKHAND", "CRM"))] == []


def test_a_slow_tool_reports_progress(desk):
    job = desk.submit(plan(call("export")), agent="crm")
    assert job.wait(timeout=30).calls[0].result == "已导出\n[image left out]"
    (progress,) = (event.data for event in job.events() if event.type == "progress")
    assert (progress["fraction"], progress["note"]) == (0.25, "contacts")


def test_a_servers_error_does_not_prove_that_a_write_did_nothing(desk, tag):
    warned = call("credit", account=tag, amount=1, then="warn")
    result = run(desk, warned, warned, call("credit", account=tag, amount=2, then="crash"))
    assert (result.status, statuses(result)) == ("handed_off", ["ok", "rejected", "unknown"])
    assert desk.crm.did(tag) == ["1", "2"]


def test_a_death_during_a_write_is_unknown_whatever_the_server_hints(desk, tag):
    result = run(desk, call("credit", account=tag, amount=1, then="die"))
    assert (result.status, statuses(result), desk.crm.did(tag)) == ("handed_off", ["unknown"], ["1"])


def test_an_idempotent_write_is_sent_again_with_the_same_key(desk, tag):
    (granted,) = run(desk, call("grant", account=tag)).calls
    assert (granted.status, desk.crm.did(tag)) == ("ok", [granted.id] * 2)


def test_a_dead_server_gives_tool_errors_until_a_call_can_start_it_again(desk, tag):
    credit = call("credit", account=tag, amount=1)
    (desk.crm.folder / "down").touch()
    desk.crm.kill()
    result = run(desk, credit, call("find_contact", name="Ada"))
    (desk.crm.folder / "down").unlink()
    assert (result.status, statuses(result)) == ("done", ["error", "error"])
    assert all("unreachable" in each.error for each in result.calls)
    assert (statuses(run(desk, credit)), desk.crm.did(tag)) == (["ok"], ["1"])


def test_a_hung_server_ends_with_a_killed_worker(desk, tag):
    desk.submit(plan(call("credit", account=tag, amount=1, then="hang")), agent="crm")
    wait_for(lambda: desk.crm.did(tag))
    desk.workers[0].kill()
    desk.crm.wait_until_gone()
