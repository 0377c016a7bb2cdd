import pytest

from deskhand.embedded.redis import bundled_binary
from tests.api.serving import api_of
from tests.conversation.chat import Chat, waiting_desk


@pytest.fixture
def desk(shared_desks, tmp_path_factory):
    """A desk that tests share, whose project also has the agent `clerk`."""
    if "waits" not in shared_desks:
        shared_desks["waits"] = waiting_desk(bundled_binary(), tmp_path_factory.mktemp("waits"))
        shared_desks["waits"].start_worker()
    return shared_desks["waits"]


@pytest.fixture
def own_desk(tmp_path):
    """The same with no worker yet, for one test."""
    desk = waiting_desk(bundled_binary(), tmp_path)
    yield desk
    desk.close()


@pytest.fixture
def chat(desk, tag):
    return Chat(desk, tag)


@pytest.fixture
def api(desk, shared_desks):
    return api_of(desk, shared_desks)
