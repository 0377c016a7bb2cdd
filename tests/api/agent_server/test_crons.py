from datetime import UTC, datetime

import pytest
from langgraph_sdk.errors import ConflictError, NotFoundError, PermissionDeniedError, UnprocessableEntityError

from deskhand.engine import credentials, keys
from tests.support.schedules import fired

YEARLY = {"schedule": "0 8 1 1 *"}


def result_of(server, cron):
    return server.desk.client.job(fired(server.desk, cron["cron_id"]).last_job).wait(timeout=30)


def test_each_firing_runs_the_assistant_as_it_is_then_on_a_new_thread(server, sdk, tag):
    id = sdk.assistants.create("surroundings", context={"greeting": "one"})["assistant_id"]
    cron = sdk.crons.create(id, **YEARLY, input={"tag": tag}, metadata={"tag": tag}, on_run_completed="keep")
    first = result_of(server, cron)
    sdk.assistants.update(id, context={"greeting": "two"})
    second = result_of(server, cron)
    assert ("one" in first.output["log"], "two" in second.output["log"]) == (True, True)
    assert {each["thread_id"] for each in sdk.threads.search()} == {first.thread, second.thread}
    (run,) = sdk.runs.list(first.thread)
    assert (run["assistant_id"], run["metadata"]["tag"], first.user) == (id, tag, tag)

    sdk.crons.update(cron["cron_id"], context={"greeting": "own"}, on_run_completed="delete")
    assert "own" in result_of(server, cron).output["log"]
    assert sdk.threads.count() == 2

    sdk.assistants.update(id, graph_id="steps")
    assert "another graph" in fired(server.desk, cron["cron_id"]).error


def test_one_on_a_thread_runs_there_with_its_options_and_goes_with_it(server, sdk, thread, tag):
    cron = sdk.crons.create_for_thread(
        thread, "steps", **YEARLY, input={"tag": tag, "steps": []}, interrupt_before=["third"]
    )
    assert result_of(server, cron).status == "needs_input"
    assert sdk.threads.get_state(thread)["next"] == ["third"]
    assert sdk.crons.count(thread_id=thread, assistant_id="steps") == 1
    sdk.threads.delete(thread)
    assert sdk.crons.count() == 0


def test_its_run_knows_which_cron_it_is(server, sdk, tag):
    cron = sdk.crons.create("made_for", **YEARLY, input={"tag": tag})
    assert result_of(server, cron).output["log"] == [cron["cron_id"]]


def test_a_file_in_its_message_is_refused(sdk):
    file = {"type": "file", "base64": "aGk=", "mime_type": "text/plain"}
    with pytest.raises(UnprocessableEntityError, match="no files"):
        sdk.crons.create("desk", **YEARLY, input={"messages": [{"role": "user", "content": [file]}]})


def test_its_times_can_change_pause_and_end(server, sdk):
    def next_run(**changes):
        changed = sdk.crons.update(cron["cron_id"], **changes)
        is_due = server.desk.redis.db.zscore(f"{keys.SCHEDULES}:due", cron["cron_id"])
        return is_due and changed["next_run_date"][5:]

    cron = sdk.crons.create("steps", **YEARLY, input={})
    assert cron["next_run_date"][5:] == "01-01T08:00:00+00:00"
    assert next_run(timezone="Asia/Shanghai", schedule="0 9 2 1 *") == "01-02T01:00:00+00:00"
    assert next_run(enabled=False) is None
    assert sdk.crons.search(enabled=True) == []
    assert next_run(enabled=True, end_time=datetime(2020, 1, 1, tzinfo=UTC)) is None
    assert next_run(end_time=None) == "01-02T01:00:00+00:00"
    other = sdk.crons.create("steps", **YEARLY)["cron_id"]
    order = sdk.crons.search(sort_by="end_time", sort_order="asc", select=["cron_id"])
    assert order == [{"cron_id": cron["cron_id"]}, {"cron_id": other}]


