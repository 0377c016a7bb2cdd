"""Fixtures that need a Redis. With --all, a test that uses one is made for Redis and for Valkey."""

import shutil
from uuid import uuid4

import pytest

from deskhand.embedded.redis import bundled_binary
from tests.support.needs import missing
from tests.support.stack import RedisServer, Stack


@pytest.fixture
def server_binary(request):
    if request.param == "valkey":
        return bundled_binary()
    return shutil.which("redis-server") or missing("redis-server is not on PATH")


@pytest.fixture
def redis_server(server_binary, tmp_path):
    server = RedisServer(server_binary, tmp_path)
    yield server
    server.kill()


@pytest.fixture(scope="session")
def shared_desks():
    desks = {}
    yield desks
    for desk in desks.values():
        desk.close()


@pytest.fixture
def desk(server_binary, shared_desks, tmp_path_factory):
    """A desk that tests share: one worker process for jobs and one, started by Celery, for slow tools."""
    if server_binary not in shared_desks:
        desk = shared_desks[server_binary] = Stack(server_binary, tmp_path_factory.mktemp("desk"))
        desk.start_worker("--queue", "jobs", wait=False)
        desk.start_worker("-Q", "tools", command=("celery", "-A", "workers", "worker"), wait=False)
        for worker in desk.workers:
            desk.wait_for_worker(worker)
    return shared_desks[server_binary]


@pytest.fixture
def own_desk(server_binary, tmp_path):
    """A desk with no worker yet, for one test to do its worst to."""
    desk = Stack(server_binary, tmp_path)
    yield desk
    desk.close()


@pytest.fixture
def tag():
    return uuid4().hex[:8]
