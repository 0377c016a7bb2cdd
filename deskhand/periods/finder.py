"""Finds periods in a sentence.

A span takes in every word that changes its meaning ("before", "end of", 同期), even where `resolve` will
then reject it: an error is better than an answer for other dates.
"""

import re

from deskhand.periods.grammar import DAY_OF_MONTH, HAN_NUMBER, RULES, TO
from deskhand.periods.words import COUNTS, MONTHS, compiled, either, fold

_UNITS = "(?:hour|day|week|weekend|fortnight|month|quarter|year)s?"
_MANY = rf"(?:\d{{1,9}}|{either(COUNTS)}|few|several|couple(?: of)?)"
_MONTH = f"(?:{either(MONTHS)})"
_OTHERS = (
    # Shorthand ranges, whose ends are not periods on their own.
    rf"{_MONTH} \d\d? {TO} \d\d?(?:,?\s\d{{4}})?(?!\s?{_MONTH})",
    rf"\d\d? {TO} \d\d? {_MONTH}(?:,?\s\d{{4}})?",
    f"{DAY_OF_MONTH} {TO} {DAY_OF_MONTH} 月份?",
    f"{DAY_OF_MONTH} 月 {DAY_OF_MONTH} [日号]? {TO} {DAY_OF_MONTH} [日号]",
    # Clearly periods, but ambiguous.
    r"\d\d?[/.-]\d\d?[/.-]\d\d|\d\d?/\d\d?",
    r"\d{4}-\d\d-\d\d(?:t\d\d:\d\d[\d:.z+-]{0,16})?",
    rf"(?:this|last|past|previous|prior|next|recent|first) (?:{_MANY} )?(?:full |fiscal |business )?{_UNITS}",
    r"(?:fy|fiscal(?: year)?) \d{2,4}|week \d\d?|\d{4}-?w\d\d",
    "(?:(?:this|last|next) )?(?:mon|tues|wednes|thurs|fri|satur|sun)day",
    f"(?:this|last|next) (?:spring|summer|autumn|fall|winter|morning|night|{_MONTH})",
    rf"(?:最近|过去|近|前|这|未来|上)(?:\d{{1,4}}|{HAN_NUMBER}|[几半]) 个?(?:小时|天|周|星期|月|季度|年)",
    rf"(?:\d{{1,4}}|{HAN_NUMBER}|半) 个?(?:周|星期|月|年)前",
    r"\d\d年|\d{2,4}财年|(?:上个?|本|这个?)周末",
)
_SPELLINGS = [pattern for pattern, _ in RULES] + [compiled(other) for other in _OTHERS]
_START = re.compile(r"(?<![a-z\d#$¥€£@_/])(?<![a-z\d][-.])(?<!\d[,:])[a-z\d]|[\u3007\u3400-\u9fff]")
_CONTINUES_TOKEN = re.compile(r"(?<=[a-z\d])(?:[a-z\d_@%]|[-./:]\d|,\d{3}(?!\d))")
_LINK = compiled(rf" (?:{TO}|of|in|的)? (?:the\s)?")
_AND = compiled(r" and (?:the\s)?")
_BETWEEN = compiled(r"\bbetween (?:the\s)?$")
_FROM = compiled(r"(?:\bfrom (?:the\s)?|从 )$")
_BEFORE = compiled(
    r"(?:\b(?:since|after|before|until|till|through|up to|prior to|as of|so far|except|excluding|early|mid-?"
    r"|late|(?:start|beginning|middle|end|rest) of|(?:same|this) (?:time|period|day|week|month|quarter))"
    r" (?:the\s)?|(?:自从|截至|截止到?|除了) )$"
)
_AFTER = compiled(
    r" (?:(?:onwards?|to date|so far|(?:to|until|till) now)\b|'\d\d\b|(?:at )?\d\d?:\d\d|以来|至今|到现在"
    rf"|到目前(?:为止)?|开始|起|[之以][前后]|同期|[上中下]旬|[年月]?[初末底]|第{DAY_OF_MONTH}周|{DAY_OF_MONTH}[日号])"
)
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
    r"(?: that| it)?(?! ?[a-z\d]))(?![a-z])|(?<![合共相不])同比|环比|環比",
    re.IGNORECASE,
)
"""Phrases for a period that is relative to the one it is compared with."""


def find(text: str) -> list[tuple[int, int]]:
    """Return the longest spans of `text` that name periods, in order."""
    folded = fold(text)
    spans: list[tuple[int, int]] = []
    at = 0
    while opening := _START.search(folded, at):
        start = opening.start()
        end = _chain_end(folded, start)
        if end == start or _is_false_match(text, folded, start, end):
            at = start + 1
            continue
        spans.append(_widen(folded, start, end, min_start=spans[-1][1] if spans else 0))
        at = spans[-1][1]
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


def _widen(text: str, start: int, end: int, min_start: int) -> tuple[int, int]:
    while match := _AFTER.match(text, end):
        end = match.end()
    # "From" belongs to a range; in "orders from March" it only means "in".
    openers = [_BEFORE, _BETWEEN]
    if re.search(r"\s(?:to|through|until)\s|到|至", text[start:end]):
        openers.append(_FROM)
    for opener in (_BEFORE, *openers):
        if (match := _preceded(opener, text, start)) and match.start() >= min_start:
            start = match.start()
    return start, end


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
