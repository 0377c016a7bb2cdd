"""Guests: visitors who have not signed in. Each is a user with a random name, by which it is recognised."""

import re
import time
from secrets import token_hex

from deskhand.codec import digest
from deskhand.engine import keys
from deskhand.engine.connection import Flow
from deskhand.errors import Busy

PER_ADDRESS_AN_HOUR = 20


def new_guest() -> str:
    return f"guest-{token_hex(12)}"


def is_guest(user: str) -> bool:
    return bool(re.fullmatch("guest-[0-9a-f]{24}", user))


def count_new_guest(address: str, most_an_hour: int) -> Flow[None]:
    """Raise Busy past either limit. An address that is past its own uses up nothing of the others'."""
    counts = f"{keys.PREFIX}new_guests:{int(time.time() // 3600)}"
    too_many = Busy("Too many guests have come this hour; sign in, or try again later.")
    (total,) = yield [("HGET", counts, "all")]
    if int(total or 0) >= most_an_hour:
        raise too_many
    for field, most in ((digest(address), PER_ADDRESS_AN_HOUR), ("all", most_an_hour)):
        count, _ = yield [("HINCRBY", counts, field, 1), ("EXPIRE", counts, 3600)]
        if count > most:
            raise too_many
