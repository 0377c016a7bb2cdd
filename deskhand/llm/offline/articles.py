"""The offline model's use of help articles: when to search them, and quoting what was found."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from deskhand.llm.classifier import ends
from deskhand.llm.offline.markdown import escape
from deskhand.llm.offline.wording import Wording
from deskhand.llm.small_talk import SMALL_TALK
from deskhand.llm.terms import REFUSAL, content, normal

_CLOSING = re.compile(
    r"\b(?:bye|goodbye|thanks?|thank you|that'?s (?:all|it|everything)|have a \w+ (?:day|evening|night|weekend)"
    r"|never ?mind|no (?:problem|complaints?))\b|^\W*(?:yes|yeah|yep|sure|nope|great|good|fine|cool|perfect)\W*$"
    r"|再见|拜拜|谢谢|辛苦|没(?:别的|其他)?(?:事|问题)了|算了|^\W*(?:好的?|行|嗯+|对)\W*$",
    re.IGNORECASE,
)
_QUESTION_MARK = re.compile(r"[?吗]")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\(([^\s()]*)\)")
_EMPHASIS = re.compile(r"\*\*|`")
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,3}[.)])\s")
_LONGEST_BLOCK = 4000


def is_worth_a_search(text: str) -> bool:
    """Whether a message that fits no tool may be answered by an article. Their subjects are not known beforehand."""
    text = normal(ends(text))
    if not content(SMALL_TALK.sub(" ", text)):
        return False
    return bool(_QUESTION_MARK.search(text)) or not (_CLOSING.search(text) or REFUSAL.search(text))


def quote(passages: Sequence[Mapping[str, Any]], say: Wording) -> str:
    """Quote the best passage as text, so that no markup of an article's is ever live."""
    if not passages:
        return say.no_article
    best = passages[0]
    text = _EMPHASIS.sub("", _LINK.sub(r"\1 (\2)", str(best.get("text", ""))))
    lines = [_as_text(line) for line in text.splitlines()]
    opening = say.from_article.format(title=escape(best.get("title") or best["source"]))
    return "\n".join([opening, "", *(f"> {line}".rstrip() for line in lines)])


def _as_text(line: str) -> str:
    bullet = _BULLET.match(line)
    marker = bullet[0].lstrip() if bullet else ""
    return marker + escape(line[bullet.end() if bullet else 0 :], _LONGEST_BLOCK)
