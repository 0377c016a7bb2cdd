"""Sync and async HTTP connections to the API. Every request is idempotent, so outages and rate limits are retried."""

import io
import json
import time
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

from deskhand.client.remote import Exchange, HttpRequest, error_in
from deskhand.engine.address import shown
from deskhand.errors import ConfigError, DeskhandError, Unavailable, WaitTimeout
from deskhand.steps import Steps, drive, drive_async

T = TypeVar("T")
_RETRY_TIMEOUT = 30
_TIMEOUT = 30
_RETRY_DELAY = 0.25
_LARGE_BYTES = 2**20


class _BaseConnection:
    def __init__(self, url: str, api_key: str | None) -> None:
        try:
            well_formed = urlsplit(url).hostname and urlsplit(url).port != 0
        except ValueError:
            well_formed = False
        if not well_formed:
            raise ConfigError("The URL is malformed; write it as https://HOST:PORT.")
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable() and key):
            raise ConfigError("Pass `api_key=`; `deskhand keys add NAME` makes one.")
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {key}"}
        self._reached = False

    def _headers_for(self, request: HttpRequest) -> dict[str, str]:
        return self._headers | {"Content-Type": request.content_type}

    def _steps(self, flow: Exchange[T], retry_timeout: float | None) -> Steps[T]:
        body: Any = None
        while True:
            try:
                request = flow.send(body)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            body = yield from self._send_with_retries(
                request, _RETRY_TIMEOUT if retry_timeout is None else retry_timeout
            )

    def _send_with_retries(self, request: HttpRequest, retry_timeout: float) -> Steps[bytes]:
        failing_since = None
        while True:
            reply = yield request
            if isinstance(reply, Exception):
                cause = f"Cannot reach the desk at {shown(self._url)} ({type(reply).__name__})"
                error: DeskhandError = Unavailable(f"{cause}; start `deskhand serve`, or check the URL.")
            elif reply[0] < 300:
                self._reached = True
                return bytes(reply[1])
            else:
                error = self._error(*reply)
                self._reached |= error.code == "rate_limited"
            # No retries before the first answer: a wrong address should fail at once.
            if error.code not in ("unavailable", "rate_limited") or not self._reached:
                raise error
            failing_since = failing_since or time.monotonic()
            if time.monotonic() - failing_since >= retry_timeout:
                if retry_timeout < _RETRY_TIMEOUT:
                    raise WaitTimeout(str(error))
                raise error
            yield _RETRY_DELAY

    def _error(self, status: int, body: bytes) -> DeskhandError:
        try:
            return error_in(json.loads(body))
        except (ValueError, TypeError, KeyError):
            return Unavailable(
                f"{shown(self._url)} answered with status {status}, and not as a desk; check the URL."
            )


class HttpConnection(_BaseConnection):
    def __init__(self, url: str, api_key: str | None) -> None:
        import urllib3

        super().__init__(url, api_key)
        self._pool = urllib3.PoolManager(maxsize=1000, retries=False)
        self._network_errors = (urllib3.exceptions.HTTPError,)

    def run(self, flow: Exchange[T], retry_timeout: float | None = None) -> T:
        return drive(self._steps(flow, retry_timeout), self._exchange, self._network_errors)

    def close(self) -> None:
        self._pool.connection_from_url(self._url).close()
        self._pool.clear()

    def _exchange(self, request: HttpRequest) -> tuple[int, bytes]:
        url, timeout = f"{self._url}/v1{request.target}", request.wait + _TIMEOUT
        response = self._pool.urlopen(
            request.method, url, False, body=request.body, headers=self._headers_for(request), timeout=timeout
        )
        return response.status, response.data


class AsyncHttpConnection(_BaseConnection):
    @cached_property
    def _session(self) -> Any:
        import aiohttp

        return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def run(self, flow: Exchange[T], retry_timeout: float | None = None) -> T:
        import aiohttp

        return await drive_async(
            self._steps(flow, retry_timeout), self._exchange, (aiohttp.ClientError, TimeoutError)
        )

    async def close(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()

    async def _exchange(self, request: HttpRequest) -> tuple[int, bytes]:
        import aiohttp

        url = f"{self._url}/v1{request.target}"
        timeout = aiohttp.ClientTimeout(sock_read=request.wait + _TIMEOUT, connect=_TIMEOUT)
        # From a stream, aiohttp sends a large body in pieces, and lets the loop run between them.
        body = io.BytesIO(request.body) if request.body and len(request.body) > _LARGE_BYTES else request.body
        async with self._session.request(
            request.method,
            url,
            data=body,
            headers=self._headers_for(request),
            timeout=timeout,
            allow_redirects=False,
        ) as response:
            return response.status, await response.read()
