"""`deskhand serve` on a test's desk, and keys for it."""

import signal
from contextlib import closing, suppress

import httpx

from deskhand import Client
from deskhand.engine import credentials
from deskhand.engine.connection import Connection
from tests.support import forking
from tests.support.needs import free_port, wait_for


class Api:
    def __init__(self, desk, **environment):
        self.desk, self.port, self._environment = desk, free_port(), desk.environment | environment
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self._clients = []
        self.start()

    def start(self):
        command = ["deskhand", "serve", "--port", str(self.port)]
        self.process = forking.start(
            command, self.desk.project, self._environment, self.desk.folder / "api.log"
        )
        wait_for(self._answers, timeout=90)

    def stop(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        self.process.wait()

    def close(self):
        for client in (*self._clients, self.http):
            client.close()
        self.stop()

    def store(self, flow):
        with closing(Connection(self.desk.redis.url)) as link:
            return link.run(flow)

    def key(self, user, *roles, service=False):
        return self.store(credentials.add_key(user, roles, service=service))

    def client(self, user, *roles, service=False):
        self._clients.append(Client(self.url, api_key=self.key(user, *roles, service=service)))
        return self._clients[-1]

    def send(self, key, method, path, headers=None, **options):
        signed = {"Authorization": f"Bearer {key}"} if key else {}
        return self.http.request(method, path, headers=signed | (headers or {}), **options)

    def log(self):
        return (self.desk.folder / "api.log").read_text()

    def _answers(self):
        assert self.process.poll() is None, self.log()
        with suppress(httpx.TransportError):
            return self.http.get("/healthz")


def api_of(desk, shared_desks):
    """The one API of a shared desk. It closes with the desks."""
    if ("api", desk) not in shared_desks:
        shared_desks["api", desk] = Api(desk)
    return shared_desks["api", desk]
