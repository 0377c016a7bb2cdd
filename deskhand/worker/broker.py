"""Celery on Deskhand's Redis: the engine's own server and options, whatever Celery's environment variables say."""

from contextlib import suppress
from itertools import count
from typing import Any

import redis
from celery import Celery
from celery.loaders.app import AppLoader
from kombu.transport import TRANSPORT_ALIASES
from kombu.transport import redis as transports

from deskhand.engine.pools import Server, server_at

_numbers = count(1)


def celery_on(url: str) -> Any:
    server = server_at(url, redis)
    # By a name of its own, which every copy that kombu makes of a connection keeps.
    scheme = f"deskhand-{next(_numbers)}"
    TRANSPORT_ALIASES[scheme] = lambda: _transport(server)  # type: ignore[assignment]
    if server.sentinels:
        broker = _url(scheme, *server.sentinels[0])
    else:
        broker = _url(scheme, server.options.get("host", "localhost"), server.options.get("port"))

    class App(Celery):  # type: ignore[misc]
        """The variables stay set, because a project's tools may send tasks to another Celery."""

        @property
        def backend_cls(self) -> Any:
            return self.conf.get("result_backend") or "disabled"

        def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
            return super().connection_for_read(broker, **options)

        def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
            return super().connection_for_write(broker, **options)

    return App("deskhand", broker=broker, loader=_Loader)


class _Loader(AppLoader):  # type: ignore[misc]
    def read_configuration(self, env: str = "") -> None:
        """Pass over CELERY_CONFIG_MODULE."""


def _url(scheme: str, host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}:{port}" if port else f"{scheme}://{host}"


def _transport(server: Server) -> Any:
    base: Any = transports.SentinelTransport if server.sentinels else transports.Transport

    class Channel(base.Channel):  # type: ignore[misc]
        connection_class = server.options["connection_class"]
        master_name, sentinel_kwargs = server.service, server.sentinel_options
        # No wake-up needs restoring. Kombu would try even when Redis has gone, and leave a dump in /tmp.
        do_restore = False

        def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
            params: dict[str, Any] = super()._connparams(asynchronous)
            if "path" in server.options:
                params = self._filter_tcp_connparams(**params)
                del params["host"], params["port"]
            # Kombu has made a subclass of the connection's class, which tells it of a disconnection.
            return params | server.options | {"connection_class": params["connection_class"]}

        def _sentinel_managed_pool(self, asynchronous: bool = False) -> Any:
            # Kombu reads the Sentinels here. Left in place, they would make it switch to its stock transport.
            client = self.connection.client
            client.alt = [_url("sentinel", host, port) for host, port in server.sentinels]
            try:
                return super()._sentinel_managed_pool(asynchronous)
            finally:
                client.alt = []

        # A full Redis refuses the transactions that these two would use, and a worker must start on one.

        def _size(self, queue: str) -> int:
            with self.conn_or_acquire() as client:
                return int(client.llen(queue))

        def _queue_bind(self, *binding: Any) -> None:
            with suppress(redis.OutOfMemoryError):  # Tasks go straight to their queue, and need no binding.
                super()._queue_bind(*binding)

    return type("Transport", (base,), {"Channel": Channel})
