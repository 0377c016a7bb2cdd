"""Visitor tokens: short-lived customer keys, for a browser. Redis holds only their digests."""

import json
import time
from datetime import UTC, datetime
from secrets import token_urlsafe

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.checks import amount, name
from deskhand.engine.connection import Flow
from deskhand.engine.credentials import VISITOR_PREFIX, Holder, place_of
from deskhand.engine.guests import is_guest, new_guest
from deskhand.engine.queue import SYSTEM_USER, already_merged
from deskhand.engine.scripts import script
from deskhand.errors import InvalidInput, NotFound
from deskhand.results import VisitorToken
from deskhand.toolcalls.ledger import ANONYMOUS

LONGEST_MINUTES = 7 * 24 * 60


def visitor_token(user: str | None = None, minutes: float = 60) -> Flow[VisitorToken]:
    """A short-lived key that is this customer, for their browser. With no user, it is a new guest."""
    return (yield from issue(user, minutes))


def issue(user: str | None, minutes: float, issuer: str = "") -> Flow[VisitorToken]:
    """With an `issuer`, the digest of an API key, the token ends when that key is revoked."""
    if not 0 < amount("minutes", minutes, 0) <= LONGEST_MINUTES:
        raise InvalidInput(f"`minutes` must be over 0, and {LONGEST_MINUTES:,} (a week) at most.")
    user = new_guest() if user is None else one_person("user", user)
    token, expires = VISITOR_PREFIX + token_urlsafe(32), time.time() + 60 * minutes
    holder = Holder(user, ["customer"], expires=expires, issuer=issuer)
    stored = dumps(vars(holder) | {"owner": keys.user_id(user), "guest": is_guest(user)})
    (is_issued,) = yield [
        script(
            "issue_token", place_of("visitor", token), stored, keys.user_id(user), int(60_000 * minutes) or 1
        )
    ]
    if not is_issued:
        raise already_merged()
    return VisitorToken.of(token, user, datetime.fromtimestamp(expires, UTC))


def user_of(token: str) -> Flow[str]:
    """Return whom a token names, also after a merge has revoked it, so that the merge can be repeated."""
    (stored,) = yield [("GET", place_of("visitor", token))]
    if not stored:
        raise NotFound("That visitor token is unknown or has expired; merge a guest while its token lasts.")
    return str(json.loads(stored)["user"])


def one_person(what: str, user: object) -> str:
    if name(what, user) in (ANONYMOUS, SYSTEM_USER):
        raise InvalidInput(f"{user!r} is a name that many share; give the customer's own as `{what}`.")
    return str(user)
