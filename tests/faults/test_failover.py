"""A Redis that answers but will not work: demoted, full, busy or loading."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest
import redis

from deskhand import AsyncClient, Client, ConfigError, Unavailable
from deskhand.engine.connection import Connection, replies_to
from deskhand.testing.scripted import call, plan
from tests.support.failover import Failover
from tests.support.needs import free_port, wait_for
from tests.support.stack import Stack

GUARDED = partial(Failover, password="hunter2", sentinel_password="watchword", db=3)


@pytest.fixture
def pair(server_binary, tmp_path):
    servers = GUARDED(server_binary, tmp_path)
    yield servers
    servers.kill()


def rejections(db, code):
    return db.info("errorstats").get(f"errorstat_{code}", {}).get("count", 0)


@pytest.mark.slow
def test_a_desk_behind_sentinel_loses_and_doubles_nothing_in_planned_failovers(server_binary, tmp_path):
    with closing(Stack(server_binary, tmp_path, redis=GUARDED)) as desk, ThreadPoolExecutor(8) as pool:
        dead_one_first = desk.redis.url.replace("@", f"@127.0.0.1:{free_port()},")
        worker = desk.start_worker(
            command=("celery", "-A", "workers", "worker"), DESKHAND_REDIS_URL=dead_one_first
        )
        for tag in "ab":
            steps = plan(call("pay", tag=tag, gated=True), call("ship", tag=tag))
            waits = [pool.submit(desk.submit(steps).wait, 60) for _ in range(4)]
            wait_for(lambda tag=tag: len(desk.did(tag)) == 4)
            desk.redis.fail_over()
            desk.open_gate(tag)
            assert [wait.result().status for wait in waits] == ["done"] * 4
            assert sorted(desk.did(tag)) == ["pay:1"] * 4 + ["ship"] * 4
        assert desk.run("after both").status == "done"
        assert desk.redis.db.zcard("dh:v2:jobs") == 9
        worker.terminate()
        assert worker.wait(30) == 0
        assert [secret for secret in ("hunter2", "watchword") if secret in desk.log()] == []


def test_clients_that_only_read_leave_a_demoted_primary(pair):
    async def read_across_a_failover():
        async with AsyncClient(pair.url) as awaited:
            with Client(pair.url) as blocking, Client(pair.url) as writer:
                assert blocking.jobs() == await awaited.jobs() == []
                pair.fail_over()
                pair.replica.db.replicaof("127.0.0.1", free_port())  # It falls behind for good.
                job = writer.submit("hi")
                assert wait_for(blocking.jobs)[0].job_id == job.id
                while not (found := await awaited.jobs()):
                    pass
                assert found[0].job_id == job.id

    asyncio.run(read_across_a_failover())


def test_the_pair_keeps_its_writes_through_a_failover_and_a_restart(pair):
    with closing(Connection(pair.url)) as connection:
        counts = []
        for upset in (pair.fail_over, lambda: (pair.kill(), pair.start()), pair.fail_over):
            counts += connection.run(replies_to(("INCR", "count")))
            upset()
    assert (counts, pair.db.get("count")) == ([1, 2, 3], "3")


def test_a_fault_in_a_sentinel_url_is_named(pair):
    for (right, wrong), error, words in [
        (("watchword", "wrong"), ConfigError, "check sentinel_password"),
        (("hunter2", "wrong"), ConfigError, "^Redis at .* refused the password"),
        (("/desk/", "/other/"), Unavailable, "check the service's name"),
        (("/desk/3", ""), ConfigError, "SERVICE/DB"),
        (("?", "?colour=red&"), ConfigError, "'colour'"),
    ]:
        with pytest.raises(error, match=words) as caught, Client(pair.url.replace(right, wrong)) as client:
            client.jobs()
        assert not any(secret in str(caught.value) for secret in ("hunter2", "watchword", "wrong"))


def test_a_worker_starts_on_a_full_redis_and_outlasts_each_refusal(own_desk):
    desk, db = own_desk, own_desk.redis.db
    accepted = desk.submit("accepted before it filled up")
    db.config_set("maxmemory", 1)
    worker = desk.start_worker()
    assert accepted.wait(timeout=30).status == "done"
    db.config_set("maxmemory", 0)

    def run_for_ever():
        with suppress(redis.ResponseError):
            db.eval("while true do end", 0)

    def is_busy():
        try:
            db.ping()
        except redis.ResponseError:
            return True

    def submitted_and_refused(code):
        during = pool.submit(desk.run, f"sent during {code}")
        wait_for(lambda: rejections(db, code) >= 3)
        return during

    with ThreadPoolExecutor() as pool:
        db.replicaof("127.0.0.1", free_port())
        waits = [submitted_and_refused("READONLY")]
        db.config_set("replica-serve-stale-data", "no")
        waits.append(submitted_and_refused("MASTERDOWN"))
        db.config_set("min-replicas-to-write", 1)
        db.replicaof("no", "one")
        waits.append(submitted_and_refused("NOREPLICAS"))
        db.config_set("min-replicas-to-write", 0)
        assert [each.result().status for each in waits] == ["done"] * 3

        db.config_set("lua-time-limit", 10)
        pool.submit(run_for_ever)
        wait_for(is_busy)
        during = pool.submit(desk.run, "sent during BUSY")
        wait_for(lambda: "busy with a long script" in desk.log())
        db.script_kill()
        assert during.result().status == "done"
    worker.send_signal(signal.SIGINT)
    assert worker.wait(30) == 0


def test_a_new_client_waits_for_a_redis_that_is_loading(redis_server):
    with redis_server.db.pipeline(transaction=False) as pipe:
        for number in range(100):
            pipe.set(number, "x" * 2000)
        pipe.execute()
    redis_server.db.config_set("rdbcompression", "no")
    redis_server.db.bgrewriteaof()
    wait_for(lambda: not redis_server.db.info("persistence")["aof_rewrite_in_progress"])
    redis_server.kill()
    slowly = ["--key-load-delay", "10000", "--loading-process-events-interval-bytes", "1024"]
    with ThreadPoolExecutor() as pool, Client(redis_server.url) as client:
        starting = pool.submit(redis_server.start, *slowly)

        def is_loading():
            with suppress(redis.ConnectionError):
                return redis_server.db.info("persistence")["loading"]

        wait_for(is_loading)
        assert client.submit("hi").result().status == "queued"
        starting.result()


def test_a_replica_is_named_once_the_wait_is_over(redis_server):
    redis_server.db.replicaof("127.0.0.1", free_port())
    with (
        closing(Connection(redis_server.url, 0)) as connection,
        pytest.raises(Unavailable, match="is a replica, not the primary"),
    ):
        connection.run(replies_to())


def test_a_fatal_error_ends_the_worker_with_a_failure(own_desk):
    with (own_desk.project / "workers" / "__init__.py").open("a") as file:
        file.write(
            "\nfrom celery import bootsteps\n"
            "class Broken(bootsteps.StartStopStep):\n"
            "    def start(self, consumer): raise RuntimeError('beyond repair')\n"
            "app.steps['consumer'].add(Broken)\n"
        )
    assert own_desk.start_worker(wait=False).wait(90) == 1
    assert "beyond repair" in own_desk.log()


@pytest.mark.slow
def test_a_worker_at_its_limit_of_slow_tools_takes_more_after_reconnecting(own_desk):
    desk, db = own_desk, own_desk.redis.db
    desk.start_worker(DESKHAND_SLOW_TOOLS="1")
    assert desk.run(plan(call("ship", tag="a"))).status == "done"
    job = desk.submit(plan(call("ship", tag="b", gated=True), call("ship", tag="c")))
    wait_for(lambda: desk.did("b"))
    db.client_kill_filter(_type="normal")
    desk.open_gate("b")
    assert job.wait(timeout=30).status == "done"
    db.client_kill_filter(_type="normal")
    assert desk.submit(plan(call("ship", tag="d"))).wait(timeout=20).status == "done"
