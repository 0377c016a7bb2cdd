"""Choosing between Redis and HTTP by the URL."""

from typing import Any

from deskhand.client import direct
from deskhand.engine.address import redis_url
from deskhand.engine.connection import AsyncConnection, Connection
from deskhand.errors import ConfigError


def connect(url: str | None, api_key: str | None, *, awaited: bool) -> tuple[Any, Any]:
    """The connection, and the module that makes what it carries."""
    if url and url.lower().startswith(("http://", "https://")):
        from deskhand.client import http, remote

        return (http.AsyncHttpConnection if awaited else http.HttpConnection)(url, api_key), remote
    if api_key is not None:
        raise ConfigError(
            "`api_key` is for the HTTP API; give its URL, as in Client('https://…', api_key=…)."
        )
    return (AsyncConnection if awaited else Connection)(url or redis_url()), direct
