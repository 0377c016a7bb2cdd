import os
import shutil
from pathlib import Path

import pytest

from deskhand import layout
from deskhand.embedded import locks


@pytest.fixture(autouse=True)
def nothing_is_left_running(own_home):
    """The embedded Redis holds one of these locks for as long as it lives, and each worker the other."""
    yield
    assert (locks.holder("redis"), locks.holder("users")) == (None, None)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project of the user's own, as the current folder."""
    folder = tmp_path / "my desk"
    layout.copy_out(folder)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def only_valkey(monkeypatch):
    path = [folder for folder in os.get_exec_path() if not (Path(folder) / "redis-server").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join(path))
    assert not shutil.which("redis-server")
