"""Which tickets a search matches, in SQL that means the same on SQLite and on PostgreSQL in any locale."""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, case, or_, select

from deskhand.records import tables as t
from deskhand.records.access import is_staff
from deskhand.records.column_types import fold_id, storable

NUMBER = re.compile(r"(?P<prefix>tkt[- ]?)?(?P<number>[0-9]{1,9})")
INTERNAL_ACTIONS = ("noted", "assigned")


def words_of(query: str) -> list[str]:
    """`#1292` also finds a comment that says `1292`."""
    return [word.lstrip("#＃") or word for word in storable(query).split()]


def is_called(query: str) -> ColumnElement[bool]:
    """Match the tickets whose number, or whose id in an old helpdesk, is the whole query."""
    typed = storable(query).strip()
    bare = unicodedata.normalize("NFKC", typed).lstrip("#").strip()
    spellings = {typed, bare, bare.upper(), bare.lower(), bare.title()}
    is_old_id = t.tickets.c.external_id.in_(sorted(spellings | {f"#{each}" for each in spellings}))
    match = NUMBER.fullmatch(fold_id(typed))
    return is_old_id | (t.tickets.c.id == int(match["number"])) if match else is_old_id


def mentions(word: str, internal: bool) -> ColumnElement[bool]:
    """Match only by what the caller may read."""
    ticket, history = t.tickets.c, t.ticket_history.c
    subject = ticket.subject if is_staff() else case((ticket.kind == "hand_off", ""), else_=ticket.subject)
    fields = [subject, ticket.order_id, ticket.external_id, *([ticket.customer_id] if internal else [])]
    texts = [history.comment, *([history.note] if internal else [])]
    said = select(history.id).where(
        history.ticket_id == ticket.id, or_(*(contains(each, word) for each in texts)), *readable(internal)
    )
    # Not EXISTS, which PostgreSQL may answer by reading every ticket's history.
    return or_(*(contains(each, word) for each in fields), said.limit(1).scalar_subquery().is_not(None))


def readable(internal: bool) -> list[ColumnElement[bool]]:
    """Return the conditions on the history that the caller is shown."""
    if internal:
        return []
    return [t.ticket_history.c.action.not_in([*INTERNAL_ACTIONS, *([] if is_staff() else ["handed_off"])])]


def contains(text: ColumnElement[Any], word: str) -> ColumnElement[bool]:
    """Match in any letter case. LIKE is quicker, but can be trusted to fold only ASCII."""
    word = word.casefold()
    beyond_ascii = [each for each in word if not each.isascii()]
    # İ folds to an i and a combining dot.
    if "ss" not in word and not any(
        each in _letters_by_fold() or unicodedata.combining(each) for each in beyond_ascii
    ):
        return text.icontains(word, autoescape=True)
    return text.regexp_match(_in_any_case(word))


def _in_any_case(word: str) -> str:
    """Return a regular expression for what folds to this word. One letter may fold to several, as ß does to ss."""
    sources = _letters_by_fold()

    def either(piece: str) -> str:
        plain = re.escape(piece) if len(piece) == 1 else "".join(map(either, piece))
        return f"(?:{'|'.join([plain, *sources.get(piece, ())])})"

    several = sorted((each for each in sources if len(each) > 1), key=len, reverse=True)
    return "".join(map(either, re.findall("|".join([*several, "."]), word)))


@cache
def _letters_by_fold() -> dict[str, list[str]]:
    sources = defaultdict(list)
    # No letter beyond the first two planes has a case.
    for letter in map(chr, range(0x20000)):
        if letter.casefold() != letter:
            sources[letter.casefold()].append(letter)
    return dict(sources)
