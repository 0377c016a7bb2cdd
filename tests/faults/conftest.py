import shutil

import pytest

from deskhand.embedded.redis import bundled_binary
from tests.support.needs import ROOT
from tests.support.stack import Stack


def _risky_desk(folder):
    desk = Stack(bundled_binary(), folder)
    shutil.copytree(ROOT / "tests/support/hazards", desk.project, dirs_exist_ok=True)
    return desk


@pytest.fixture
def risky(shared_desks, tmp_path_factory):
    """A desk that tests share, whose project also has the agent `risky`."""
    if "risky" not in shared_desks:
        shared_desks["risky"] = _risky_desk(tmp_path_factory.mktemp("risky"))
        shared_desks["risky"].start_worker()
    return shared_desks["risky"]


@pytest.fixture
def own_risky(tmp_path):
    """The same with no worker yet, for one test."""
    desk = _risky_desk(tmp_path)
    yield desk
    desk.close()
