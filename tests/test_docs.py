"""Runs every Python block of the README and the docs, as it is written.

A block runs alone, on scratch settings and a fresh sample shop. One that makes a client gets a whole desk, and
one that defines tests is run by pytest in a new project. A comment on the line above a block changes that:

    <!-- continues -->          it goes on from the block before
    <!-- needs: NAME, NAME -->  these fixtures come first, and the block sees each under its name
    <!-- not run: REASON -->    it is only compiled
"""

import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest

from deskhand import Client, layout
from deskhand.testing.desk import Desk
from deskhand.testing.sandbox import Sandbox
from tests.support.needs import ROOT

INHERITED = set(os.environ.values())
BLOCK = re.compile(r"(?:<!-- *([^\n]*?) *-->\s*)?^( *)```py(?:thon)?\n(.*?)^\2```", re.DOTALL | re.MULTILINE)


@dataclass
class Block:
    place: str
    code: str
    needs: list[str]
    runs: bool

    @property
    def is_test(self):
        return bool(re.search(r"^def test_", self.code, re.MULTILINE))


def blocks_in(name, text):
    blocks = []
    for found in BLOCK.finditer(text):
        mark, _, detail = (found[1] or "").partition(":")
        line = text.count("\n", 0, found.start(3))
        block = Block(f"{name}:{line}", textwrap.dedent(found[3]), [], runs=mark != "not run")
        if mark == "continues":
            block.code, block.needs = blocks[-1].code + block.code, blocks[-1].needs
        elif mark == "needs":
            block.needs = re.findall(r"\w+", detail)
        blocks.append(block)
    return blocks


PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
BLOCKS = [block for page in PAGES for block in blocks_in(page.relative_to(ROOT), page.read_text())]


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    return Sandbox(ROOT, tmp_path_factory.mktemp("docs"))


@pytest.fixture(scope="module")
def running(sandbox):
    with Desk(sandbox) as desk:
        yield desk


@pytest.fixture
def desk(running):
    with running.fresh():
        yield running


@pytest.fixture
def records(sandbox):
    with sandbox.entered():
        yield
    sandbox.reset()


@pytest.fixture
def client(desk):
    return desk.client


def keep_to_own_servers(monkeypatch):
    """An address in a page is someone else's. A fixture opens its server by naming it in the environment."""
    ports = {
        int(port)
        for port in re.findall(r"//127\.0\.0\.1:(\d+)", " ".join(set(os.environ.values()) - INHERITED))
    }

    def guarded(real, address_in):
        def call(*args, **kwargs):
            address = address_in(args)
            if isinstance(address, tuple) and not (address[0] == "127.0.0.1" and address[1] in ports):
                pytest.fail(f"The block would reach {address}. Give it a fixture, or mark it `not run`.")
            return real(*args, **kwargs)

        return call

    monkeypatch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo, lambda args: args[:2]))
    monkeypatch.setattr(socket.socket, "connect", guarded(socket.socket.connect, lambda args: args[1]))


@pytest.mark.parametrize("block", [each for each in BLOCKS if not each.is_test], ids=lambda each: each.place)
def test_a_block_runs(block, request, tmp_path):
    compile(block.code, block.place, "exec")
    if not block.runs:
        return
    wants_desk = "Client(" in block.code or not {"desk", "client"}.isdisjoint(block.needs)
    request.getfixturevalue("desk" if wants_desk else "records")
    given = {name: request.getfixturevalue(name) for name in block.needs}
    # As a file, because a tool's source is checked as it is declared.
    (tmp_path / "block.py").write_text(block.code)
    with pytest.MonkeyPatch.context() as patch:
        keep_to_own_servers(patch)
        left = runpy.run_path(str(tmp_path / "block.py"), given, "__main__")
    for name, value in left.items():
        if isinstance(value, Client) and name not in given:
            value.close()


def test_the_tests_in_the_docs_pass_in_a_new_project_and_leave_its_settings_alone(tmp_path):
    project, live = tmp_path / "my desk", tmp_path / "live"
    layout.copy_out(project)
    configured = {
        "DESKHAND_HOME": str(live),
        "DESKHAND_DATABASE_URL": f"sqlite:///{tmp_path}/live.sqlite",
        "DESKHAND_ANALYTICS_URL": f"sqlite:///{tmp_path}/live.sqlite",
        "DESKHAND_REDIS_URL": f"unix://{tmp_path}/live.sock",
        "DESKHAND_MODEL": "live",
        "OPENAI_BASE_URL": "not a URL",
    }
    (project / ".env").write_text("".join(f"{name}={value}\n" for name, value in configured.items()))
    (project / "tests").mkdir()
    tests = [block for block in BLOCKS if block.is_test and block.runs]
    for block in tests:
        (project / "tests" / f"test_{re.sub(r'[^a-zA-Z0-9]', '_', block.place)}.py").write_text(block.code)
    shutil.copy(ROOT / "tests/support/isolation_tests.py", project / "tests/test_isolation.py")

    command = [sys.executable, "-P", "-m", "pytest", "-q", "-Werror", "-p", "deskhand.testing.plugin"]
    command.append(f"--basetemp={tmp_path / 'scratch'}")
    environment = os.environ | configured | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > len(tests) > 0
    assert [*tmp_path.glob("live*"), *project.glob(".deskhand")] == []


def test_marks_are_read():
    page = "".join(
        f"{mark}\n```python\n{code}\n```\n\n"
        for mark, code in [
            ("<!-- needs: desk, tag -->", "a"),
            ("<!-- continues -->", "b"),
            ("<!-- not run: x -->", "c"),
        ]
    )
    assert blocks_in("page", f"{page}- A list:\n\n  ```py\n  d\n  ```\n") == [
        Block("page:2", "a\n", ["desk", "tag"], True),
        Block("page:7", "a\nb\n", ["desk", "tag"], True),
        Block("page:12", "c\n", [], False),
        Block("page:18", "d\n", [], True),
    ]
