"""Cutting text into the terms of the threads' search index.

A term is a word, or a pair of characters in a script that has no spaces. It holds only letters, digits and `_`,
so it can never be syntax to an index. A search finds the stored terms that begin with its own.
"""

import re
import unicodedata
from collections.abc import Iterable

MAX_WORD = 40
# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_PAIR = re.compile(f"(?=([{_UNSPACED}]{{1,2}}))")
_JOINER = re.compile("[-_.'’@/]")
_WORD = re.compile(rf"[^\W_]+(?:{_JOINER.pattern}[^\W_]+)*")


def stored(texts: Iterable[str]) -> list[str]:
    """Return the distinct terms. `ORD-1001` gives `ord_1001` and `1001`, so that either part finds it too."""
    text, found = _fold(" ".join(texts)), []
    for word in _words(text):
        found.append(word[:MAX_WORD])
        if "_" in word:
            found += [word[joiner.end() : joiner.end() + MAX_WORD] for joiner in _JOINER.finditer(word)]
    if not text.isascii():
        found += _PAIR.findall(text)
    return list(dict.fromkeys(found))


def wanted(query: str) -> list[str]:
    """Return the terms that a thread must have, or have the beginning of."""
    text = _fold(query)
    pairs = [
        run[start : start + 2] for run in UNSPACED_RUN.findall(text) for start in range(max(1, len(run) - 1))
    ]
    return list(dict.fromkeys([*(word[:MAX_WORD] for word in _words(text)), *pairs]))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _words(text: str) -> list[str]:
    found = []
    # Most are plain words, and many are repeats: neither needs the slower pattern.
    for piece in dict.fromkeys((text if text.isascii() else UNSPACED_RUN.sub(" ", text)).split()):
        if (plain := piece.rstrip(".,")).isalnum():
            found.append(plain)
        else:
            found += [_JOINER.sub("_", word) for word in _WORD.findall(piece)]
    return found
