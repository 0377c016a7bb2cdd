"""Celery on Deskhand's Redis: the engine's own server and options, whatever Celery's environment variables say."""

from contextlib import suppress
from typing import Any

import kombu
import redis
from celery import Celery
from celery.loaders.app import AppLoader
from kombu.transport import redis as transports

from deskhand.engine.address import shown
from deskhand.engine.pools import Server, server_at


def celery_on(url: str) -> Any:
    server = server_at(url, redis)
    broker, transport = _broker_url(server), _transport(server)

    class Connection(kombu.Connection):  # type: ignore[misc]
        def get_transport_cls(self) -> Any:
            return transport

        def as_uri(self, *_: Any, **__: Any) -> str:
            return shown(url)

    class App(Celery):  # type: ignore[misc]
        """The variables stay set, because a project's tools may send tasks to another Celery."""

        @property
        def backend_cls(self) -> Any:
            return self.conf.get("result_backend") or "disabled"

        def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
            return super().connection_for_read(broker, **options)

        def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
            return super().connection_for_write(broker, **options)

    app = App("deskhand", broker=broker, loader=_Loader)
    app.amqp.Connection = Connection
    return app


class _Loader(AppLoader):  # type: ignore[misc]
    def read_configuration(self, env: str = "") -> None:
        """Pass over CELERY_CONFIG_MODULE."""


def _broker_url(server: Server) -> str:
    """Kombu takes only the Sentinels from it. The rest reaches redis-py through the channel."""
    hosts = [(f"[{host}]" if ":" in host else host, port) for host, port in server.sentinels]
    return ";".join(f"sentinel://{host}:{port}" for host, port in hosts) or "redis://"


def _transport(server: Server) -> Any:
    base: Any = transports.SentinelTransport if server.sentinels else transports.Transport

    class Channel(base.Channel):  # type: ignore[misc]
        connection_class = server.options["connection_class"]
        master_name, sentinel_kwargs = server.service, server.sentinel_options
        # The sweeper does this. Kombu would also try when Redis has gone, and leave a dump in /tmp.
        do_restore = False

        def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
            params: dict[str, Any] = super()._connparams(asynchronous)
            if "path" in server.options:
                params = self._filter_tcp_connparams(**params)
                del params["host"], params["port"]
            # Kombu has made a subclass of the connection's class, which tells it of a disconnection.
            return params | server.options | {"connection_class": params["connection_class"]}

        # A full Redis refuses the transactions that these two would use, and a worker must start on one.

        def _size(self, queue: str) -> int:
            with self.conn_or_acquire() as client:
                return int(client.llen(queue))

        def _queue_bind(self, *binding: Any) -> None:
            with suppress(redis.OutOfMemoryError):  # Tasks go straight to their queue, and need no binding.
                super()._queue_bind(*binding)

    return type("Transport", (base,), {"Channel": Channel})
