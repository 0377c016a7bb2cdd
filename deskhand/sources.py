"""Reading a call to `search_help`: the articles that it found, or that it found none.

A project may replace the shipped tool with its own of that name and shape, so nothing in a result is trusted.
"""

from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, urlsplit

from deskhand.results import Call, Source

SEARCH_HELP = "search_help"
_LONGEST_URL = 2000


def web_address(url: object) -> str | None:
    """Return the URL if it is a plain http or https address. Any other could run a script when it is clicked."""
    if not isinstance(url, str) or len(url) > _LONGEST_URL or not url.strip().isprintable():
        return None
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return None
    return "".join(quote(each) if each in ' "<>\\`' else each for each in parts.geturl())


def passages_in(tool: str | None, result: Any) -> list[dict[str, Any]] | None:
    """Return a search's passages, or None if this is no search's result."""
    passages = result.get("passages") if tool == SEARCH_HELP and isinstance(result, dict) else None
    if not isinstance(passages, list):
        return None
    return [each for each in passages if isinstance(each, dict) and isinstance(each.get("source"), str)]


def sources_of(calls: Iterable[Call]) -> list[Source]:
    """Return each article that these calls found, once, in the order found."""
    found: dict[str, Source] = {}
    for call in calls:
        for passage in passages_in(call.name, call.result) or ():
            source, title = passage["source"], passage.get("title")
            found.setdefault(source, Source(source, str(title or source), web_address(passage.get("url"))))
    return list(found.values())
