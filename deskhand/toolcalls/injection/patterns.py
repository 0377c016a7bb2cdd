"""Recognises regular expressions that match only a word: no quote, space, bracket or semicolon, so no SQL."""

import re

_ESCAPE = r"\\[wd.-]"
_CLASS = rf"\[(?:{_ESCAPE}|[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|[\w.](?!-[^\]]))+-?\]"
_WORD = re.compile(rf"(?:{_ESCAPE}|{_CLASS}|\\[AZb]|[\w^$*+?|(){{}},:-])+")
_ANCHORED = re.compile(r"(\^|\\A)[^|]*(\$|\\Z)")


def matches_a_word(pattern: str) -> bool:
    return bool(_WORD.fullmatch(pattern))


def admits_only_a_word(pattern: str) -> bool:
    """Like `matches_a_word`, for a search: unless both ends are anchored, any surrounding text passes too."""
    outside_groups = re.sub(r"\([^()]*\)", "", pattern)
    return matches_a_word(pattern) and bool(_ANCHORED.fullmatch(outside_groups))
