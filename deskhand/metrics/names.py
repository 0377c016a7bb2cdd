"""From the words that people type to the names and values that exist."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from deskhand.errors import ToolError
from deskhand.metrics.model import spelling

_LISTED = 20


def meanings(names: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """Each spelling with the name that it stands for. A name beats another's synonym."""
    synonyms = {spelling(word): name for name, words in reversed(list(names.items())) for word in words}
    return synonyms | {spelling(name): name for name in names}


def nearest(word: str, known: Mapping[str, str]) -> str:
    """The sentence that follows "there is no `word`", given the `meanings` of what there is."""
    typed = spelling(word[:100])
    holding = [text for text in known if f" {typed} " in f" {text} "][:3]
    if close := holding + get_close_matches(typed, known):
        return f"Did you mean {' or '.join([*dict.fromkeys(repr(known[match]) for match in close)][:3])}?"
    names = sorted(set(known.values()))
    more = " and others" if len(names) > _LISTED else ""
    return f"Choose from: {', '.join(names[:_LISTED])}{more}." if names else "There are none yet."


def name_of(kind: str, word: str, names: Mapping[str, list[str]]) -> str:
    if word in names:
        return word
    known = meanings(names)
    if name := known.get(spelling(word)):
        return name
    raise ToolError(f"There is no {kind} {word[:100]!r}. {nearest(word, known)}")
