"""Periods that are listed together and name their year once."""

import re
from datetime import date

from deskhand.periods.grammar import Unclear, single
from deskhand.periods.words import fold

_LEADING_YEAR = re.compile(
    r"(?:\d{4}|[〇零一二三四五六七八九]{4}|[今去明本上]|大?前) ?财?年度?|(?i:fy) ?\d{2,4} |\d{4} "
)
_TRAILING_YEAR = re.compile(r",? (?:of )?(?:\d{4}|fy ?\d{2,4}|(?:this|last) year)$", re.IGNORECASE)
_YEAR = re.compile(r"\d{4}|.*(?:年度?|\byears?(?: ago| before last)?)", re.IGNORECASE)


def within_year(phrases: list[str]) -> list[str]:
    """Join the year to the rest in "2025 revenue for March". Return other phrases as they are."""
    dated = [phrase for phrase in phrases if not _lacks_year(phrase)]
    if len(dated) != 1 or len(phrases) == 1 or not _YEAR.fullmatch(year := dated[0]):
        return phrases
    return [f"{each} {year}" if each.isascii() else year + each for each in phrases if each != year]


def share_year(phrases: list[str]) -> list[str]:
    """Give each phrase its year, in "March and June 2025" or 去年3月和6月. "March and March 2025" stays as it is."""
    shared = list(phrases)
    for at in range(1, len(shared)):
        if (year := _LEADING_YEAR.match(shared[at - 1])) and _lacks_year(shared[at]):
            shared[at] = _unless_repeated(year[0] + shared[at], shared[at], shared)
    for at in reversed(range(len(shared) - 1)):
        if (year := _TRAILING_YEAR.search(shared[at + 1])) and _lacks_year(shared[at]):
            shared[at] = _unless_repeated(shared[at] + year[0], shared[at], shared)
    return shared


def _unless_repeated(dated: str, undated: str, phrases: list[str]) -> str:
    return undated if fold(dated) in map(fold, phrases) else dated


def _lacks_year(phrase: str) -> bool:
    try:
        return callable(single(fold(phrase), date(2000, 1, 1)))
    except (Unclear, ValueError, OverflowError):
        return False
