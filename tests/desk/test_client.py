"""One suite for both clients, over Redis and over HTTP, on live and on archived threads."""

import asyncio
import inspect
import json
import time
from datetime import timedelta
from random import Random

import pytest

from deskhand import (
    AsyncClient,
    AsyncJob,
    Client,
    ConfigError,
    Conflict,
    DeskhandError,
    Forbidden,
    InvalidInput,
    Job,
    NotFound,
    Unauthorized,
    Unavailable,
)
from deskhand.client import AsyncBatch, Batch
from deskhand.testing.scripted import call, plan, told
from tests.api.serving import api_of
from tests.support.archive import Archiving
from tests.support.needs import free_port


class Awaited:
    """An async client or job, called as the blocking one is."""

    def __init__(self, target, runner):
        self._target, self._runner = target, runner

    def __getattr__(self, name):
        member = getattr(self._target, name)

        async def run(*args, **kwargs):
            pending = member(*args, **kwargs)
            value = [each async for each in pending] if inspect.isasyncgen(pending) else await pending
            return Awaited(value, self._runner) if isinstance(value, AsyncJob | AsyncBatch) else value

        return (
            (lambda *args, **kwargs: self._runner.run(run(*args, **kwargs))) if callable(member) else member
        )


@pytest.fixture(params=["blocking", "async"])
def connect(request):
    clients = []
    with asyncio.Runner() as runner:

        def connect(url, **options):
            blocking = request.param == "blocking"
            clients.append(
                Client(url, **options) if blocking else Awaited(AsyncClient(url, **options), runner)
            )
            return clients[-1]

        yield connect
        for client in clients:
            client.close()


@pytest.fixture(params=["direct", "http", "direct archived", "http archived"])
def client(request, connect, desk, shared_desks):
    if "direct" in request.param:
        client = connect(desk.redis.url)
    else:
        api = api_of(desk, shared_desks)
        client = connect(api.url, api_key=api.key("backend", service=True))
    return Archiving(client, desk) if "archived" in request.param else client


@pytest.mark.parametrize("twins", [(Client, AsyncClient), (Job, AsyncJob), (Batch, AsyncBatch)])
def test_both_have_the_same_methods(twins):
    blocking, awaiting = (
        {name: inspect.signature(each).parameters for name, each in vars(kind).items() if name[0] != "_"}
        for kind in twins
    )
    assert blocking == awaiting


def test_a_schedule_is_made_listed_and_removed(client, tag):
    first = client.schedule("0 8 * * MON", text="hi", user=tag, roles=["analyst"], thread="t")
    second = client.schedule("@daily", graph="backlog_review", input={"days": 7}, user=tag, timezone="UTC")
    assert (first.timezone, f"{first.next_run:%a %H:%M%z}") == ("Asia/Shanghai", "Mon 08:00+0800")
    assert client.schedules(user=tag) == [first, second]
    assert client.schedules(user=tag, limit=1, offset=1) == [second]
    for each in (first, second):
        client.unschedule(each.id)
    with pytest.raises(NotFound):
        client.unschedule(first.id)
    with pytest.raises(InvalidInput, match="bad hour"):
        client.schedule("0 25 * * *", "hi", user=tag)
    assert client.schedules(user=tag) == []


def test_a_batch_reports_progress_gives_its_results_in_order_and_can_be_repeated(client, tag):
    texts = ["Call +1 415 555 2671", "second", "third"]
    items = [*texts, {"text": plan(call("pay_big", tag=tag, amount=20)), "thread": "own"}]
    options = {"user": tag, "thread": "t", "agent": "lab", "key": "k"}
    batch, seen = client.submit_many(iter(items), roles=iter(["customer"]), **options), []
    results = batch.wait(30, seen.append)
    assert [each.answer for each in results[:3]] == [f"You said: {text}" for text in texts]
    assert [each.text[:4] for each in client.messages("t", user=tag)[::2]] == ["Call", "seco", "thir"]
    assert seen[-1] == batch.progress()
    assert (seen[-1].total, seen[-1].ended, seen[-1].counts) == (4, 3, {"done": 3, "needs_approval": 1})
    assert [job.id for job in client.submit_many(items, **options).jobs] == [each.job_id for each in results]
    assert batch.cancel() == 1
    assert client.submit_many([]).wait() == []


