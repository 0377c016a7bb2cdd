"""Resolves the words that people type to existing names and values."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from deskhand.errors import ToolError
from deskhand.metrics.model import spelling

_MAX_LISTED = 20


def meanings(names: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """Map each normalised spelling to its name. A name wins over another name's synonym."""
    synonyms = {spelling(word): name for name, words in reversed(list(names.items())) for word in words}
    return synonyms | {spelling(name): name for name in names}


def did_you_mean(word: str, known: Mapping[str, str]) -> str:
    """Return a "Did you mean" or "Choose from" sentence for an unknown word. `known` comes from `meanings`."""
    typed = spelling(word[:100])
    containing = [text for text in known if f" {typed} " in f" {text} "][:3]
    if close := containing + get_close_matches(typed, known):
        return f"Did you mean {' or '.join([*dict.fromkeys(repr(known[match]) for match in close)][:3])}?"
    names = sorted(set(known.values()))
    more = " and others" if len(names) > _MAX_LISTED else ""
    return f"Choose from: {', '.join(names[:_MAX_LISTED])}{more}." if names else "There are none yet."


def name_of(kind: str, word: str, names: Mapping[str, list[str]]) -> str:
    if word in names:
        return word
    known = meanings(names)
    if name := known.get(spelling(word)):
        return name
    raise ToolError(f"There is no {kind} {word[:100]!r}. {did_you_mean(word, known)}")
