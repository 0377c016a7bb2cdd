"""Why Redis did not take a batch: a state that passes, a setting that is wrong, or an outage."""

import re

from redis.exceptions import AuthenticationError, RedisError

from deskhand.engine.address import is_embedded, shown
from deskhand.errors import ConfigError, Unavailable

_REPLICA = "is a replica, not the primary"
_PASSING = {
    "READONLY": _REPLICA,
    "UNBLOCKED": _REPLICA,
    "MASTERDOWN": _REPLICA,
    "LOADING": "is still loading its data",
    "BUSY": "is busy with a long script",
    "TRYAGAIN": "is not ready",
    "NOREPLICAS": "has too few replicas to accept writes",
    "MISCONF": "cannot write to its disk",
}


def passing_state(error: Exception) -> str | None:
    """What keeps a server that answers from working for now, as words that follow its name."""
    if not isinstance(error, RedisError):
        return None
    if "previous master is now a slave" in str(error):  # Sentinel's connections keep no code.
        return _REPLICA
    # Before version 7, an error within a script has its code in the middle.
    in_script = re.search(r"@user_script: ?\d+: -(\w+)", str(error))
    return _PASSING.get(in_script[1] if in_script else error.status_code or "")


def of_settings(error: Exception, url: str) -> ConfigError | None:
    """The fault, if it is one that no retry would mend. Of the Sentinels' errors, redis-py keeps only the text."""
    text, redis = str(error), f"Redis at {shown(url)}"
    if isinstance(error, AuthenticationError):
        return ConfigError(f"{redis} refused the password; check the Redis URL.")
    if "AuthenticationError" in text:
        return ConfigError(
            f"A Sentinel at {shown(url)} refused the password; check sentinel_password in the Redis URL."
        )
    if found := re.search(r"certificate verify failed: (.*?)\.? \(_ssl", text):
        next_step = (
            "connect by a name that it has"
            if "mismatch" in found[1]
            else "renew it"
            if "expired" in found[1]
            else "name its CA in the Redis URL, with ?ssl_ca_certs=FILE"
        )
        return ConfigError(f"The TLS certificate of {redis} is not trusted ({found[1]}); {next_step}.")
    if found := re.search(r"alert (certificate \w+|unknown ca|bad certificate)", text):
        return ConfigError(
            f"{redis} refused this client's TLS certificate ({found[1]}); "
            "check ssl_certfile and ssl_keyfile in the Redis URL."
        )
    return None


def outage(error: Exception, url: str) -> Unavailable:
    if state := passing_state(error):
        return Unavailable(f"Redis at {shown(url)} {state}; try later, or check DESKHAND_REDIS_URL.")
    if is_embedded(url):
        return Unavailable(
            "No desk is running for this folder; start `deskhand up` here, "
            "or set DESKHAND_HOME or DESKHAND_REDIS_URL."
        )
    if "No master found" in str(error):
        return Unavailable(
            f"No Sentinel at {shown(url)} names a live primary; "
            "start them, or check the service's name in DESKHAND_REDIS_URL."
        )
    return Unavailable(f"Cannot reach Redis at {shown(url)}; start it, or check DESKHAND_REDIS_URL.")
