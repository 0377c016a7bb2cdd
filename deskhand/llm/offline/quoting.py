"""Quoting a help article."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from deskhand.llm.offline.markdown import escape
from deskhand.llm.offline.wording import Wording

_LINK = re.compile(r"!?\[([^\[\]]*)\]\(([^\s()]*)\)")
_EMPHASIS = re.compile(r"\*\*|`")
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,3}[.)])\s")
_LONGEST_BLOCK = 4000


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
