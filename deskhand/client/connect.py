"""Choosing between Redis and HTTP by the URL."""

from typing import Any

from deskhand.client import direct
from deskhand.errors import ConfigError
from deskhand.store.address import redis_url
from deskhand.store.link import AsyncLink, Link


def connect(url: str | None, api_key: str | None, *, awaited: bool) -> tuple[Any, Any]:
    """The link, and the module that makes what it carries."""
    if url and url.lower().startswith(("http://", "https://")):
        from deskhand.client import http, remote

        return (http.AsyncHttpLink if awaited else http.HttpLink)(url, api_key), remote
    if api_key is not None:
        raise ConfigError(
            "`api_key` is for the HTTP API; give its URL, as in Client('https://…', api_key=…)."
        )
    return (AsyncLink if awaited else Link)(url or redis_url()), direct
