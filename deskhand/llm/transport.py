"""HTTP to an OpenAI-compatible server: one request, and its reply as JSON chunks."""

import asyncio
import json
import ssl
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from pydantic_core import from_json
from yarl import URL

from deskhand.codec import encode
from deskhand.errors import ConfigError, ModelError
from deskhand.llm.faults import StreamedError, TransientModelError, error_from_response, reason_in, silent_for

MAX_REPLY_BYTES = 64 * 2**20
WHOLE_REPLY_TIMEOUTS = 10


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key: str | None = field(repr=False)
    url_setting: str = "OPENAI_BASE_URL"
    key_setting: str = "OPENAI_API_KEY"


class Chunks:
    """Reads a body, however it is cut into pieces: server-sent events, or one JSON document."""

    def __init__(self, on_chunk: Callable[[Any], None]) -> None:
        self._on_chunk = on_chunk
        self._unread = bytearray()
        self._data = b""
        self._streamed = False
        self.done = False
        """Whether the server has marked the end of the reply."""

    def feed(self, piece: bytes) -> None:
        self._unread += piece
        if not self._streamed:
            if self._unread.startswith(BOM_UTF8):
                del self._unread[: len(BOM_UTF8)]
            self._streamed = (
                self._unread[:256].lstrip().startswith((b":", b"data:", b"event:", b"id:", b"retry:"))
            )
        if self._streamed and b"\n" in piece:
            *lines, self._unread = self._unread.split(b"\n")
            for line in filter(None, lines):
                self._line(line)

    def close(self) -> None:
        if self._streamed:
            self._line(self._unread)
        elif (whole := _parsed(self._unread)) is not None:
            self._on_chunk(whole)
            self.done = True
        elif bytes(self._unread.lstrip()[:1]) not in (b"", b"{", b"d", b"e"):
            raise ModelError(
                "The reply is not JSON; check that the model's base URL is an API, as in `…/v1`."
            )

    def _line(self, line: bytearray) -> None:
        if line.startswith(b"data:") and not self.done:
            data = line[5:].strip()
            if self._data and data.startswith(b"{") and b"{" not in self._data and b"}" not in self._data:
                self._data = b""  # It was a heartbeat, such as `keep-alive`.
            # An event may span lines. One that never parses swallows the rest, so the reply counts as cut.
            self._data += data
            if self._data == b"[DONE]":
                self.done = True
            elif self._data and (chunk := _parsed(self._data)) is not None:
                self._data = b""
                self._on_chunk(chunk)


class Transport:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self.endpoint, self._read_timeout = endpoint, timeout
        try:
            base = URL(endpoint.base_url.strip())
        except ValueError:
            base = URL()
        if base.scheme not in ("http", "https") or not base.host:
            raise ConfigError(
                f"{endpoint.url_setting} is not a URL; write it as in http://127.0.0.1:8000/v1."
            )
        if endpoint.key and not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise ConfigError(
                f"{endpoint.key_setting} has characters that are not valid in a key; copy it again."
            )
        root = base.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
        self.url = base.with_path(root, keep_query=True)
        self._url_of = cache(lambda path: base.with_path(f"{root}/{path}", keep_query=True))
        self._keys = [key for key in (endpoint.key, base.password) if key]
        self._headers = {"Content-Type": "application/json"}
        if endpoint.key and not base.user:
            self._headers["Authorization"] = f"Bearer {endpoint.key}"
        # Looked up once: aiohttp's `trust_env` would go through a thread on every request.
        self._proxy = None if proxy_bypass(base.host) else getproxies().get(base.scheme)
        self._tls = _tls() if base.scheme == "https" else None
        self._sessions: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}

    async def post(self, path: str, payload: dict[str, Any], on_chunk: Callable[[Any], None]) -> bool:
        """Send a request, pass each chunk to `on_chunk`, and return whether the server marked the end."""
        chunks, size, setting = Chunks(on_chunk), 0, self.endpoint.url_setting
        try:
            async with self._session().post(
                self._url_of(path), data=encode(payload), proxy=self._proxy, allow_redirects=False
            ) as response:
                if response.status != 200:
                    body = await response.read()
                    error = _parsed(body) or reason_in(body.decode(errors="replace"), self._keys)[:200]
                    raise error_from_response(
                        response.status, error, response.headers, self.endpoint.key_setting, self._keys
                    )
                with suppress(aiohttp.ClientPayloadError):  # The caller detects a truncated reply.
                    while not chunks.done and (piece := await response.content.readany()):
                        if (size := size + len(piece)) > MAX_REPLY_BYTES:
                            raise ModelError(
                                "The model's reply is too large; set `max_tokens` for the agent."
                            )
                        chunks.feed(piece)
                if chunks.done and not response.content.at_eof():
                    # The connection can be used again only if its body is read to the end.
                    with suppress(TimeoutError, aiohttp.ClientError):
                        await asyncio.wait_for(response.content.read(), 0.05)
            chunks.close()
        except StreamedError as error:
            raise error_from_response(200, error.body, {}, self.endpoint.key_setting, self._keys) from None
        except aiohttp.ClientSSLError:
            raise ModelError(
                f"The TLS certificate at {setting} is not trusted; name its CA in SSL_CERT_FILE."
            ) from None
        except TimeoutError:
            raise silent_for(self._read_timeout) from None
        except aiohttp.ClientError:
            raise TransientModelError(
                f"The model's server cannot be reached; check the network and {setting}."
            ) from None
        return chunks.done

    async def get(self, path: str) -> Any:
        """Return the JSON at a path that is relative to the base URL, or None if there is none."""
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self._session().get(
                self._url_of(path), proxy=self._proxy, allow_redirects=False
            ) as response:
                return _parsed(await response.read()) if response.status == 200 else None
        return None

    @property
    def is_open(self) -> bool:
        return bool(self._sessions)

    async def close(self) -> None:
        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            await session.close()

    def _session(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            self._sessions[loop] = aiohttp.ClientSession(
                headers=self._headers,
                connector=aiohttp.TCPConnector(limit=0, ssl=self._tls or True),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(
                    total=WHOLE_REPLY_TIMEOUTS * self._read_timeout,
                    sock_connect=10,
                    sock_read=self._read_timeout,
                ),
            )
        return self._sessions[loop]


def _tls() -> ssl.SSLContext:
    """Trust the system's CAs and certifi's, since Python on macOS comes with none."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _parsed(text: bytes | bytearray) -> Any:
    try:
        return from_json(text)
    except ValueError:
        # Only the slower parser takes half a surrogate pair, with which a server may end a chunk.
        with suppress(ValueError, RecursionError):
            return json.loads(text.decode())
        return None
