"""Whose turn it is. The scripts run on a real Redis, and the tests claim as a worker would."""

import asyncio
import json
from collections import Counter
from contextlib import closing

import pytest

from deskhand import Client, InvalidInput
from deskhand.engine import fleet, keys
from deskhand.engine.connection import AsyncConnection, Connection, replies_to
from deskhand.engine.lease import claim, renew
from deskhand.engine.queue import SYSTEM_USER, enqueue
from deskhand.engine.scripts import script
from deskhand.testing.scripted import call, plan
from deskhand.worker.slots import Slots
from tests.support.needs import wait_for


class Worker:
    """Claims units, and runs none."""

    def __init__(self, url, concurrency=256, name="jobs a", version="v1"):
        self.url, self.name, self.version = url, name, version
        self.slots, self.held = Slots(concurrency, ["jobs"]), []

    def run(self, flow):
        with closing(Connection(self.url)) as connection:
            return connection.run(flow)

    def beat(self):
        self.run(renew(self.name, self.version, self.slots.advertised(), []))

    def pull(self, woken=None, connect=AsyncConnection):
        """Returns the texts of the jobs that it got."""

        async def pull():
            connection, has_more = connect(self.url), True
            while has_more:
                room = self.slots.room({} if woken is None else {"jobs": woken})
                claims, has_more = await claim(connection, self.name, self.version, room)
                for each in claims:
                    self.slots.occupy(each.line)
                    self.held.append(each)
            await connection.close()

        before = len(self.held)
        asyncio.run(pull())
        return [each.job.request.text for each in self.held[before:]]

    def let_go(self, how, *arguments):
        first = self.held.pop(0)
        self.slots.release(first.line)
        self.run(replies_to(script(how, first.lease.unit, first.lease.token, first.lease.job_id, *arguments)))

    def finish(self):
        self.let_go("finish", "done", "", "", "")


@pytest.fixture
def client(redis_server):
    with Client(redis_server.url) as client:
        yield client


@pytest.fixture
def worker(redis_server):
    return lambda *options, **named: Worker(redis_server.url, *options, **named)


def test_users_take_turns_and_each_users_jobs_keep_their_order(client, worker, redis_server):
    for text in ("a1", "a2", "a3", "b1", "b2", "c1"):
        client.submit(text, user=text[0])
    assert redis_server.db.llen("dh:v2:celery:jobs") == 1
    assert worker().pull() == ["a1", "b1", "c1", "a2", "b2", "a3"]
    assert redis_server.db.keys("dh:v2:line:*") == redis_server.db.keys("dh:v2:turns:*") == []


def test_priorities_are_weighted_so_that_none_starves(client, worker):
    for priority in ("low", "normal", "high") * 32:
        client.submit(priority, priority=priority)
    assert Counter(worker().pull()[:32]) == {"high": 24, "normal": 6, "low": 2}
    with pytest.raises(InvalidInput, match="no priority 'urgent'"):
        client.submit("hi", priority="urgent")


@pytest.mark.parametrize("priority", ["low", "normal"])
@pytest.mark.parametrize(("slots", "for_bulk"), [(2, 1), (8, 7), (32, 28)])
def test_a_batch_cannot_fill_a_worker(client, worker, priority, slots, for_bulk):
    for number in range(slots + 1):
        client.submit("batch", user=f"u{number}" if priority == "low" else "u", priority=priority)
    busy = worker(slots)
    assert (len(busy.pull()), busy.slots.advertised()) == (for_bulk, ["jobs:live"])
    client.submit("live", user="u0")
    assert busy.pull() == ["live"]


def test_low_priority_gets_a_share_of_a_worker_that_live_jobs_keep_full(client, worker):
    for number in range(40):
        client.submit("live", user=f"u{number}")
    busy, started = worker(8), []
    busy.pull()
    client.submit("low", priority="low")
    for _ in range(16):
        busy.finish()
        started += busy.pull()
    assert "low" in started


def test_the_engines_own_jobs_do_not_wait_behind_a_batch(client, worker):
    for _ in range(20):
        client.submit("batch")
    busy = worker(16)
    busy.pull()
    for _ in range(2):
        busy.run(enqueue({"user": SYSTEM_USER, "roles": [], "graph": "", "forget": "bo"}, text="own"))
    assert busy.pull() == ["own", "own"]


def test_a_message_raises_the_jobs_ahead_of_it_on_its_thread_and_no_later_ones(client, worker):
    for _ in range(3):
        client.submit("batch", priority="low")
    busy = worker(2)
    busy.pull()
    busy.held.clear()
    for text, priority in [("first", "low"), ("second", "low"), ("live", "normal"), ("after", "low")]:
        client.submit(text, thread="t", user="ada", priority=priority)
    for text in ("first", "second", "live"):
        assert busy.pull() == [text]
        busy.finish()
    assert busy.pull() == []


