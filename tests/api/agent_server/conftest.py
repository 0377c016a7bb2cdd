from base64 import b64encode
from contextlib import ExitStack, closing

import pytest
from langgraph_sdk import get_sync_client

from deskhand.embedded.redis import bundled_binary
from tests.api.receiver import Receiver
from tests.api.serving import Api
from tests.support.graphs import add_graphs
from tests.support.stack import Stack


class Server(ExitStack):
    """A desk with the plain graphs, the offline model for all but the lab, and a receiver for webhooks."""

    def __init__(self, folder):
        super().__init__()
        try:
            self._start(folder)
        except BaseException:
            self.close()
            raise

    def _start(self, folder):
        self.receiver = self.enter_context(Receiver())
        hooks = {
            "DESKHAND_WEBHOOK_URLS": self.receiver.url,
            "DESKHAND_WEBHOOK_SECRET": b64encode(bytes(32)).decode(),
        }
        self.desk = self.enter_context(
            closing(Stack(bundled_binary(), folder, DESKHAND_MODEL="offline", **hooks))
        )
        add_graphs(self.desk.project)
        lab = self.desk.project / "agents" / "lab.md"
        lab.write_text(lab.read_text().replace("---\n", "---\nmodel: scripted\n", 1))
        self.worker = self.desk.start_worker(wait=False)
        self.api = self.enter_context(closing(Api(self.desk)))
        self.desk.wait_for_worker(self.worker)

    def sdk(self, user, *roles, service=False, **options):
        key = self.api.key(user, *roles, service=service)
        return self.enter_context(get_sync_client(url=self.api.url, api_key=key, timeout=60, **options))


@pytest.fixture
def server(shared_desks, tmp_path_factory):
    if "agent server" not in shared_desks:
        shared_desks["agent server"] = Server(tmp_path_factory.mktemp("agent_server"))
    return shared_desks["agent server"]


@pytest.fixture
def own_server(tmp_path):
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
def sdk(server, tag):
    """A developer's, whose name is the test's tag."""
    return server.sdk(tag, "developer")


@pytest.fixture
def thread(sdk):
    return sdk.threads.create()["thread_id"]
