"""Reads through escapes and invisible characters, and maps what is found back to the text as it was written."""

import re
from bisect import bisect_right
from functools import lru_cache

from deskhand.privacy.characters import fold
from deskhand.privacy.lazy import pattern

_MAX_DEPTH = 3  # an escape in an escape in an escape
_LONGEST_UNFINISHED = 64

_INVISIBLE = "\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
_HEX = "[0-9A-Fa-f]"


def _utf8(mark: str) -> str:
    """Return a pattern for the bytes of one character, with `mark` between them."""
    more = f"(?:{mark}[89ABab]{_HEX})"
    return f"[2-7]{_HEX}|0[9AaDd]|[CDcd]{_HEX}{more}|[Ee]{_HEX}{more}{{2}}|[Ff][0-4]{more}{{3}}"


_IN_URL, _IN_BYTES = _utf8("%"), _utf8(r"\\x")
# It begins with a set of characters, which lets the engine skip prose at full speed.
_ESCAPE = pattern(
    rf"[%&\\{_INVISIBLE}](?:"
    rf"(?<=%)(?:{_IN_URL}|u{_HEX}{{4}})"
    rf"|(?<=&)(?:#[0-9]{{1,7}}|#[Xx]{_HEX}{{1,6}}|[A-Za-z]{{2,16}});"
    rf"|(?<=\\)\\{{0,3}}(?:[nrt/]|u{_HEX}{{4}}|U000{_HEX}{{5}}|x(?:{_IN_BYTES}|[Aa][0Dd]))"
    r"|(?<![%&\\]))"
)
_IS_INVISIBLE = pattern(f"[{_INVISIBLE}]")
_NOT_HEX = pattern("[^0-9A-Fa-f]")
_AFTER_BACKSLASH = {"n": "\n", "r": "\r", "t": "\t", "/": "/"}
_UNFINISHED = pattern(r"[%&\\][0-9A-Za-z%&\\#]*+\Z")

# In LIKE '%212-555-0187%' the sign starts no escape. Nor does it in %4111, as an encoder
# that escapes letters and digits leaves no digit bare.
_WILDCARD = pattern(
    r"""%(?=[0-9]{3}[ .-][0-9]{3}[ .-][0-9]{4}|[0-9][0-9 -]{6,22}%['"]|(?:[357][0-9]|[46][1-9])[0-9])"""
)
_MAY_BE_WILDCARD = pattern(r"%[0-9][0-9 .-]{0,22}%?\Z")


class _Round:
    """One round of decoding, and how far it moved each character."""

    def __init__(self, text: str) -> None:
        # From each of these positions on, the shift at the next index applies.
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._shifts = [0]
        self.text = _ESCAPE.sub(self._decode, text)

    def start(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._starts, position)]

    def end(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._ends, position)]

    def _decode(self, escape: re.Match[str]) -> str:
        meaning = _meaning(escape[0])
        position = escape.start() - self._shifts[-1]
        self._starts.append(position + len(meaning))
        self._ends.append(position + (len(meaning) or 1))
        self._shifts.append(escape.end() - position - len(meaning))
        return meaning


class Decoded:
    """`plain` is the text decoded and folded."""

    def __init__(self, text: str) -> None:
        self._rounds: list[_Round] = []  # the last one first
        if not is_plain(text):
            text = _WILDCARD.sub("％", text)  # Folding turns it back.
            while len(self._rounds) < _MAX_DEPTH and _ESCAPE.search(text):
                self._rounds.insert(0, _Round(text))
                text = self._rounds[0].text
            text = fold(text)
        self.plain = text

    def start(self, position: int) -> int:
        """Return where a part of `plain` that starts here starts in the text: after any invisible characters."""
        for each in self._rounds:
            position = each.start(position)
        return position

    def end(self, position: int) -> int:
        """Return where a part of `plain` that ends here ends in the text: before any invisible characters."""
        for each in self._rounds:
            position = each.end(position)
        return position


def decode(text: str) -> str:
    return text if is_plain(text) else Decoded(text).plain


def decode_so_far(text: str) -> Decoded:
    """Decode a text that will go on. `plain` stops before an escape that more text could change."""
    if is_plain(text):
        return Decoded(text)
    wildcard = _MAY_BE_WILDCARD.search(text, max(0, len(text) - _LONGEST_UNFINISHED))
    decoded = Decoded(text[: wildcard.start()] if wildcard else text)
    if unfinished := _UNFINISHED.search(decoded.plain, max(0, len(decoded.plain) - _LONGEST_UNFINISHED)):
        decoded.plain = decoded.plain[: unfinished.start()]
    return decoded


def is_plain(text: str) -> bool:
    """A quick test that there is nothing to decode or fold."""
    return text.isascii() and "%" not in text and "&" not in text and "\\" not in text


@lru_cache(maxsize=1024)
def _meaning(escape: str) -> str:
    """Return "" for an invisible character, and the escape itself if it stands for nothing."""
    if escape[0] == "&":
        from html import unescape  # Its table of names is slow to import.

        meaning = unescape(escape)
        meaning = meaning if len(meaning) == 1 else escape
    elif escape[0] in "%\\":
        meaning = _character(escape.lstrip("%\\")) or escape
    else:
        meaning = escape
    return "" if _IS_INVISIBLE.fullmatch(meaning) else meaning


def _character(code: str) -> str:
    if code in _AFTER_BACKSLASH:
        return _AFTER_BACKSLASH[code]
    digits = _NOT_HEX.sub("", code)
    if code[0] in "uU" or len(digits) == 2:
        return chr(int(digits, 16))
    return bytes.fromhex(digits).decode(errors="ignore")
