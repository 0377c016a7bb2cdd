"""The characters of an address, and the plain form of those that have several."""

from deskhand.privacy.lazy import pattern

LETTER = "A-Za-zÀ-ÖØ-öø-ɏΑ-ωЀ-ӿ"
MAILBOX = rf"{LETTER}0-9_.%+'\-"
# Chinese and other scripts whose prose may touch an address, with no space between.
OTHER_LETTER = "\u0531-\u1fff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"

# One character for one, so that a position in the folded text is the same in the original.
_PLAIN = {
    **{chr(ord(plain) + 0xFEE0): plain for plain in map(chr, range(0x21, 0x7F))},
    **dict.fromkeys("\u00a0\u202f\u205f\u3000", " "),
    **dict.fromkeys(map(chr, range(0x2000, 0x200B)), " "),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
}
_WIDE = pattern(f"[{''.join(_PLAIN)}]")

# The ] stands for the digit that a placeholder replaced. The plus that is left out starts a country code.
_PLUS_IN_NUMBER = pattern(r"\+(?<=[0-9)\]].)(?![A-Za-z]|[0-9]{11}|[0-9]{1,2}[ .-][0-9(\[])")
_PLUS_BEFORE_WORD = pattern(r"\+(?=[A-Za-z])")


def fold(text: str) -> str:
    """Convert full-width characters, and the many dashes and spaces, to ASCII."""
    return text if text.isascii() else _WIDE.sub(lambda wide: _PLAIN[wide[0]], text)


def pluses_as_gaps(text: str) -> str:
    """A URL writes a space as a plus. In a number it becomes a tab, the gap that joins digits least firmly."""
    return _PLUS_BEFORE_WORD.sub(" ", _PLUS_IN_NUMBER.sub("\t", text)) if "+" in text else text
