"""An article's `title`, `url` and `roles`. Where `roles` may have been meant and is unclear, the file is refused."""

import re
import tomllib
from dataclasses import dataclass
from typing import Any

import yaml

from deskhand.knowledge.formats import Unreadable

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # A base loader reads "No" and "42" as text.
_MAX_LENGTH = 5000
_BLOCK = re.compile(r"\s*(-{3,}|\+{3})[ \t]*\n(.*?)^(?:\1|\.{3})[ \t]*$", re.DOTALL | re.MULTILINE)
_MENTIONS_ROLES = re.compile(r"""^[ \t"']*roles?["']?[ \t]*[:：=]""", re.IGNORECASE | re.MULTILINE)
_LINES_OF_HEAD = 10
_HOW = "write it as `roles: [staff]`, between two `---` lines at the very top."


@dataclass(frozen=True)
class FrontMatter:
    title: str | None = None
    url: str | None = None
    roles: frozenset[str] = frozenset()


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """Return the front matter, and the rest of the text."""
    block = _BLOCK.match(text)
    fields = _fields(block[1], block[2]) if block else None
    if block is None or fields is None:
        if _MENTIONS_ROLES.search(block[2] if block else _head(text)):
            raise Unreadable(f"Its `roles` is not in front matter; {_HOW}")
        return FrontMatter(), text
    title, url = (value if isinstance(value := fields.get(key), str) else None for key in ("title", "url"))
    roles = _roles(fields["roles"]) if "roles" in fields else frozenset[str]()
    if len(_MENTIONS_ROLES.findall(block[2])) > len(fields.keys() & {"roles"}):
        raise Unreadable(f"Its `roles` is misspelt, nested or given twice; {_HOW}")
    body = text[block.end() :]
    if not roles and _BLOCK.match(body) and _MENTIONS_ROLES.search(_head(body)):
        raise Unreadable(f"It has two blocks of front matter; join them, and {_HOW}")
    return FrontMatter(title, url, roles), body


def _head(text: str) -> str:
    return "\n".join(text.lstrip().split("\n", _LINES_OF_HEAD)[:_LINES_OF_HEAD])


def _fields(fence: str, written: str) -> dict[str, Any] | None:
    """Return None for a paragraph between two rules."""
    if len(written) > _MAX_LENGTH:
        raise Unreadable(f"Its front matter is over {_MAX_LENGTH:,} characters; shorten it.")
    try:
        fields = tomllib.loads(written) if fence == "+++" else yaml.load(written, _LOADER) or {}
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError) as error:
        problem = getattr(error, "problem", error)
        raise Unreadable(
            f"Its front matter is broken ({problem}); put text that holds `:` in quotes."
        ) from None
    return {key.strip().lower(): value for key, value in fields.items()} if isinstance(fields, dict) else None


def _roles(value: Any) -> frozenset[str]:
    items: list[Any] = value if isinstance(value, list) else [value]
    if all(isinstance(item, str) for item in items) and (
        names := re.findall(r"[^\s,，、;]+", " ".join(items).casefold())
    ):
        return frozenset(names)
    raise Unreadable(f"Its `roles` is not a list of names; {_HOW}")
