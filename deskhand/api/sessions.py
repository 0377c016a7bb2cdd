"""Routes: signing a browser in and out. The browser keeps a session's cookie, never a key."""

from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.requests import HTTPConnection

from deskhand.api import routing
from deskhand.api.caller import Calling
from deskhand.api.console.pages import sign_in_page
from deskhand.api.origins import is_same_origin
from deskhand.api.replies import as_json
from deskhand.api.v1.shapes import Me
from deskhand.codec import digest
from deskhand.engine import credentials
from deskhand.engine.credentials import Holder
from deskhand.errors import Forbidden, RateLimited
from deskhand.settings import settings

browser = APIRouter(include_in_schema=False)
router = routing.router("Keys")


def cookie_name(request: HTTPConnection) -> str:
    """Name the cookie by host and port. Browsers share cookies across ports, so two desks would clash."""
    return f"deskhand_{digest(request.headers.get('host', ''))[:8]}"


@router.get("/me", response_model=Me)
async def me(caller: Calling) -> Response:
    """Whom the key names."""
    return as_json(Me(caller.holder.user, caller.holder.roles, caller.holder.service))


@browser.get("/signin")
async def follow_link(request: Request, token: str = "") -> Response:
    holder = await request.app.state.connection.run(credentials.spend("link", token)) if token else None
    if holder:
        return await _start_session(request, holder)
    session = request.cookies.get(cookie_name(request))
    if session and await request.app.state.connection.run(credentials.holder_of_session(session)):
        return RedirectResponse("./", 303)
    return sign_in_page("That link has been used, or has expired." if token else "")


@browser.post("/signin")
async def enter_key(request: Request) -> Response:
    # Login CSRF: otherwise another site could sign a visitor in as its own user, and read what they write.
    if not is_same_origin(request):
        raise Forbidden("Sign in on the console's own page.")
    key = parse_qs((await request.body())[:1000].decode(errors="replace")).get("key", [""])[0]
    try:
        holder = await request.app.state.connection.run(
            credentials.holder_of_key(key.strip(), settings().rate_limit)
        )
    except RateLimited as refusal:
        return sign_in_page("That key is being used too often. Try again in a minute.", refusal.status)
    if not holder or holder.expires:  # A session would outlast a visitor token.
        return sign_in_page("That key is unknown or revoked.")
    return await _start_session(request, holder)


@browser.post("/signout")
async def sign_out(request: Request, caller: Calling) -> Response:
    await caller.run(credentials.spend("session", request.cookies.get(cookie_name(request), "")))
    response = Response(status_code=204)
    response.delete_cookie(cookie_name(request))
    return response


async def _start_session(request: Request, holder: Holder) -> Response:
    token = await request.app.state.connection.run(credentials.issue("session", holder))
    response = RedirectResponse("./", 303)
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(
        cookie_name(request), token, credentials.SESSION_SECONDS, httponly=True, secure=secure
    )
    return response
