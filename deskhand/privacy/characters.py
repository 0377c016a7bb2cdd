"""The characters of an address, and the plain form of those that have several."""

from deskhand.privacy.lazy import pattern

LETTER = "A-Za-zÀ-ÖØ-öø-ɏΑ-ωЀ-ӿ"
MAILBOX = rf"{LETTER}0-9_.%+'\-"

# One character for one, so that a position in the folded text is the same in the original.
_PLAIN = {
    **{chr(ord(plain) + 0xFEE0): plain for plain in map(chr, range(0x21, 0x7F))},
    **dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
}
_WIDE = pattern(f"[{''.join(_PLAIN)}]")


def fold(text: str) -> str:
    """Convert full-width characters, and the many dashes and spaces, to ASCII."""
    return text if text.isascii() else _WIDE.sub(lambda wide: _PLAIN[wide[0]], text)
