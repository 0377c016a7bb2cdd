import pytest

from deskhand.embedded.redis import bundled_binary
from tests.api.serving import Api, api_of


@pytest.fixture
def server_binary():
    """One server is enough here: the clients' suite takes the API through both."""
    return bundled_binary()


@pytest.fixture
def api(desk, shared_desks):
    return api_of(desk, shared_desks)


@pytest.fixture
def serve(own_desk):
    """Start an API on a desk of the test's own."""
    started = []

    def serve(**environment):
        started.append(Api(own_desk, **environment))
        return started[-1]

    yield serve
    for each in started:
        each.close()
