"""The JavaScript SDK from npm, against `deskhand up`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.needs import missing

pytestmark = pytest.mark.slow


def run(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


@pytest.fixture
def installed(tmp_path):
    if not (shutil.which("node") and shutil.which("npm")):
        missing("Node.js and npm are not on PATH")
    shutil.copytree(Path(__file__).with_name("javascript"), tmp_path, dirs_exist_ok=True)
    done = run(
        "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--prefer-offline"
    )
    if done.returncode:
        missing(f"npm cannot install the SDK: {done.stderr[-300:]}")


def test_the_sdk_streams_interrupts_resumes_and_rejoins(installed, deskhand):
    done = run("node", "--test-reporter=tap", "sdk.test.js", SERVER_URL=deskhand.url, SERVER_KEY=deskhand.key)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "# pass 6\n" in done.stdout
