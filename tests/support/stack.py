"""A whole desk of real processes: Redis, workers, a scripted model, and the shipped project plus a lab."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path
from uuid import uuid4

import redis

from deskhand import Client, layout
from deskhand.testing.scripted import KEY, ScriptedModel
from tests.support import forking
from tests.support.needs import free_port, wait_for


class RedisServer:
    def __init__(self, binary, folder, *options, password=None, db=0):
        self.port = free_port()
        credentials = f":{password}@" if password else ""
        self.url = f"redis://{credentials}127.0.0.1:{self.port}/{db}"
        self.db = redis.Redis("127.0.0.1", self.port, db, password, decode_responses=True, retry=None)
        self._folder = folder
        self._command = [binary, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._command += ["--appendonly", "yes", "--appendfsync", "always", *options]
        self._command += ["--requirepass", password] if password else []
        self.start()

    def start(self, *options):
        self.process = subprocess.Popen(
            [*self._command, *options], cwd=self._folder, stdout=subprocess.DEVNULL
        )
        wait_for(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.db.connection_pool.disconnect()

    def _answers(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.db.ping()


class Stack:
    def __init__(self, binary, folder, redis=RedisServer, **environment):
        self.folder, self.project = folder, folder / "project"
        layout.copy_out(self.project)
        shutil.copytree(Path(__file__).with_name("lab"), self.project, dirs_exist_ok=True)
        self.redis, self.model, self.workers = redis(binary, folder), ScriptedModel(), []
        self.client = Client(self.redis.url)
        self.environment = {
            **os.environ,
            "DESKHAND_HOME": str(folder / "home"),
            "DESKHAND_REDIS_URL": self.redis.url,
            "DESKHAND_MODEL": "scripted",
            "DESKHAND_TIMEZONE": "Asia/Shanghai",
            "OPENAI_BASE_URL": self.model.url,
            "OPENAI_API_KEY": KEY,
            "LAB": str(folder),
            **environment,
        }
        (folder / "effects").touch()

    def start_worker(self, *options, command=("deskhand", "worker"), wait=True, **environment):
        log = self.folder / "workers.log"
        worker = forking.start([*command, *options], self.project, self.environment | environment, log)
        self.workers.append(worker)
        if wait:
            self.wait_for_worker(worker)
        return worker

    def wait_for_worker(self, worker):
        def beats():
            assert worker.poll() is None, self.log()
            return any(
                name.endswith(f":{worker.pid}") for name in self.redis.db.zrange("dh:v2:workers", 0, -1)
            )

        wait_for(beats, timeout=90)

    def submit(self, text, **options):
        """To the lab's agent, as a user of its own unless one is named."""
        return self.client.submit(text, **{"agent": "lab", "user": uuid4().hex[:8]} | options)

    def run(self, text, **options):
        return self.submit(text, **options).wait(timeout=60)

    def effects(self, tag):
        """What the lab's tools did under this tag, by their own record: (what, idempotency key, pid)."""
        lines = (line.split() for line in (self.folder / "effects").read_text().splitlines())
        return [(what, key, int(pid)) for each, what, key, pid in lines if each == tag]

    def did(self, tag):
        return [what for what, *_ in self.effects(tag)]

    def open_gate(self, tag):
        (self.folder / f"gate-{tag}").touch()

    def log(self):
        return (self.folder / "workers.log").read_text()

    def close(self):
        for worker in self.workers:
            worker.send_signal(signal.SIGKILL)
            worker.wait()
        self.client.close()
        self.model.stop()
        self.redis.kill()
