"""Finds periods in a sentence.

A span takes in every word that changes its meaning ("before", "end of", 同期), even where `resolve` will
then reject it: an error is better than an answer for other dates.
"""

import re

from deskhand.periods import hints
from deskhand.periods.grammar import RULES, TO
from deskhand.periods.words import compiled, fold

_SPELLINGS = [pattern for pattern, _ in RULES] + [compiled(phrase) for phrase in hints.PHRASES]
_START = re.compile(r"(?<![a-z\d#$¥€£@_/])(?<![a-z\d][-.])(?<!\d[,:])[a-z\d]|[\u3007\u3400-\u9fff]")
_CONTINUES_TOKEN = re.compile(r"(?<=[a-z\d])(?:[a-z\d_@%]|[-./:]\d|,\d{3}(?!\d))")
_LINK = compiled(rf" (?:{TO}|of|in|on|during|'s|[的里中/])? (?:the\s)?")
_AND = compiled(r" and (?:the\s)?")
_BETWEEN = compiled(r"\bbetween (?:the\s)?$")
_FROM = compiled(r"\bfrom (?:the\s)?$")
_HAN_FROM = compiled("(?:从|(?<![来各])自) $")
_UP_TO = compiled(r"(?:\b(?:to|by)\s(?:the\s)?|(?<![收查看得找遇做拿卖达提换])到 )$")
_NO_LIMIT = compiled(r"compar|relative|change|switch|growth")
_NEXT_WORD = compiled(r"'s|\s(?!by\b)[a-z]")
_NUMBERED = compiled(
    r"(?:\b(?:order|ticket|invoice|id|number|no|top|first|than|above|below|under|least)\.?|单号?|编号|[#¥$前])"
    r" (?:is|是|为)? :? $"
)
_COUNTED = compiled(r" (?:(?:dollars?|usd|euros?|yuan|rmb|units|items|rows)\b|[元块个件条号单])")
_BEFORE_MONTH = compiled(
    r"(?:^|\b(?:in|for|of|during|since|from|before|after|until|and|vs)\s|[^\x00-\x7f]) $"
)
_AFTER_VERB = compiled(r" (?:i|we|you|he|she|it|they|the|an?|my|our|this|be|have|not|need|also|get|want)\b")
_LOOKBEHIND = 40
_STEP = "(?:day|week|month|quarter|year)"
BASELINE = re.compile(
    rf"(?<![a-z])(?:(?P<step>{_STEP})[ -](?:on|over)[ -](?P=step)|yoy|(?:the|a) {_STEP} (?:before|earlier)"
    r"(?: that| it)?(?! ?[a-z\d])|(?:the )?(?:previous|prior|preceding) period|the (?:period|one) before(?! ?[a-z\d]))"
    r"(?![a-z])|(?<![合共相不])同比|环比|環比",
    re.IGNORECASE,
)
"""Phrases for a period that is relative to the one it is compared with."""


def find(text: str) -> list[tuple[int, int]]:
    """Return the longest spans of `text` that name periods, in order."""
    folded = hints.NOT_TIME.sub(lambda match: "\0" * len(match[0]), fold(text))
    spans: list[tuple[int, int]] = []
    at = 0
    while opening := _START.search(folded, at):
        start = opening.start()
        end = _chain_end(folded, start)
        if end == start or _is_false_match(text, folded, start, end):
            at = start + 1
            continue
        start, at = _widen(folded, start, end)
        if not spans:
            start = _limit_start(folded, start, at)
        # "Last week before Friday" is one phrase, though "before" was found with its second half.
        if spans and (start < spans[-1][1] or _LINK.fullmatch(folded, spans[-1][1], start)):
            start = min(start, spans.pop()[0])
        spans.append((start, at))
    return spans


def _match_ends(text: str, at: int) -> list[int]:
    """Return the end of each pattern that matches here, the furthest first."""
    ends = {match.end() for pattern in _SPELLINGS if (match := pattern.match(text, at))}
    return sorted(ends, reverse=True)


def _chain_end(text: str, start: int) -> int:
    """Return the end of a run of linked periods, or `start` if there is none."""
    links = [_LINK, _AND] if _preceded(_BETWEEN, text, start) else [_LINK]
    best, seen, open_ends = start, set(), _match_ends(text, start)
    while open_ends:
        end = open_ends.pop()
        if end in seen or end - start > 3 * _LOOKBEHIND:
            continue
        seen.add(end)
        if not _CONTINUES_TOKEN.match(text, end):
            best = max(best, end)
        for link in links:
            gap = link.match(text, end)
            # Two numbers that touch are one longer number.
            if gap and (gap.end() > end or not text[end - 1 : end + 1].isascii()):
                open_ends += _match_ends(text, gap.end())
    return best


def _widen(text: str, start: int, end: int) -> tuple[int, int]:
    while match := hints.AFTER.match(text, end):
        end = match.end()
    openers = [hints.BEFORE, hints.BEFORE, _BETWEEN, _HAN_FROM]
    # "From" belongs to a range; in "orders from March" it only means "in".
    if re.search(r"\s(?:to|through|until|on(?:wards?)?|forward)\b", text[start:end]):
        openers.append(_FROM)
    for opener in openers:
        if match := _preceded(opener, text, start):
            start = match.start()
    return start, end


def _limit_start(text: str, start: int, end: int) -> int:
    """Take in the first word of "sales to March", but not of "compared to March" or "by 2025 revenue"."""
    word = _preceded(_UP_TO, text, start)
    if not word or _preceded(_NO_LIMIT, text, start):
        return start
    return start if word[0].startswith("by") and _NEXT_WORD.match(text, end) else word.start()


def _preceded(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str] | None:
    return pattern.search(text, max(0, at - _LOOKBEHIND), at)


def _is_false_match(original: str, text: str, start: int, end: int) -> bool:
    """Whether it is an id or an amount that looks like a year, or the verb "may"."""
    if text[start:end].isdecimal():
        return bool(_preceded(_NUMBERED, text, start) or _COUNTED.match(text, end))
    if text[start:end] == "may":
        reads_as_month = original[start:end] == "May" or _preceded(_BEFORE_MONTH, text, start)
        return not reads_as_month or bool(_AFTER_VERB.match(text, end))
    return False
