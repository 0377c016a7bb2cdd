"""What one user may ask of the desk."""

from contextlib import closing

import pytest

from deskhand import Busy
from deskhand.embedded.redis import bundled_binary
from deskhand.engine import keys
from deskhand.engine.scripts import source
from deskhand.testing.scripted import call, plan
from tests.api.serving import Api
from tests.support.graphs import add_graphs
from tests.support.stack import Stack

LIMITS = {"DESKHAND_USER_OPEN_JOBS": "3", "DESKHAND_USER_BYTES": "50000", "DESKHAND_USER_TOKENS": "100000"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with closing(Stack(bundled_binary(), tmp_path_factory.mktemp("quotas"), **LIMITS)) as desk:
        add_graphs(desk.project, names=["doer", "asking_chat"])
        worker = desk.start_worker(wait=False)
        with closing(Api(desk)) as api:
            desk.wait_for_worker(worker)
            yield api


def counter(user, part=""):
    return f"dh:v2:quota:{keys.user_id(user)}:{part}"


def test_open_jobs_are_limited_for_that_user_alone_and_repeats_and_confirmations_pass(api, tag):
    ada, db = api.client(tag), api.desk.redis.db
    asking = plan(call("send_mail", tag=tag))
    items = [{"text": asking, "thread": f"t{number}"} for number in range(5)]
    with pytest.raises(Busy, match=r"Item 3: .* 3 open jobs.*DESKHAND_USER_OPEN_JOBS. 3 of 5") as caught:
        ada.submit_many(items, agent="lab", key="k")
    first, *others = caught.value.batch.jobs
    assert {each.status for each in caught.value.batch.wait(timeout=30)} == {"needs_approval"}
    with pytest.raises(Busy, match="DESKHAND_USER_OPEN_JOBS"):
        api.client(tag).submit("With another key")
    for other, options in [
        (api.client(f"{tag} 2"), {}),
        (api.client("shop", service=True), {"user": tag}),
        (api.desk.client, {"user": tag}),
    ]:
        assert other.submit("hi", **options).wait(timeout=30).status == "done"

    db.hset(counter(tag, "today"), mapping={"bytes": 10**6, "tokens": 10**6})
    assert ada.submit(asking, key="k#0").id == ada.submit("yes", thread="t0").id == first.id
    assert first.wait(timeout=30).status == "done"
    db.delete(counter(tag, "today"))
    ada.submit("Room again").wait(timeout=30)
    for job in others:
        job.cancel()
        job.wait(timeout=30)
    assert db.keys(f"{counter(tag)}*") == [counter(tag, "today")]
    assert 0 < db.ttl(counter(tag, "today")) <= 86400
    db.eval(source("wake").replace(b"wake(ARGV[1])", b"forget_quota(ARGV[1])"), 0, keys.user_id(tag))
    assert db.keys(f"{counter(tag)}*") == []


def test_every_way_to_store_bytes_counts(api, tag):
    dev, large = api.client(tag, "developer"), "x " * 15_000
    waiting = dev.submit(graph="doer", input={"tag": tag, "steps": ["ask:One?", "ask:Two?"]})
    waiting.wait(timeout=30)
    waiting.resume(large)
    assert waiting.wait(timeout=30).status == "needs_input"
    dev.submit("Shoes", graph="asking_chat", thread="chat").wait(timeout=30)
    for send in (
        lambda: dev.submit(large),
        lambda: dev.submit("hi", data={"a": large}),
        lambda: dev.submit("hi", context={"a": large}),
        lambda: dev.submit(graph="doer", input={"tag": large}),
        lambda: dev.submit(large, graph="asking_chat", thread="chat"),
        lambda: waiting.resume(large),
    ):
        with pytest.raises(Busy, match=r"50,000 stored bytes today.*DESKHAND_USER_BYTES"):
            send()
    waiting.resume("small")
    assert waiting.wait(timeout=30).status == "done"


def test_tokens_count_as_a_job_ends(api, tag):
    ada, db = api.client(tag), api.desk.redis.db
    usage = ada.submit(plan(call("look", tag=tag)), agent="lab").wait(timeout=30).usage
    assert int(db.hget(counter(tag, "today"), "tokens")) == usage.input_tokens + usage.output_tokens > 0
    db.hset(counter(tag, "today"), "tokens", 99_999)
    ada.submit("The last").wait(timeout=30)
    with pytest.raises(Busy, match=r"100,000 tokens.*DESKHAND_USER_TOKENS"):
        ada.submit("One more")


def test_the_users_that_a_service_names_have_quotas_only_if_that_is_asked_for(api, tag):
    large = "x " * 30_000
    api.client("shop", service=True).submit(large, user=tag).wait(timeout=30)
    assert api.desk.redis.db.keys(f"{counter(tag)}*") == []
    with closing(Api(api.desk, DESKHAND_QUOTAS="all")) as strict:
        shop = strict.client("shop", service=True)
        shop.submit(large)
        with pytest.raises(Busy, match="DESKHAND_USER_BYTES"):
            shop.submit(large, user=tag)
