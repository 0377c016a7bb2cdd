"""A batch of commands as the bytes that Redis reads."""

import re

import hiredis

from deskhand.engine.scripts import Command
from deskhand.errors import TooLarge

_MOST_BYTES = 512 * 2**20
"""For a longer word, Redis drops the connection with all that is on it."""


def packed(batch: list[Command]) -> bytes:
    """Raises for a word that Redis cannot take. Half a surrogate pair is written as U+FFFD."""
    for command in batch:
        for word in command:
            if type(word) is int and word.bit_length() > 64:
                str(word)  # Raises if it has too many digits, where hiredis would crash the process.
    try:
        whole = b"".join(map(hiredis.pack_command, batch))  # type: ignore[arg-type]
    except UnicodeEncodeError:
        return packed([_mended(command) for command in batch])
    if len(whole) > _MOST_BYTES:
        raise TooLarge("One step would store more than 512 MB in Redis; keep data of that size elsewhere.")
    return whole


def _mended(command: Command) -> Command:
    return tuple(
        re.sub("[\ud800-\udfff]", "\ufffd", word) if isinstance(word, str) else word for word in command
    )
