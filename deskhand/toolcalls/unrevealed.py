"""Finds placeholders that remain in a call's arguments after the known ones are revealed."""

import re
from typing import Any

from deskhand.privacy.vault import KINDS, PLACEHOLDER

# Without brackets only the vault's own spelling counts: CARD_DECLINED and ID_a3f4b2c7 are real values.
# The one that the prompt gives as an example is not.
ANY_PLACEHOLDER = re.compile(
    rf"{PLACEHOLDER.pattern}|\b(?:{KINDS})_(?:abcd2345|(?![0-9a-f]{{8}})[a-z2-7]{{8}})\b", re.ASCII
)
_MASK = re.compile(rf"[\[【［](?:{KINDS})(?:\\?_[\w\\]{{0,16}})?[\]】］]")
_FREE_TEXT = re.compile(
    "body|comment|content|description|detail|message|note|query|reason|sql|subject|summary|text|title",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W\d_\u3400-\u9fff]+")
_SENTENCE_WORDS = 4


def unrevealed(value: Any, name: str = "") -> str | None:
    """Return the first placeholder that the tool would mistake for a real value."""
    if isinstance(value, str):
        found = ANY_PLACEHOLDER.search(value)
        if not found and (found := _MASK.search(value)) and _is_prose(value, name):
            return None
        return found[0] if found else None
    if isinstance(value, dict):
        inside = (unrevealed(key) or unrevealed(each, key) for key, each in value.items())
    elif isinstance(value, list):
        inside = (unrevealed(each, name) for each in value)
    else:
        return None
    return next(filter(None, inside), None)


def _is_prose(text: str, name: str) -> bool:
    """Whether the text is prose that quotes a mask, as a ticket's description may.

    `Li Wei <[EMAIL]>` is an address, however long.
    """
    words = len(_WORD.findall(_MASK.sub(" ", text)))
    return words > 0 if _FREE_TEXT.search(name) else words >= _SENTENCE_WORDS and not text.endswith("]>")
