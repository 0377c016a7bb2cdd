"""Which language a conversation is in."""

import re
from collections.abc import Iterable

ENGLISH, CHINESE = "en", "zh"

_HAN = re.compile(r"[\u3400-\u9fff]")
_WORD = re.compile(r"(?<![\w@.=\[-])[a-z']+(?![\w@=\]-]|\.\w)", re.ASCII)
# What sentences are made of, and names, addresses and products are not.
_CHINESE_CUE = re.compile(
    r"[我你您的了是吗嗎呢请請要不没沒么麼怎哪帮幫查退谢謝给給把想按额額]|订单|訂單|工单|人工|客服|多少|可以"
)
_ENGLISH_CUE = re.compile(
    r"i|i'm|me|my|you|your|we|it|it's|the|this|that|is|are|was|am|do|does|did|don't|can|have|has|to|by|for|about"
    r"|what|where|when|why|how|please|want|need|show|cancel|refund|order|ticket"
)


def is_chinese(text: str) -> bool:
    return _HAN.search(text) is not None


def language_of(texts: Iterable[str], before: str = "") -> str:
    """Return the language after these messages of the user's, or "" if none has shown one.

    Only a sentence changes it. An id, a name, an address or a bare "ok" does not.
    """
    for text in texts:
        before = _language_after(text[:1000].lower().replace("’", "'"), before)
    return before


def _language_after(text: str, before: str) -> str:
    words, han = list(_WORD.finditer(text)), _HAN.search(text)
    english = len(words) > 1 and any(_ENGLISH_CUE.fullmatch(word[0]) for word in words)
    english = english or (not han and len(words) == 1 and words[0][0] in ("hello", "help", "english"))
    chinese = han and _CHINESE_CUE.search(text)
    if han and english and chinese:  # One of them is quoted.
        return before or (CHINESE if han.start() < words[0].start() else ENGLISH)
    if english or chinese:
        return ENGLISH if english else CHINESE
    return before or (CHINESE if han else ENGLISH if words else "")