def test_a_bad_item_is_named_and_a_refusal_midway_says_what_was_accepted(client, tag):
    for bad, words in [
        (" ", "The text is empty"),
        (5, "Give a text or a dict"),
        ({"txt": "hi"}, "There is no option 'txt'"),
        ({"text": "hi", "agent": "nobody"}, "There is no agent"),
    ]:
        with pytest.raises(InvalidInput, match=f"Item 1: {words}"):
            client.submit_many(["hi", bad], user=tag)
    with pytest.raises(InvalidInput, match="for one job"):
        client.submit_many("hi", user=tag)
    assert client.jobs(user=tag) == []

    items = [{"text": "a", "key": "k"}, {"text": "b", "key": "k"}, "c"]
    with pytest.raises(Conflict, match=r"Item 1: This key .* 2 of 3 items were accepted") as caught:
        client.submit_many(items, user=tag)
    assert caught.value.unsent == items[1:2]
    assert {job.id for job in caught.value.batch.jobs} == {each.job_id for each in client.jobs(user=tag)}


def test_only_the_text_is_required(client):
    job = client.submit("你好")
    assert client.job(job.id).wait().answer == "You said: 你好"
    assert [(each.role, each.text) for each in client.messages(job.thread)] == [
        ("user", "你好"),
        ("assistant", "You said: 你好"),
    ]
    tokens = [] if isinstance(client, Archiving) else ["token"]
    assert [each.type for each in job.events()] == [*tokens, "message", "ended"]
    assert client.jobs(1)[0].job_id == job.id


def test_an_approval(client, tag):
    job = client.submit(plan(call("pay_big", tag=tag, amount=100)), agent="lab")
    client.approve(job.wait(timeout=30).approvals[0].id, by="sam")
    assert told(job.wait(timeout=30)) == ["paid 100"]


def test_an_edit_a_rejection_and_a_second_decision(client, tag):
    both = [call("pay_big", tag=tag, amount=100), call("pay_big", tag=tag, amount=200)]
    job = client.submit(plan(both), agent="lab")
    first, second = job.wait(timeout=30).approvals
    assert first in client.approvals()
    client.approve(first.id, by="sam", arguments={"amount": 150})
    client.reject(second.id, by="sam", reason="Too much")
    with pytest.raises(Conflict, match="already approved by sam"):
        client.reject(first.id, by="kim")
    assert [each.status for each in job.wait(timeout=30).calls] == ["ok", "rejected"]
    edited = next(step for step in job.trace() if step.kind == "call")
    assert (edited.data["asked"]["amount"], edited.data["arguments"]["amount"]) == (100, 150)
    assert [(each.kind, each.data["by"]) for each in edited.steps] == [("approval", "sam")]


def test_progress_files_and_reading_on_from_an_event(client, desk, tag):
    job = client.submit(plan(call("crunch", tag=tag), "Done."), agent="lab")
    job.wait(timeout=30)
    events = list(job.events())
    assert "progress" in [each.type for each in events]
    assert list(job.events(after=events[1].id)) == events[2:]
    assert list(job.events(after=events[-1].id)) == []
    assert job.result() == desk.client.job(job.id).result()
    assert job.result().files


def test_timeouts_and_cancel(client, tag):
    job = client.submit(plan(call("look", tag=tag, gated=True)), agent="lab")
    with pytest.raises(TimeoutError, match="still"):
        job.wait(timeout=0.05)
    with pytest.raises(TimeoutError, match="after="):
        list(job.events(timeout=0.05))
    assert job.cancel()
    assert job.wait(timeout=30).status == "cancelled"
    assert not job.cancel()


def test_an_unknown_outcome_is_listed_handed_off_and_settled(client, tag):
    job = client.submit(plan(call("break_down", tag=tag)), agent="lab", user=tag)
    (unknown,) = job.wait(timeout=30).calls
    assert unknown in client.unsettled()
    (thread,) = [each for each in client.hand_offs() if each.user == tag]
    assert thread == client.thread(job.thread, user=tag)
    assert (thread.holder, thread.ticket[:4], unknown.id in thread.summary) == (None, "TKT-", True)
    client.settle(unknown.id, by="sam", happened=False)
    client.release(job.thread, user=tag, by="sam")
    assert unknown.id not in [each.id for each in client.unsettled()]
    assert tag not in [each.user for each in client.hand_offs()]


def test_taking_over_and_forgetting(client, tag):
    place = {"thread": "a/b ?c=%2F..", "user": tag}
    job = client.submit("one", **place)
    last = list(job.events())[-1]
    client.take_over(**place, by="sam")
    for _ in range(2):
        client.reply(**place, text="Ring +44 20 7946 0958", by="sam", key="once")
    assert [(each.role, each.text) for each in client.messages(**place)][2:] == [
        ("staff", "Ring +44 20 7946 0958")
    ]
    with pytest.raises(TimeoutError, match=f"after='(?!{last.id})"):
        list(client.events(**place, after=last.id, timeout=0.05))
    client.forget(tag)
    assert client.messages(**place) == []


