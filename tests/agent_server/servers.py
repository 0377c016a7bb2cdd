"""The two servers that are compared, each on a copy of the same project and started as its users start it."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.needs import free_port, wait_for

PROJECT = Path(__file__).with_name("project")


class Server:
    key = None

    def __init__(self, folder, *command, **environment):
        self.folder = shutil.copytree(PROJECT, folder / "project")
        self.environment = os.environ | environment
        port = free_port()
        self.url, self._log = f"http://127.0.0.1:{port}", folder / "log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", *command, "--port", str(port)],
                cwd=self.folder,
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait(self):
        def answers():
            assert self._process.poll() is None, self._log.read_text()
            with contextlib.suppress(httpx.TransportError):
                return httpx.get(f"{self.url}/ok")

        wait_for(answers, timeout=90)
        return self

    def close(self):
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(15)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class Reference(Server):
    def __init__(self, folder):
        options = "--host 127.0.0.1 --no-browser --no-reload --allow-blocking --n-jobs-per-worker 32"
        super().__init__(folder, "langgraph_cli", "dev", *options.split(), LOG_LEVEL="ERROR")


class Deskhand(Server):
    def __init__(self, folder):
        super().__init__(folder, "deskhand", "up", DESKHAND_HOME=str(folder / "home"))

    def wait(self):
        super().wait()
        command = [sys.executable, "-m", "deskhand", "keys", "add", "dev", "--role", "developer"]
        self.key = subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True).strip()
        return self
