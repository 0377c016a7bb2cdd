from contextlib import closing

import pytest

from tests.agent_server.servers import Deskhand


@pytest.fixture(scope="session")
def deskhand(tmp_path_factory):
    with closing(Deskhand(tmp_path_factory.mktemp("deskhand"))) as server:
        yield server.wait()
