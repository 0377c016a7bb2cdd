"""Limits on what one user may ask of the desk. `lua/_quotas.lua` counts and checks them."""

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.guests import is_guest
from deskhand.errors import Busy

NO_QUOTA = ""

_TOMORROW = "try again after midnight UTC"
_REFUSALS = {
    "open_jobs": "This user has {:,} open jobs, the most allowed; wait for some to end, cancel some",
    "bytes": f"This would take the user past {{:,}} stored bytes today; send less, {_TOMORROW}",
    "tokens": f"This user has used today's {{:,}} tokens; {_TOMORROW}",
    "schedules": "This user has {:,} schedules, the most allowed; remove some",
}


def quota_of(user: str) -> str:
    """Return the user's quota, as the scripts take it."""
    from deskhand.settings import settings  # Slow to import, and a client needs none.

    config = settings()
    kind = "guest" if is_guest(user) else "user"
    limits = {limit: getattr(config, f"{kind}_{limit}") for limit in ("open_jobs", "bytes", "tokens")}
    return dumps({"user": keys.user_id(user), "kind": kind, "schedules": config.user_schedules, **limits})


def past_quota(limit: str, amount: str, kind: str = "user") -> Busy:
    return Busy(f"{_REFUSALS[limit].format(int(amount))}, or raise DESKHAND_{kind.upper()}_{limit.upper()}.")
