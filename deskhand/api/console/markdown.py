"""Parses a model's Markdown into a tree of safe elements, which the page builds without parsing any HTML."""

from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_LENGTH = 50_000
_MAX_CELLS = 50_000
_MAX_DEPTH = 30
_LINK_SCHEMES = ("http://", "https://", "mailto:")
_HEADINGS = {f"h{level}": "h3" if level < 3 else "h4" for level in range(1, 7)}

Element = str | list[Any]
"""A text, or [tag, attributes, *children]."""

# With references, one long address could be repeated thousands of times.
_WITH_TABLES = MarkdownIt("js-default", {"maxNesting": 20}).disable("reference")
_WITHOUT_TABLES = MarkdownIt("js-default", {"maxNesting": 20}).disable(["reference", "table"])


def elements(text: str) -> list[Element]:
    """Parse the text. Raw HTML stays text, an image becomes its description, and an overlong text is not parsed."""
    if len(text) > MAX_LENGTH:
        return [["p", {"class": "verbatim"}, text]]
    # Short rows are filled out to the header's width, so a small text could make millions of cells.
    lines = text.splitlines()
    cells = len(lines) * max((line.count("|") for line in lines), default=0)
    tokens = (_WITH_TABLES if cells <= _MAX_CELLS else _WITHOUT_TABLES).parse(text)

    top: list[Element] = []
    stack = [top]
    for token in _flat(tokens):
        if token.nesting < 0:
            stack.pop()
        elif not token.nesting:
            stack[-1].append(_leaf(token))
        elif len(stack) <= _MAX_DEPTH and (element := _open_element(token)):
            stack[-1].append(element)
            stack.append(element)
        else:
            stack.append(stack[-1])
    return top


def _flat(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from (token.children or ()) if token.type == "inline" else (token,)


def _open_element(token: Token) -> list[Any] | None:
    """Return the element for an opening token, or None if only its contents are kept."""
    if token.tag == "a":
        address = str(token.attrs["href"])
        return ["a", {"href": address}] if address.lower().startswith(_LINK_SCHEMES) else None
    start = {"start": token.attrs["start"]} if "start" in token.attrs else {}
    return None if token.hidden else [_HEADINGS.get(token.tag, token.tag), start]


def _leaf(token: Token) -> Element:
    match token.type:
        case "fence" | "code_block":
            return ["pre", {}, token.content.rstrip("\n")]
        case "code_inline":
            return ["code", {}, token.content]
        case "softbreak" | "hardbreak" | "hr":
            return [token.tag, {}]
        case "image":
            return f"[{token.content}]" if token.content else ""
        case _:
            return token.content
