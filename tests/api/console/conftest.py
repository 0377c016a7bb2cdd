"""One browser and one desk for the console's tests. They stop its API and worker, so no others share it."""

import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from deskhand.embedded.redis import bundled_binary
from tests.api.console.visiting import Visits
from tests.api.serving import Api
from tests.support.graphs import add_graphs
from tests.support.needs import missing
from tests.support.stack import Stack

OFF_THE_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-first-run",
]


# Not for the session: Playwright keeps an event loop running in this thread, where other tests start their own.
@pytest.fixture(scope="package")
def browser():
    program = (
        shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium is not on PATH")
    )
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFF_THE_NETWORK)


@pytest.fixture(scope="package")
def api(tmp_path_factory):
    with closing(Stack(bundled_binary(), tmp_path_factory.mktemp("console"))) as desk:
        add_graphs(desk.project, names=["doer", "stops_before"])
        worker = desk.start_worker(wait=False)
        with closing(Api(desk)) as api:
            desk.wait_for_worker(worker)
            yield api


@pytest.fixture
def desk(api):
    api.desk.model.reset()
    return api.desk


@pytest.fixture
def visit(browser, api):
    """Open the console as someone. The test fails on a script's error or a breach of the page's policy."""
    with closing(Visits(browser, api)) as visits:
        yield visits
    assert visits.faults == []
