"""The pytest fixtures. pytest loads this in every run, so it imports and starts nothing until one is used."""

from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from deskhand.layout import MARKER

if TYPE_CHECKING:
    from deskhand.devtools.calling import Called
    from deskhand.testing.desk import Desk
    from deskhand.testing.sandbox import Sandbox

_DESK = pytest.StashKey["Desk"]()


@pytest.fixture(scope="session")
def desk_project(pytestconfig: pytest.Config) -> Path:
    """The project's folder: the nearest with a langgraph.json. Override it for one that is elsewhere."""
    start = pytestconfig.invocation_params.dir
    for folder in (start, *start.parents, pytestconfig.rootpath):
        if (folder / MARKER).is_file():
            return folder
    pytest.fail(f"There is no {MARKER} here. Run pytest in your project, or override `desk_project`.", False)


@pytest.fixture(scope="session")
def desk_environment() -> Mapping[str, str]:
    """Override it to give your tools their settings, such as a stand-in's URL. `.env` is never read."""
    return {}


@pytest.fixture
def call_tool(_deskhand_sandbox: "Sandbox") -> Iterator[Callable[..., "Called"]]:
    """Calls one tool as a given user, through every guard, on a fresh sample shop. It needs no worker."""
    with _deskhand_sandbox.unless_entered():
        yield _deskhand_sandbox.call
    _deskhand_sandbox.reset()


@pytest.fixture
def desk(_deskhand_offline: "Desk", request: pytest.FixtureRequest) -> Iterator["Desk"]:
    """A whole desk with the offline model, on an empty Redis and a fresh sample shop."""
    request.node.stash[_DESK] = _deskhand_offline
    with _deskhand_offline.fresh() as desk:
        yield desk


@pytest.fixture
def scripted_desk(_deskhand_scripted: "Desk", request: pytest.FixtureRequest) -> Iterator["Desk"]:
    """Like `desk`, with a model that does what `scripted_desk.model.script(…)` says."""
    request.node.stash[_DESK] = _deskhand_scripted
    with _deskhand_scripted.fresh() as desk:
        yield desk


@pytest.fixture(scope="session")
def _deskhand_sandbox(
    desk_project: Path, desk_environment: Mapping[str, str], tmp_path_factory: pytest.TempPathFactory
) -> "Sandbox":
    from deskhand.testing.sandbox import Sandbox

    return Sandbox(desk_project, tmp_path_factory.mktemp("deskhand"), desk_environment)


@pytest.fixture(scope="session")
def _deskhand_offline(_deskhand_sandbox: "Sandbox") -> Iterator["Desk"]:
    from deskhand.testing.desk import Desk

    with Desk(_deskhand_sandbox) as desk:
        yield desk


@pytest.fixture(scope="session")
def _deskhand_scripted(_deskhand_sandbox: "Sandbox") -> Iterator["Desk"]:
    from deskhand.testing.desk import Desk

    with Desk(_deskhand_sandbox, scripted=True) as desk:
        yield desk


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A tool runs in the worker, so the cause of a failure is in its log."""
    report = yield
    if report.failed and report.when == "call" and (desk := item.stash.get(_DESK, None)) and desk.log():
        report.sections.append(("Deskhand worker's log", desk.log()))
    return report
