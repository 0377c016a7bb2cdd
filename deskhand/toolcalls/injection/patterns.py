"""Which regular expressions match only a word: no quote, space, bracket or semicolon, so no SQL."""

import re

_ESCAPE = r"\\[wd.-]"
_CLASS = rf"\[(?:{_ESCAPE}|[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|[\w.](?!-[^\]]))+-?\]"
_WORD = re.compile(rf"(?:{_ESCAPE}|{_CLASS}|\\[AZb]|[\w^$*+?|(){{}},:-])+")
_ANCHORED = re.compile(r"(\^|\\A)[^|]*(\$|\\Z)")


def matches_a_word(pattern: str) -> bool:
    return bool(_WORD.fullmatch(pattern))


def admits_only_a_word(pattern: str) -> bool:
    """For a search, which any text around the match passes too unless both ends are anchored."""
    outside_groups = re.sub(r"\([^()]*\)", "", pattern)
    return matches_a_word(pattern) and bool(_ANCHORED.fullmatch(outside_groups))
