"""Routes: tokens for the visitors of a site, and merging a guest into a customer."""

from contextlib import suppress
from ipaddress import ip_address, ip_network

from fastapi import Request, Response

from deskhand.api import routing
from deskhand.api.caller import Caller, Calling
from deskhand.api.origins import allowed_origins
from deskhand.api.replies import as_json
from deskhand.api.streams import Streaming
from deskhand.api.v1.shapes import Merging, Token, Vouching
from deskhand.client import merge
from deskhand.engine import credentials, guests, visitors
from deskhand.engine.checks import amount
from deskhand.errors import Forbidden
from deskhand.results import VisitorToken
from deskhand.settings import settings

router = routing.router("Visitors")


@router.post("/visitor-tokens", status_code=201, response_model=Token)
async def visitor_token(caller: Calling, body: Vouching = Vouching()) -> Response:  # noqa: B008
    """For services: a short-lived key that is this customer, or with no `user` a new guest."""
    _require_service(caller)
    return _created(await caller.run(visitors.issue(body.user, body.minutes, issuer=caller.holder.key)))


@router.post("/merge-user", status_code=204)
async def merge_user(body: Merging, caller: Calling, streams: Streaming) -> None:
    """For services: give a guest's threads and tickets to a customer, and revoke the guest's tokens."""
    _require_service(caller)
    guest = await caller.run(merge.guest_named(body.guest))
    caller.within(await caller.run(credentials.roles_of(guest)), caller.reach)
    timeout = min(60, amount("timeout", body.timeout, 0))
    with streams.holding(caller):
        await streams.connection.run(merge.merge_user(guest, into=body.into, timeout=timeout))


@router.post("/guests", status_code=201, response_model=Token, openapi_extra={"security": []})
async def new_guest(request: Request) -> Response:
    """With no key, from an allowed site, if guests are on: a new guest's token."""
    _require_guests()
    if request.headers.get("origin") not in allowed_origins():
        raise Forbidden("Only a page of a site in DESKHAND_ALLOWED_ORIGINS may ask for a guest.")
    run = request.app.state.connection.run
    await run(guests.count_new_guest(_network_of(request), settings().guests_per_hour))
    return _created(await run(visitors.issue(None, visitors.LONGEST_MINUTES)))


@router.post("/guests/renew", status_code=201, response_model=Token)
async def renew_guest(caller: Calling) -> Response:
    """For a guest, if guests are on: a token that lasts another week."""
    _require_guests()
    holder = caller.holder
    if not (holder.expires and guests.is_guest(holder.user)):
        raise Forbidden("Only a guest renews its own token; ask the site's backend for a new one.")
    return _created(await caller.run(visitors.issue(holder.user, visitors.LONGEST_MINUTES, holder.issuer)))


def _created(token: VisitorToken) -> Response:
    return as_json(Token(str(token), token.user, token.expires), 201)


def _require_service(caller: Caller) -> None:
    if not caller.holder.service:
        raise Forbidden("This needs a service key; `deskhand keys add NAME --service` makes one.")
    caller.require("customer")


def _require_guests() -> None:
    if not settings().guests:
        raise Forbidden("Guests are off; sign in, or set DESKHAND_GUESTS=true.")


def _network_of(request: Request) -> str:
    """Return the caller's address. With IPv6, one subscriber has a whole /64."""
    host = request.client.host if request.client else ""
    with suppress(ValueError):
        address = ip_address(host)
        if address.version == 6:
            return str(address.ipv4_mapped or ip_network((address, 64), strict=False))
    return host
