"""Runs and their streams while processes die."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import ormsgpack
import pytest

from deskhand.embedded.redis import bundled_binary
from deskhand.engine.archive.requests import REQUESTS
from deskhand.engine.archive.server import ArchiveServer
from tests.support.archive import as_worker_of
from tests.support.needs import wait_for
from tests.support.stack import Stack

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Request failed, attempting reconnect")]


def test_a_stream_and_a_wait_go_on_while_the_worker_and_then_the_api_are_killed(own_server, tag):
    desk, api, sdk = own_server.desk, own_server.api, own_server.sdk(tag, "developer")
    thread, parts = sdk.threads.create()["thread_id"], []
    sdk.runs.wait(
        thread, "steps", input={"tag": tag, "steps": ["ask:One?", "pay", "mark:waits", "gate", "ask:Two?"]}
    )
    resume = {"resume": 1, "update": {"log": ["edited"]}}
    stream = sdk.runs.stream(thread, "steps", command=resume, stream_mode="updates")
    parts.append(next(stream))
    run = parts[0].data["run_id"]
    spare = desk.start_worker(wait=False)
    with ThreadPoolExecutor() as pool:
        reading, joining = pool.submit(parts.extend, stream), pool.submit(sdk.runs.join, thread, run)
        wait_for(lambda: "waits" in desk.did(tag))
        desk.wait_for_worker(spare)
        own_server.worker.kill()
        wait_for(lambda: desk.did(tag).count("waits") == 2)
        api.stop()
        desk.open_gate(tag)
        api.start()
        reading.result()
        assert joining.result()["__interrupt__"][0]["value"] == "Two?"
    assert [each.event for each in parts] == ["metadata", "updates"]
    assert parts[1].data["__interrupt__"][0]["value"] == "Two?"
    assert sdk.runs.wait(thread, "steps", command={"resume": 2})["log"][:3] == ["first", "edited", "1"]
    assert [each["status"] for each in sdk.runs.list(thread)] == ["success"] * 3
    assert [each for each in desk.did(tag) if each in ("first", "pay:1", "third")] == [
        "first",
        "pay:1",
        "third",
    ]


def test_a_server_that_stops_cancels_no_run_and_a_reader_that_leaves_does(own_server, tag):
    desk, api, sdk = own_server.desk, own_server.api, own_server.sdk(tag, "developer")
    thread = sdk.threads.create()["thread_id"]
    stream = sdk.runs.stream(thread, "sleeping", input={"tag": tag}, on_disconnect="cancel")
    run = next(stream).data["run_id"]
    wait_for(lambda: desk.did(tag) == ["sleeping"])
    api.stop(signal.SIGTERM)
    stream.close()
    api.start()
    assert sdk.runs.get(thread, run)["status"] == "running"

    stream = sdk.runs.join_stream(thread, run, cancel_on_disconnect=True)
    next(stream)
    stream.close()
    wait_for(lambda: sdk.runs.get(thread, run)["status"] == "interrupted")
    assert "Traceback" not in api.log()


def test_a_standby_leaves_a_request_to_a_worker_that_has_just_started(tmp_path):
    request = ormsgpack.packb(["id", "graph_state", {}])
    with closing(Stack(bundled_binary(), tmp_path)) as desk, as_worker_of(desk), ArchiveServer(standby=True):
        db = desk.redis.db
        wait_for(lambda: db.info("clients")["blocked_clients"])
        db.pipeline().zadd("dh:v2:workers", {"jobs new": 10**15}).rpush(REQUESTS, request).execute()
        wait_for(lambda: db.llen(REQUESTS), timeout=5)
