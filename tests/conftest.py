import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from deskhand.settings import settings
from tests.support import forking

pytest_plugins = ["tests.support.postgres", "tests.support.mariadb", "tests.support.fixtures"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# No test may reach a real model, a developer's own desk or a telemetry service.
for name in [
    name for name in os.environ if name.startswith(("DESKHAND_", "OPENAI_", "ANTHROPIC_", "LANGSMITH_"))
]:
    del os.environ[name]
_user_data = tempfile.TemporaryDirectory(prefix="deskhand-test-data-")
os.environ.update(
    XDG_DATA_HOME=_user_data.name,
    LANGSMITH_TRACING="false",
    LANGGRAPH_CLI_NO_ANALYTICS="1",
    LANGGRAPH_NO_VERSION_CHECK="true",
)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Each test has its own embedded data, and a current folder with no `.env`."""
    monkeypatch.setenv("DESKHAND_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DESKHAND_TIMEZONE", "UTC")
    monkeypatch.chdir(tmp_path)
    settings.cache_clear()
    yield
    settings.cache_clear()


def pytest_configure():
    forking.is_enabled = sys.platform == "linux"  # On macOS, system libraries may crash after a fork.


def pytest_unconfigure():
    forking.stop()


def pytest_addoption(parser):
    parser.addoption(
        "--all", action="store_true", help="also the slow tests, and both Redis and Valkey, as CI does"
    )


def pytest_collection_modifyitems(config, items):
    """A slow test also runs when its file or its name is given."""
    named = tuple(Path(each.partition("::")[0]).resolve() for each in config.args)
    slow = [each for each in items if each.get_closest_marker("slow") and each.path not in named]
    if slow and not config.getoption("--all"):
        config.hook.pytest_deselected(items=slow)
        items[:] = [each for each in items if each not in slow]


def pytest_generate_tests(metafunc):
    """By default on Redis, or on the bundled Valkey where there is none."""
    if "server_binary" in metafunc.fixturenames:
        one = ["redis" if shutil.which("redis-server") else "valkey"]
        servers = ["redis", "valkey"] if metafunc.config.getoption("--all") else one
        metafunc.parametrize("server_binary", servers, indirect=True)
