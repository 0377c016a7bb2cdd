"""Reading a JSON Schema's `pattern`: as ECMAScript does, or else in the dialect that its author must have meant."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

Search = Callable[[str], object]

_WORD_ESCAPE = re.compile(r"\\[wWbB]")
_ESCAPE = re.compile(r"\\(u\{|.)", re.DOTALL)
_LETTERS_WITHOUT_U_FLAG = frozenset("bBcdDfknrsStuvwWx")
_NESTED_SET = re.compile(r"\[:\^?[a-z]+:\]|&&\[")


@lru_cache(maxsize=1024)
def searcher(pattern: str) -> Search:
    """Raise `re.error` if no dialect reads it.

    Python comes first for `\\w` and `\\b`: whoever writes a schema in Python means them to cover Chinese too.
    """
    python = in_python(pattern)
    if python and _WORD_ESCAPE.search(pattern):
        return python
    found = (
        _in_ecmascript(_ESCAPE.sub(_as_u_flag_allows, pattern), "u")
        or python
        or _in_old_ecmascript(pattern)
        or _in_regex_package(pattern)
    )
    if found is None:
        raise re.error(f"{pattern!r} is no regular expression")
    return found


def in_python(pattern: str) -> Search | None:
    if not _NESTED_SET.search(pattern):  # It would take `[[:alpha:]]` for six characters and a bracket.
        with suppress(re.error), warnings.catch_warnings(action="ignore"):
            return re.compile(pattern).search
    return None


def _as_u_flag_allows(escape: re.Match[str]) -> str:
    """The flag refuses a needless escape such as `\\_`, which every dialect reads as the character itself."""
    escaped = escape[1]
    if escaped == "u{" or (escaped.isascii() and escaped.isalnum()):
        return escape[0]
    return f"\\u{{{ord(escaped):x}}}"


def _in_ecmascript(pattern: str, flags: str) -> Search | None:
    import regress

    try:
        compiled = regress.Regex(pattern, flags)
    except regress.RegressError:
        return None
    return lambda text: compiled.find(text.encode(errors="replace").decode())


def _in_old_ecmascript(pattern: str) -> Search | None:
    """With no `u` flag, an escape that it does not know is read as the letter: `\\p{L}` as "p{L}"."""
    letters = {each for each in _ESCAPE.findall(pattern) if each[0].isalpha()}
    is_misread = letters - _LETTERS_WITHOUT_U_FLAG or _NESTED_SET.search(pattern)
    return None if is_misread else _in_ecmascript(pattern, "")


def _in_regex_package(pattern: str) -> Search | None:
    """It reads most of what PCRE, Go and Rust do, such as `\\p{Han}`."""
    import regex

    with suppress(regex.error):
        search: Search = regex.compile(pattern, regex.V1 if _NESTED_SET.search(pattern) else regex.V0).search
        return search
    return None
