import os
import signal
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.needs import wait_for

TOOLS = {
    "find_contact": {"read_only": True},
    "credit": {},
    "grant": {"idempotent": True},
    "export": {"read_only": True, "slow": True},
    "whoami": {"read_only": True, "user_argument": "customer"},
}


def configure(project, servers, tools):
    """Give the project these servers, and an agent called `crm` with these tools."""
    for folder in ("tools", "agents"):
        (project / folder).mkdir(parents=True, exist_ok=True)
    (project / "tools" / "mcp.yaml").write_text(yaml.safe_dump({"servers": servers}))
    (project / "agents" / "crm.md").write_text(f"---\ndescription: CRM\ntools: {list(tools)}\n---\nHelp.")


class Crm:
    """What a test knows of one `crm.py`, from the files in its folder."""

    def __init__(self, folder):
        self.folder = folder
        self.command = [sys.executable, str(Path(__file__).with_name("crm.py")), str(folder)]
        folder.mkdir()
        (folder / "done").touch()

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def did(self, account):
        lines = (line.split() for line in (self.folder / "done").read_text().splitlines())
        return [what for each, what in lines if each == account]

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        self.wait_until_gone()

    def wait_until_gone(self):
        ps = ["ps", "-o", "stat=", "-p", str(self.pid)]
        wait_for(lambda: subprocess.run(ps, capture_output=True, text=True).stdout.strip()[:1] in ("", "Z"))
