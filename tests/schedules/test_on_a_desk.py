"""Schedules as users reach them: through the clients, the API and the command, fired by workers."""

import json
from base64 import b64encode
from collections import Counter
from io import BytesIO

import pytest
from python_calamine import CalamineWorkbook
from standardwebhooks import Webhook

from deskhand import Conflict, Forbidden, InvalidInput, NotFound
from deskhand.engine import credentials, keys
from deskhand.testing.scripted import call, plan
from tests.api.receiver import Receiver
from tests.api.serving import api_of
from tests.support.archive import archive_now
from tests.support.commands import deskhand
from tests.support.needs import wait_for
from tests.support.schedules import fired, make_due


@pytest.fixture
def api(desk, shared_desks):
    return api_of(desk, shared_desks)


def test_personal_data_is_sealed_at_rest_and_reaches_an_archived_thread(desk, tag):
    desk.run("hello", user=tag, thread="t")
    schedule = desk.client.schedule("@yearly", "Ring +44 20 7946 0958", user=tag, thread="t", agent="lab")
    assert "7946" not in str(desk.redis.db.hgetall(keys.schedule(schedule.id))) + schedule.text
    archive_now(desk)
    result = desk.client.job(fired(desk, schedule.id).last_job).wait(timeout=30)
    assert (result.user, result.thread, result.answer) == (tag, "t", "You said: Ring +44 20 7946 0958")

    desk.client.forget(tag)
    assert desk.client.schedules(user=tag) == desk.redis.db.keys(f"*{schedule.id}*") == []


def test_a_scheduled_yes_confirms_nothing(desk, tag):
    asking = desk.submit(plan(call("send_mail", tag=tag)), user=tag, thread="t")
    assert asking.wait(timeout=30).approvals[0].approver == "user"
    schedule = desk.client.schedule("@yearly", "yes", user=tag, thread="t", agent="lab")
    desk.client.job(fired(desk, schedule.id).last_job).wait(timeout=30)
    assert (asking.wait(timeout=30).calls[0].status, desk.did(tag)) == ("rejected", [])


def test_the_key_gives_the_user_and_the_roles_and_takes_the_schedule_with_it(desk, api, tag):
    ada = api.client(tag)
    for beyond in (
        {"user": "bo"},
        {"roles": ["staff"]},
        {"graph": "backlog_review"},
        {"context": {"user": "bo"}},
        {"priority": "high"},
    ):
        with pytest.raises(Forbidden):
            ada.schedule("@yearly", "hi", **beyond)
    schedule = ada.schedule("@yearly", "hi")
    assert (schedule.user, schedule.roles) == (tag, ["customer"])
    assert ada.job(fired(desk, schedule.id).last_job).result().user == tag

    other = api.client(f"{tag} 2")
    assert other.schedules() == []
    with pytest.raises(NotFound):
        other.unschedule(schedule.id)
    api.store(credentials.revoke(tag))
    assert desk.client.schedules(user=tag) == []


def test_a_person_is_not_shown_a_services_input_or_hidden_graph(api, tag):
    shop = api.client("shop", service=True)
    shop.schedule("@yearly", graph="backlog_review", input={"days": 7}, user=tag)
    shop.schedule("@yearly", input={"messages": ["secret"]}, user=tag)
    assert [(each.graph, each.input) for each in api.client(tag).schedules()] == [("desk", None)]
    assert shop.schedules(user=tag)[0].input == {"days": 7}


def test_staff_cannot_forget_someone_whose_schedule_is_beyond_them(desk, api, tag):
    desk.client.schedule("@yearly", "hi", user=tag, roles=["analyst"])
    with pytest.raises(Forbidden):
        api.client("sam", "staff").forget(tag)


def test_a_named_schedule_passes_to_a_new_key(api, tag):
    schedule = api.client(f"{tag} old", service=True).schedule("@yearly", "hi", user=tag, key="k")
    new = api.client(f"{tag} new", service=True)
    assert new.schedule("@yearly", "hi", user=tag, key="k") == schedule
    api.store(credentials.revoke(f"{tag} old"))
    assert new.schedules(user=tag) == [schedule]
    with pytest.raises(Conflict):
        new.schedule("@daily", "hi", user=tag, key="k")


