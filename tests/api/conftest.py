import pytest

from deskhand.embedded.redis import bundled_binary
from tests.api.serving import Api, api_of
from tests.support.archive import Archiving, archive_now


@pytest.fixture
def server_binary():
    """One server is enough here: the clients' suite takes the API through both."""
    return bundled_binary()


@pytest.fixture
def api(desk, shared_desks):
    return api_of(desk, shared_desks)


@pytest.fixture(params=["live", "archived"])
def either_api(request, desk, shared_desks, monkeypatch):
    """The API, and once more with every idle thread archived before each request."""
    api = api_of(desk, shared_desks)
    if request.param == "archived":
        send, client = api.send, api.client
        monkeypatch.setattr(
            api, "send", lambda *args, **kwargs: archive_now(api.desk) or send(*args, **kwargs)
        )
        monkeypatch.setattr(
            api, "client", lambda *args, **kwargs: Archiving(client(*args, **kwargs), api.desk)
        )
    return api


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