def test_a_cancelled_job_leaves_nothing_in_the_queue(client, redis_server):
    client.submit("hi", user="ada", priority="low").cancel()
    assert [
        key for kind in ("line", "turns", "queued", "work") for key in redis_server.db.keys(f"*:{kind}:*")
    ] == []


def test_a_claim_that_is_sent_again_gives_the_same_units(client, worker):
    class LosesReplies(AsyncConnection):
        async def _exchange(self, batch):
            await super()._exchange(batch)
            return await super()._exchange(batch)

    for number in range(20):
        client.submit(str(number))
    assert worker().pull(connect=LosesReplies) == [str(number) for number in range(20)]


def test_crashed_units_go_first_and_suspects_one_at_a_time(client, worker, redis_server):
    db, heir = redis_server.db, worker(name="jobs b")

    def crash():
        db.zadd("dh:v2:leases", dict.fromkeys(db.zrange("dh:v2:leases", 0, -1), 0))
        db.hset(keys.COUNTS, "swept", 1000 * db.time()[0] - 600)
        heir.run(fleet.sweep(3600))

    for _ in range(2):
        client.submit("crashed", user="ada")
    worker().pull()
    waiting = client.submit("waiting", user="bo")
    crash()
    second = worker()
    assert second.pull() == ["crashed", "crashed", "waiting"]
    second.held.reverse()
    second.finish()
    assert waiting.result().status == "done"
    crash()
    assert heir.pull() == ["crashed"]
    heir.finish()
    assert heir.pull() == ["crashed"]


def test_what_a_version_has_passed_on_is_left_to_the_others(client, worker):
    old, new = worker(), worker(name="jobs b", version="v2")
    client.submit("new")
    old.pull()
    old.let_go("pass_on", 0, old.version)
    client.submit("old")
    assert (old.pull(), new.pull()) == (["old"], ["new"])


def test_a_wake_up_is_passed_to_a_worker_with_room_but_not_for_ever(client, worker, redis_server):
    def passes():
        task = redis_server.db.rpop("dh:v2:celery:jobs")
        return task and json.loads(json.loads(task)["body"])[0][1]

    for _ in range(3):
        client.submit("batch")
    busy, other = worker(2), worker(name="jobs b")
    busy.beat()
    busy.pull(woken=passes())
    assert passes() is None
    other.beat()
    busy.pull(woken=0)
    assert passes() == 1
    busy.pull(woken=2)
    assert passes() is None


def test_a_live_job_and_its_slow_call_pass_a_batch_that_is_stuck(own_desk):
    desk = own_desk
    (desk.project / "workers" / "__init__.py").write_text(
        (desk.project / "workers" / "__init__.py").read_text()
        + "\n@app.task(name='own')\ndef own(path):\n    Path(path).touch()\n"
    )
    task = {
        "body": json.dumps([[str(desk.folder / "own")], {}, None]),
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "headers": {"lang": "py", "task": "own", "id": "own"},
        "properties": {"delivery_tag": "own", "delivery_info": {"exchange": "", "routing_key": "jobs"}},
    }
    desk.redis.db.lpush("dh:v2:celery:jobs", json.dumps(task))
    batch = [desk.submit(plan(call("ship", tag="slow", gated=True)), priority="low") for _ in range(4)]
    desk.start_worker("--concurrency", "16", DESKHAND_SLOW_TOOLS="3")
    wait_for(lambda: len(desk.did("slow")) == 2 and {job.result().status for job in batch} == {"waiting"})
    batch += [desk.submit(plan(call("look", tag="jobs", gated=True)), priority="low") for _ in range(20)]
    wait_for(lambda: len(desk.did("jobs")) == 12)

    assert desk.run(plan(call("ship", tag="live"))).status == "done"
    assert (len(desk.did("slow")), len(desk.did("jobs"))) == (2, 12)
    for gate in ("slow", "jobs"):
        desk.open_gate(gate)
    assert {job.wait(timeout=60).status for job in batch} == {"done"}
    wait_for((desk.folder / "own").exists)


def test_a_retry_keeps_its_priority(client, worker):
    failed, busy = client.submit("hi", priority="low"), worker()
    busy.pull()
    busy.let_go("finish", "failed", "", "Broke.", "")
    client.retry(failed.id)
    busy.pull()
    assert busy.held[0].line.priority == "low"