def test_jobs_are_filtered_and_paged(client, tag):
    texts = ["a", plan(call("look", tag=tag)), "c", plan(call("pay_big", tag=tag, amount=100))]
    results = [client.submit(text, agent="lab", user=tag).wait(timeout=30) for text in texts]
    a, b, c, d = (each.job_id for each in results)

    def ids(*limit, **filters):
        return [each.job_id for each in client.jobs(*limit, user=tag, **filters)]

    assert (ids(), ids(2), ids(2, before=c), ids(before=a)) == ([d, c, b, a], [d, c], [b, a], [])
    assert (ids(status="done"), ids(status="needs_approval"), ids(status="queued")) == ([c, b, a], [d], [])
    assert (ids(tool="look"), ids(roles=["analyst"]), ids(roles=[])) == ([b], [], [])
    assert ids(since=results[1].created, until=results[2].created + timedelta(milliseconds=1)) == [c, b]


def test_threads_are_listed_searched_and_paged(client, tag):
    texts = {"a": "My LAMP flickers, ring +44 20 7946 0958", "b": "台灯坏了怎么办", "c": "A lamp, and a desk"}
    for thread, text in texts.items():
        client.submit(text, user=tag, thread=thread).wait(timeout=30)
    client.submit(plan(call("pay_big", tag=tag, amount=100)), agent="lab", user=tag, thread="b").wait(
        timeout=30
    )

    def names(**filters):
        return "".join(each.thread for each in client.threads(user=tag, **filters))

    b, c, a = client.threads(user=tag)
    assert (b.user, b.title, b.status, c.title, c.status) == (
        tag,
        texts["b"],
        "needs_approval",
        texts["c"],
        "done",
    )
    assert (a.title.startswith("My LAMP flickers, ring [PHONE_"), a.updated < c.updated < b.updated) == (
        True,
        True,
    )
    assert (names(limit=2), names(before=c.updated), names(roles=["analyst"])) == ("bc", "a", "")
    found = [names(query=each) for each in ("lamp", "desk lam", "台灯", "+44 20 7946 0958", "sofa", " ")]
    assert found == ["ca", "c", "b", "a", "", "bca"]
    assert [each.thread for each in client.threads(query=f"{tag} flickers")] == ["a"]


def test_the_audit_trail_has_each_write_and_decision(client, tag):
    calls = [call("pay_big", tag=tag, amount=100), call("pay_big", tag=tag, amount=200)]
    job = client.submit(plan([call("look", tag=tag), call("pay", tag=tag)], calls), agent="lab", user=tag)
    first, second = job.wait(timeout=30).approvals
    assert [each.status for each in client.audit(user=tag)] == ["pending", "pending", "ok"]
    client.approve(first.id, by="sam", arguments={"amount": 150})
    client.reject(second.id, by="kim", reason="Ring +44 20 7946 0958")
    job.wait(timeout=30)

    rejected, edited, plain = client.audit(user=tag)
    assert (plain.tool, plain.user, plain.thread, plain.approver) == ("pay", tag, job.thread, None)
    assert (edited.status, edited.verdict, edited.decided_by) == ("ok", "approved", "sam")
    assert (edited.asked["amount"], edited.arguments["amount"], edited.created <= edited.decided) == (
        100,
        150,
        True,
    )
    assert (rejected.status, rejected.decided_by, rejected.reason[:12]) == ("rejected", "kim", "Ring [PHONE_")
    assert len({plain.rules, edited.rules, None}) == 2
    assert client.audit(1, user=tag, before=rejected.call_id) == [edited]
    assert client.audit(user=tag, tool="pay") == [plain]


def test_the_same_key_gives_the_same_job_for_one_user(client, tag):
    first, again = (client.submit("one", key=tag, user="ada") for _ in range(2))
    assert (again.id, again.thread) == (first.id, first.thread)
    assert client.submit("one", key=tag, user="bo").id != first.id
    with pytest.raises(Conflict, match="another text"):
        client.submit("two", key=tag, user="ada")


def test_a_thread_needs_every_role_that_it_has_used(client, tag):
    client.submit("one", thread=tag, roles=["customer", "staff"], key=tag)
    for options in ({"thread": tag}, {"key": tag}):
        with pytest.raises(Forbidden, match="'staff'"):
            client.submit("one", **options)


