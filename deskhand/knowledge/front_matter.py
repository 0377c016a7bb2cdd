"""An article's `title`, `url` and `roles`. Where `roles` may have been meant and is unclear, the file is refused."""

import re
import tomllib
from dataclasses import dataclass
from itertools import islice
from typing import Any

import yaml

from deskhand.knowledge.errors import Unreadable

BLOCK = re.compile(
    r"(?:[\s\ufeff]|<!--.*?-->|<!doctype[^>]*>)*+"  # What may stand before it.
    r"(?P<fence>-{3,}|\+{3})[ \t]*\n(?P<fields>.*?)^(?:(?P=fence)|\.{3})[ \t]*$",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.DOTALL)

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # A base loader reads "No" and "42" as text.
_MAX_LENGTH = 5000
_LINES_OF_HEAD = 10
_HOW = "write it as `roles: [staff]`, between two `---` lines at the very top."

# `roles`, or what was meant for it, as in `role`, `allowed_roles` or `params.roles`.
_NAME = r"(?:(?:[a-z]{1,20}[-_.])?roles?|角色)"
_AS_KEY = rf"""{_NAME}(?:["'*_]{{0,3}}[ \t]{{0,9}}[:：=]|[ \t]?\[[\w"', ]{{1,99}}\](?!\())"""
_STARTS_LINE = rf"^[^\w\n]{{0,20}}_{{0,2}}(?:export const )?{_AS_KEY}"
_IN_BRACES = rf"""\{{(?:[^{{}}\n]{{0,500}},)?[ "']{{0,9}}{_AS_KEY}"""
_SETS_ROLES = re.compile(f"{_STARTS_LINE}|{_IN_BRACES}", re.IGNORECASE | re.MULTILINE)
_CODE = re.compile(r"^ {0,3}(```|~~~).*?^ {0,3}\1", re.DOTALL | re.MULTILINE)
_UNDER_A_FENCE = re.compile(r"^(?:-{3,}|\+{3})[ \t]*\n((?:[ \t]*\S.*\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class FrontMatter:
    title: str | None = None
    url: str | None = None
    roles: frozenset[str] = frozenset()


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """Return the front matter, and the rest of the text."""
    block = BLOCK.match(text)
    fields = _fields(block["fence"], block["fields"]) if block else None
    if block is None or fields is None:
        refuse_stray_roles(text)
        return FrontMatter(), text
    title, url = (value if isinstance(value := fields.get(key), str) else None for key in ("title", "url"))
    roles = _roles(fields["roles"]) if "roles" in fields else frozenset[str]()
    if len(_SETS_ROLES.findall(block["fields"])) > bool(roles):
        raise Unreadable(f"Its `roles` is misspelt, nested or given twice; {_HOW}")
    body = text[block.end() :]
    if not roles:
        refuse_stray_roles(text[: block.start("fence")] + body)
    return FrontMatter(title, url, roles), body


def refuse_stray_roles(text: str) -> None:
    """Look where an author may have put it: in the first lines, in a comment, or under a `---` further down."""
    text = _CODE.sub("", text)
    first_lines = islice(filter(str.strip, COMMENT.sub("", text).splitlines()), _LINES_OF_HEAD)
    places = [*first_lines, *COMMENT.findall(text), *_UNDER_A_FENCE.findall(f"{text}\n")]
    if any(map(_SETS_ROLES.search, places)):
        raise stray_roles()


def stray_roles() -> Unreadable:
    return Unreadable(
        f"It seems to set `roles` outside its front matter; {_HOW} If it is public, reword that line."
    )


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
