import pytest

from deskhand.embedded.redis import bundled_binary
from tests.support.graphs import add_graphs
from tests.support.stack import Stack


@pytest.fixture
def graphs(shared_desks, tmp_path_factory):
    """A desk that tests share, whose project also has the plain graphs."""
    if "graphs" not in shared_desks:
        desk = shared_desks["graphs"] = Stack(bundled_binary(), tmp_path_factory.mktemp("graphs"))
        add_graphs(desk.project)
        desk.start_worker()
    return shared_desks["graphs"]


@pytest.fixture
def own_graphs(tmp_path):
    """The same with no worker yet, for one test."""
    desk = Stack(bundled_binary(), tmp_path)
    add_graphs(desk.project)
    yield desk
    desk.close()
