"""API keys, sign-in links and browser sessions. Redis holds only their digests."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256
from secrets import token_urlsafe

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.archive.requests import archived_up_to, ask
from deskhand.engine.checks import name, role_names
from deskhand.engine.connection import Flow
from deskhand.engine.record import pairs
from deskhand.engine.schedules import stored as schedules
from deskhand.engine.scripts import script
from deskhand.errors import Conflict, NotFound, RateLimited
from deskhand.toolcalls.ledger import EVERY_ROLE

SESSION_SECONDS = 12 * 3600
SERVICE_FACTOR = 100
"""A service acts for many users, so its rate limit is this many times a person's."""
GUEST_RATE_LIMIT = 600
VISITOR_PREFIX = "dhv_"
_ID_LENGTH = 10


@dataclass(frozen=True)
class Holder:
    """Whom a credential names. A `service` may act for any user, within its roles."""

    user: str
    roles: list[str]
    service: bool = False
    created: float = 0
    key: str = ""
    """The digest of the API key behind it, if there is one."""
    expires: float = 0
    """When a visitor token ends. No other credential has this."""
    issuer: str = ""
    """The digest of the service key that asked for a visitor token."""

    @property
    def id(self) -> str:
        return self.key[:_ID_LENGTH]


def add_key(user: str, roles: Iterable[str] = (), *, service: bool = False) -> Flow[str]:
    """A new key. With no roles it is a customer's, or a service's that may name any."""
    key = f"dh_{token_urlsafe(32)}"
    held = role_names(roles) or [EVERY_ROLE if service else "customer"]
    holder = Holder(name("name", user), held, service, time.time(), _digest(key))
    yield [
        ("SADD", keys.api_keys_of(user), holder.key),
        ("HSET", keys.API_KEYS, holder.key, dumps(vars(holder))),
    ]
    return key


def list_keys() -> Flow[list[Holder]]:
    (reply,) = yield [("HGETALL", keys.API_KEYS)]
    return sorted(map(_holder, pairs(reply).values()), key=lambda holder: holder.created)


def revoke(which: str) -> Flow[list[Holder]]:
    """Revoke a key, given as itself or by its id, or every key of a name. Its sessions and schedules end too."""
    every = yield from list_keys()
    exact = [each for each in every if which == each.id or _digest(which) == each.key]
    named = [each for each in every if which == each.user]
    if exact and named:
        raise Conflict(
            f"{which!r} is both a name and a key's id; give the other key's id, or the key itself."
        )
    if not (found := exact or named):
        raise NotFound("No key has that id or name; `deskhand keys list` shows them.")
    yield [
        command
        for each in found
        for command in (("HDEL", keys.API_KEYS, each.key), ("SREM", keys.api_keys_of(each.user), each.key))
    ]
    for each in found:
        yield from schedules.remove_for_key(each.key)
    return found


def roles_of(user: str) -> Flow[set[str]]:
    """Every role that a person's threads and schedules have used, or that their keys give."""
    threads, digests = yield [("SMEMBERS", keys.threads_of(user)), ("SMEMBERS", keys.api_keys_of(user))]
    stored, *fields = yield [
        ("HMGET", keys.API_KEYS, "", *digests),
        *(("HKEYS", keys.thread(id.decode())) for id in threads),
    ]
    used = {name[5:].decode() for names in fields for name in names if name.startswith(b"role:")}
    for schedule in (yield from schedules.matching(user)):
        used.update(schedule.definition.request["roles"])
    if (yield from archived_up_to()) is not None:
        used.update((yield from ask("roles_of", owner=keys.user_id(user))))
    return used.union(*(each.roles for each in map(_holder, filter(None, stored)) if not each.service))


def holder_of_key(key: str, rate_limit: int = 0) -> Flow[Holder | None]:
    """With a `rate_limit`, in requests a minute, this counts as one and may raise RateLimited.

    The key may be a visitor token. All of one user's share a limit.
    """
    if key.startswith(VISITOR_PREFIX):
        return (yield from _admit("", place_of("visitor", key), rate_limit))
    return (yield from _admit(_digest(key), "", rate_limit))


def issue(kind: str, holder: Holder) -> Flow[str]:
    """The token of a new `link` or `session`."""
    token = token_urlsafe(32)
    yield [("SET", place_of(kind, token), dumps(vars(replace(holder, created=0))), "EX", SESSION_SECONDS)]
    return token


def holder_of_session(token: str, rate_limit: int = 0) -> Flow[Holder | None]:
    """A session that was opened with a key shares that key's rate limit, and ends with it."""
    return (yield from _admit("", place_of("session", token), rate_limit))


def spend(kind: str, token: str) -> Flow[Holder | None]:
    """Use a link up, or end a session."""
    (stored,) = yield [("GETDEL", place_of(kind, token))]
    return _holder(stored) if stored else None


def _admit(digest: str, session: str, rate_limit: int) -> Flow[Holder | None]:
    limits = rate_limit, rate_limit * SERVICE_FACTOR, min(rate_limit, GUEST_RATE_LIMIT)
    (reply,) = yield [script("admit", digest, session, *limits)]
    if not reply:
        return None
    stored, exceeded = reply
    if exceeded:
        raise RateLimited(f"This key may send {exceeded:,} requests a minute; slow down.")
    return _holder(stored)


def _holder(stored: str | bytes) -> Holder:
    fields = json.loads(stored)
    return Holder(**{name: value for name, value in fields.items() if name not in ("owner", "guest")})


def place_of(kind: str, token: str) -> str:
    return f"{keys.PREFIX}{kind}:{_digest(token)}"


def _digest(secret: str) -> str:
    # A secret of 256 random bits cannot be guessed, so a slow hash would add nothing.
    return sha256(secret.encode(errors="replace")).hexdigest()
