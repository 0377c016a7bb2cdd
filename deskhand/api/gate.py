"""Middleware that authenticates and rate-limits every request before any route sees it."""

from collections.abc import Callable
from functools import partial

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deskhand.api import callbacks, sessions
from deskhand.api.caller import Caller, limits_of
from deskhand.api.console import site_chat
from deskhand.api.console.pages import sign_in_page
from deskhand.api.replies import failure
from deskhand.engine import credentials
from deskhand.engine.connection import AsyncConnection, Flow
from deskhand.engine.credentials import Holder
from deskhand.errors import DeskhandError, Forbidden, TooLarge, Unauthorized
from deskhand.settings import settings
from deskhand.uploads.checks import MAX_MESSAGE_BYTES, too_large

OPEN = frozenset({"/healthz", "/ok", "/signin", "/v1/guests"})
MAX_BODY_BYTES = 4 * 2**20
_TAKES_FILES = "/v1/jobs/with-files"
_TAKE_BASE64 = ("/runs", "/runs/wait", "/runs/stream", "/commands")
_HEADERS = {
    b"cache-control": b"no-store",
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'; sandbox",
}


class Gate:
    def __init__(self, app: ASGIApp, connection: AsyncConnection) -> None:
        self._app = app
        self._connection = connection

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*(_HEADERS | dict(message["headers"])).items()]
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        try:
            if not _is_open(scope["path"]):
                request.state.caller = await self._authenticate(request)
            _check_size(request)
        except DeskhandError as error:
            needs_sign_in = isinstance(error, Unauthorized) and scope["path"] == "/"
            response = sign_in_page() if needs_sign_in else failure(error)
            return await response(scope, receive, send_with_headers)
        limited = RequestBodyLimitMiddleware(self._app, _limit_for(scope))  # For a body of no stated length.
        await limited(scope, receive, send_with_headers)

    async def _authenticate(self, request: HTTPConnection) -> Caller:
        verify = _verifier(request)
        if not (holder := await self._connection.run(verify(settings().rate_limit))):
            raise Unauthorized("The key or session is unknown, revoked or expired; get a new one.")
        return Caller(holder, self._connection, verify, await self._connection.run(limits_of(holder)))


def _is_open(path: str) -> bool:
    return path in OPEN or path.startswith(callbacks.PREFIX) or site_chat.serves(path)


def _limit_for(scope: Scope) -> int:
    if scope["path"].endswith(_TAKE_BASE64):
        return MAX_BODY_BYTES + MAX_MESSAGE_BYTES * 4 // 3
    return MAX_BODY_BYTES + (MAX_MESSAGE_BYTES if scope["path"] == _TAKES_FILES else 0)


def _check_size(request: HTTPConnection) -> None:
    if int(request.headers.get("content-length", 0)) <= _limit_for(request.scope):
        return
    if request.scope["path"] == _TAKES_FILES:
        raise too_large()
    raise TooLarge(f"The body is over {_limit_for(request.scope) >> 20} MB; send less.")


def _verifier(request: HTTPConnection) -> Callable[..., Flow[Holder | None]]:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return partial(credentials.holder_of_key, key.strip())
    if key := request.headers.get("x-api-key", ""):  # As LangGraph's clients send it.
        return partial(credentials.holder_of_key, key.strip())
    if not (token := request.cookies.get(sessions.cookie_name(request))):
        raise Unauthorized("Send `Authorization: Bearer KEY`; `deskhand keys add NAME` makes a key.")
    # CSRF protection: another origin cannot add a header without CORS permission, and none covers cookies.
    if request.scope["method"] not in ("GET", "HEAD") and "x-deskhand" not in request.headers:
        raise Forbidden("A browser's request must come from the console, with its X-Deskhand header.")
    return partial(credentials.holder_of_session, token)