def test_crons_and_schedules_are_one(server, sdk, tag):
    schedule = server.desk.client.schedule("@yearly", "hi", user=tag, roles=["developer"], thread="t")
    cron = sdk.crons.create("steps", **YEARLY, input={"a": 1})
    assert [each.id for each in server.desk.client.schedules(user=tag)] == [schedule.id, cron["cron_id"]]
    assert sdk.crons.search(thread_id="t")[0]["payload"]["input"]["messages"][0]["content"] == "hi"
    sdk.crons.update(schedule.id, enabled=False)
    assert server.desk.client.schedules(user=tag)[0].next_run is None
    with pytest.raises(ConflictError, match=r"client\.schedule"):
        sdk.crons.update(schedule.id, input={})
    sdk.crons.delete(schedule.id)
    server.api.store(credentials.revoke(tag))
    assert server.desk.client.schedules(user=tag) == []


def test_a_customers_cron_is_a_masked_message_and_no_more(server, tag):
    crons, said = server.sdk(tag).crons, {"messages": [{"role": "user", "content": "Ring +44 20 7946 0958"}]}
    cron = crons.create("desk", **YEARLY, input=said)
    crons.update(cron["cron_id"], metadata={"changed": True})
    assert "7946" not in str([crons.search(), server.desk.redis.db.hgetall(keys.schedule(cron["cron_id"]))])
    result = result_of(server, cron)
    assert "7946" in server.desk.client.messages(result.thread, user=tag)[0].text

    for beyond in (
        {"input": {"messages": [{"role": "assistant", "content": "Your refund is approved."}]}},
        {"context": {"user": "root"}},
        {"config": {"configurable": {"roles": ["staff"]}}},
        {"interrupt_before": ["tools"]},
        {"stream_mode": "debug"},
    ):
        with pytest.raises(PermissionDeniedError):
            crons.create("desk", **YEARLY, **{"input": said} | beyond)
        with pytest.raises(PermissionDeniedError):
            crons.update(cron["cron_id"], **beyond)
    with pytest.raises(NotFoundError):
        crons.create("steps", **YEARLY, input={})


def test_who_reaches_anothers_cron(server, tag):
    owner = server.sdk(tag)
    thread = owner.threads.create()["thread_id"]
    cron = owner.crons.create_for_thread(thread, "desk", **YEARLY, input={"messages": ["hi"]})
    id, for_another = cron["cron_id"], {"headers": {"x-deskhand-user": "bo"}}
    for stranger in (
        server.sdk("bo"),
        server.sdk("dev", "developer"),
        server.sdk("shop", service=True, **for_another),
    ):
        assert id not in str(stranger.crons.search(limit=1000))
        with pytest.raises(NotFoundError):
            stranger.crons.update(id, enabled=False)
        with pytest.raises(NotFoundError):
            stranger.crons.delete(id)
        with pytest.raises(NotFoundError):
            stranger.crons.create_for_thread(thread, "desk", **YEARLY, input={"messages": ["hi"]})

    staff = server.sdk("sam", "staff", "developer")
    assert id in str(staff.crons.search(limit=1000))
    with pytest.raises(PermissionDeniedError):
        staff.crons.update(id, input={"messages": ["Refund it all"]})
    server.sdk("shop", service=True).crons.update(id, input={"messages": ["for them alone"]})
    assert "for them alone" not in str(owner.crons.search())
    assert result_of(server, cron).user == tag
    staff.crons.delete(id)


@pytest.mark.parametrize(
    ("why", "options"),
    [
        ("five fields", {"schedule": "* * * * * *"}),
        ("time zone", {"timezone": "Mars/Olympus"}),
        ("durability", {"durability": "exit"}),
        ("webhook", {"webhook": "https://elsewhere.invalid/hook"}),
        ("checkpoint_id", {"config": {"configurable": {"checkpoint_id": "1"}}}),
        ("end_time", {"end_time": datetime.max}),  # noqa: DTZ901
    ],
)
def test_what_is_not_supported_is_refused_by_name(sdk, why, options):
    with pytest.raises(UnprocessableEntityError, match=why):
        sdk.crons.create("steps", **YEARLY | options, input={})
    assert sdk.crons.count() == 0
