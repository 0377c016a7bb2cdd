"""Runs the API server, alone or beside a worker."""

import resource
import socket
import threading
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from deskhand.api.app import create_app
from deskhand.api.streams import MAX_OPEN
from deskhand.errors import ConfigError

DEFAULT_PORT = 8400


class Server(uvicorn.Server):
    def __init__(self, host: str, port: int | None, app: FastAPI | None = None) -> None:
        """Bind the port now, so that a taken one fails here. With None, use the default if free, else any."""
        self._app, self._socket = app or create_app(), _listen(host, port)
        self._thread = threading.Thread(target=self.run, name="deskhand-api", daemon=True)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        config = uvicorn.Config(
            self._app,
            ws="none",
            log_config=None,
            access_log=False,  # A sign-in link and a user's name are in the query.
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)
        # Each open stream takes two files, and the usual limit is 1,024.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = 3 * MAX_OPEN if hard == resource.RLIM_INFINITY else min(hard, 3 * MAX_OPEN)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run([self._socket])

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self.should_exit = True
        if self._thread.is_alive():
            self._thread.join()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for streams in self._app.state.all_streams:
            streams.closing = True
        await super().shutdown(sockets)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server(
            (host, DEFAULT_PORT if port is None else port), family=family, backlog=4096
        )
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        raise ConfigError(
            f"Cannot listen on {host}:{port} ({error.strerror}); choose another --port."
        ) from None
