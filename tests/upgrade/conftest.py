import os
import subprocess
import sys
import tarfile
from io import BytesIO

import pytest

from tests.support.needs import ROOT, missing

RELEASE = "bad995b"


class Release:
    """The code of release 0.1.0, from this repository's history."""

    def __init__(self, folder):
        self.environment = {"PYTHONPATH": str(folder)}

    def python(self, *arguments, cwd=None, **environment):
        environment = os.environ | environment | self.environment
        done = subprocess.run(
            [sys.executable, "-P", *arguments], cwd=cwd, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def deskhand(self, *arguments, **options):
        return self.python("-m", "deskhand", *arguments, **options)


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        missing(f"the commit {RELEASE} is not in this checkout's history")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return Release(folder)