def test_a_named_agent_must_exist_and_be_open_to_the_caller(client):
    with pytest.raises(Forbidden, match="analyst, staff"):
        client.submit("revenue", agent="analytics")
    with pytest.raises(InvalidInput, match="Did you mean 'analytics'"):
        client.submit("revenue", agent="analytic")


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"text": " "}, "text is empty"),
        ({"text": None}, "must be a string"),
        ({"text": "x" * 100_001}, "shorten it to 100,000"),
        ({"text": "\ud83d"}, "not valid Unicode"),
        ({"roles": "staff"}, "must be a list"),
        ({"roles": 5}, "must be a list"),
        ({"user": ""}, "user is empty"),
        ({"user": None}, "must be a string"),
        ({"thread": "t" * 257}, "shorten it to 256"),
        ({"data": [1]}, "must be a dict"),
        ({"data": {"when": time}}, "plain JSON"),
        ({"data": {"blob": "x" * 2**20}}, "keep it under"),
        ({"data": nested(65)}, "nested over 64"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(client, desk, options, why):
    before = [each.job_id for each in desk.client.jobs(1)]
    with pytest.raises(InvalidInput, match=why):
        client.submit(**{"text": "hi"} | options)
    assert [each.job_id for each in desk.client.jobs(1)] == before


def test_names_with_separators_stay_apart(client):
    client.submit("mine", user="a:b", thread="c").wait(timeout=30)
    assert client.messages("b:c", user="a") == []


def test_an_unknown_job(client):
    with pytest.raises(NotFound, match="no job 'nope'"):
        client.job("nope")


def test_waiting_blocks_on_redis_and_times_out(connect, redis_server):
    job = connect(redis_server.url).submit("anyone there?")
    with pytest.raises(TimeoutError, match="see that a worker is running") as caught:
        job.wait(timeout=1)
    assert isinstance(caught.value, DeskhandError)
    assert redis_server.db.info("commandstats")["cmdstat_xread"]["calls"] <= 3


def test_redis_being_down_is_one_sentence_with_no_password(connect):
    port = free_port()
    with pytest.raises(Unavailable) as caught:
        connect(f"redis://:hunter2@127.0.0.1:{port}/0").submit("hi")
    assert (
        str(caught.value)
        == f"Cannot reach Redis at redis://127.0.0.1:{port}/0; start it, or check DESKHAND_REDIS_URL."
    )


def test_a_wrong_address_or_key_fails_at_once(connect, desk, shared_desks):
    with pytest.raises(Unavailable, match="start `deskhand serve`"):
        connect(f"http://127.0.0.1:{free_port()}", api_key="k").submit("hi")
    with pytest.raises(Unauthorized, match="unknown, revoked"):
        connect(api_of(desk, shared_desks).url, api_key="k").submit("hi")
    with pytest.raises(ConfigError, match="keys add"):
        connect("https://127.0.0.1")


def test_no_desk_on_this_machine(connect):
    with pytest.raises(Unavailable, match="deskhand up"):
        connect(None).submit("hi")


@pytest.mark.parametrize("password", ["", ":wrong@"])
def test_a_missing_or_wrong_password(connect, redis_server, password):
    redis_server.db.config_set("requirepass", "right")
    with pytest.raises(ConfigError, match="refused the password"):
        connect(f"redis://{password}127.0.0.1:{redis_server.port}").submit("hi")


def test_state_from_a_later_release_is_left_alone(connect, redis_server):
    connect(redis_server.url).submit("hi")
    assert redis_server.db.set("dh:format", 3, get=True) == "2"
    with pytest.raises(ConfigError, match="format 3"):
        connect(redis_server.url).submit("hi")


def test_pages_of_jobs_merge_the_sets_of_roles_that_the_reader_has(own_desk):
    random, client = Random(8), own_desk.client
    sets = [[f"r{n}"] for n in range(25)] + [["r0", "hidden"], []]
    for _ in range(500):
        client.submit(
            "Hi", roles=random.choices(sets, [60, 60] + [1] * 23 + [20, 5])[0], user=random.choice("ab")
        )
    seen = [f"r{n}" for n in range(25)]
    stored = {
        job.job_id: own_desk.redis.db.hget(f"dh:v2:job:{job.job_id}", "request") for job in client.jobs(500)
    }
    wanted = [id for id, request in stored.items() if "hidden" not in request]
    assert [job.job_id for job in client.jobs(500, roles=seen)] == wanted
    assert [job.job_id for job in client.jobs(50, roles=seen, before=wanted[200])] == wanted[201:251]
    assert client.jobs(500, roles=["r2"], user="a") == [
        job for job in client.jobs(500, roles=["r2"]) if job.user == "a"
    ]
