"""Every scenario gives the same on Deskhand as on `langgraph dev`, but for what the manual lists."""

import asyncio
from contextlib import closing
from importlib.util import find_spec

import pytest
from langgraph_sdk import get_client

from tests.agent_server.comparing import Comparison
from tests.agent_server.playing import SCENARIOS, play
from tests.agent_server.recording import CLIENTS
from tests.agent_server.servers import Reference
from tests.agent_server.tolerated import TOLERATED, reason_for
from tests.support.needs import ROOT, missing

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:`client.threads.stream.*:DeprecationWarning"),
]


@pytest.fixture(scope="module")
def played(deskhand, tmp_path_factory):
    """The recordings of the reference, and ours."""
    if not find_spec("langgraph_runtime_inmem"):
        missing("`langgraph dev` is not installed")
    folder = tmp_path_factory.mktemp("reference")
    with closing(Reference(folder)) as reference:
        ours = asyncio.run(play(deskhand, folder))
        return asyncio.run(play(reference.wait(), folder)), ours


def differences(theirs, ours):
    comparison = Comparison()
    for (what, their), (_, our) in zip(theirs.notes, ours.notes, strict=True):
        yield from comparison.differences(what, their, our)


def test_both_servers_give_the_same(played):
    """One test, so that each server starts once however the tests are shared among processes."""
    theirs, ours = played
    broken = [f"{name}: {each[name]}" for each in played for name in SCENARIOS if isinstance(each[name], str)]
    assert not broken, "\n".join(broken)
    assert [name for name in SCENARIOS if not theirs[name].notes] == []

    assert [name for name in SCENARIOS if "'refused': 500" in repr(theirs[name].notes)] == []

    found = [(name, each) for name in SCENARIOS for each in differences(theirs[name], ours[name])]
    unexplained = [f"{name}: {each}" for name, each in found if not reason_for(name, each)]
    assert not unexplained, "\n".join(unexplained)
    assert {reason_for(*each) for each in found} == set(TOLERATED), "A tolerated difference is gone."

    called = set().union(*(recording.called for recording in ours.values()))
    assert sdk_methods() - called == set()


def sdk_methods():
    client = get_client(url="http://127.0.0.1:0", api_key=None)  # It is only looked at.
    return {
        f"{name}.{method}"
        for name in CLIENTS
        for method in dir(type(getattr(client, name)))
        if method[0] != "_"
    }


def test_the_manual_lists_each_tolerated_difference():
    manual = (ROOT / "docs" / "agent-server.md").read_text()
    assert [words for words in TOLERATED if f"| {words}" not in manual] == []


@pytest.mark.parametrize(
    ("theirs", "ours", "paths"),
    [
        (["a" * 32, "a" * 32, "2026-01-01T08:00:00Z"], ["b" * 32, "b" * 32, "2027-02-02T09:00:00.5Z"], []),
        (["a" * 32, "a" * 32], ["b" * 32, "c" * 32], ["[1]"]),
        (["a" * 32, "b" * 32], ["c" * 32, "c" * 32], ["[1]"]),
        ({"a" * 32: 1, "b": None}, {"c" * 32: 2}, [".<id>", ".b"]),
        ([1, 2], [2, 1, 3], ["[0]", "[1]", "[2]"]),
    ],
)
def test_only_ids_and_times_are_set_aside(theirs, ours, paths):
    assert [each.path for each in Comparison().differences("", theirs, ours)] == paths
