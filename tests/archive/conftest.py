import pytest

from deskhand.embedded.redis import bundled_binary
from tests.support.stack import Stack


@pytest.fixture
def new_desk(tmp_path):
    """A desk with no worker yet. One server is enough: the clients' suite takes the archive through both."""
    desk = Stack(bundled_binary(), tmp_path)
    yield desk
    desk.close()