@pytest.mark.parametrize(
    ("cron", "options", "why"),
    [
        ("0 0 */31 2 MON#5", {"text": "hi"}, "No date fits"),
        ("@daily", {}, "must be a string"),
        ("@daily", {"graph": "backlog"}, "no graph 'backlog'"),
        ("@daily", {"graph": "backlog_review", "text": "hi"}, "takes no text"),
        ("@daily", {"text": "hi", "agent": "labs"}, "Did you mean 'lab'"),
    ],
)
def test_what_could_never_run_is_refused_at_once(desk, tag, cron, options, why):
    with pytest.raises(InvalidInput, match=why):
        desk.client.schedule(cron, user=tag, **options)
    assert desk.client.schedules(user=tag) == []


@pytest.mark.slow
def test_the_manuals_example_delivers_its_file_and_announces_it(own_desk):
    desk, secret = own_desk, b64encode(b"s" * 32).decode()
    text = "Export last week's revenue by day as a spreadsheet"
    with Receiver() as hooks:
        desk.start_worker(
            DESKHAND_MODEL="offline", DESKHAND_WEBHOOK_URLS=hooks.url, DESKHAND_WEBHOOK_SECRET=secret
        )
        asked = {
            "user": "maya",
            "roles": ["analyst"],
            "thread": "weekly-revenue",
            "timezone": "Europe/London",
        }
        schedule = desk.client.schedule("0 8 * * MON", text=text, **asked)
        assert f"{fired(desk, schedule.id).next_run:%a %H:%M}" == "Mon 08:00"
        wait_for(lambda: hooks.received, timeout=60)
    headers, body = hooks.received[0]
    event = Webhook(secret).verify(body, headers)
    assert (event["type"], event["data"]["schedule"]) == ("job.ended", schedule.id)

    result = desk.client.job(event["data"]["job_id"]).result()
    (file,) = result.files
    rows = (
        CalamineWorkbook.from_filelike(BytesIO(file.content))
        .get_sheet_by_name("Data", load_merged_cells=False)
        .to_python()
    )
    assert (result.calls[0].arguments["where"]["period"], len(rows)) == ("last week", 1 + 7)
    assert [each.job_id for each in desk.client.messages("weekly-revenue", user="maya")] == [
        result.job_id
    ] * 2


@pytest.mark.slow
def test_each_firing_is_one_job_through_kills_of_workers_and_redis(own_desk):
    desk, count = own_desk, 600
    ids = [
        desk.client.schedule("@yearly", graph="backlog_review", input={}, user=f"u{n}").id
        for n in range(count)
    ]
    victim, _ = (desk.start_worker("--queue", "jobs", "--concurrency", "2", wait=False) for _ in range(2))
    for worker in desk.workers:
        desk.wait_for_worker(worker)
    make_due(desk.redis.db, *ids)
    wait_for(lambda: desk.redis.db.zcard(keys.JOBS))
    victim.kill()
    desk.redis.kill()
    desk.redis.start()

    wait_for(lambda: all(each.last_job for each in desk.client.schedules()), timeout=90)
    assert Counter(each.user for each in desk.client.jobs(2 * count)) == {f"u{n}": 1 for n in range(count)}


@pytest.mark.slow
def test_the_commands(desk, tag):
    def command(*words, code=0):
        return deskhand("schedules", *words, code=code, DESKHAND_REDIS_URL=desk.redis.url)

    made = command("add", "0 8 * * MON", "Where is ORD-1001?", "--user", tag)
    assert "08:00 (Asia/Shanghai)" in made.stderr
    id = made.stdout.strip()
    assert fired(desk, id).last_job in command("list", "--user", tag).stdout
    assert json.loads(command("list", "--user", tag, "--json").stdout)[0]["roles"] == ["customer"]
    command("remove", id)
    assert "There is no schedule" in command("remove", id, code=1).stderr
