"""Finds ids in a message, and tells one kind from another."""

import re
from collections.abc import Sequence

from deskhand.llm.offline.reading import DATE, JOINED, Reading, Span
from deskhand.llm.offline.slots import Slot

TOKEN = re.compile(
    r"(?<![\w#-])(?<!\d[.:/])#?(?=[\w-]{0,63}\d)[A-Za-z0-9][\w-]{0,63}(?<!-)(?!\w|[.:/]\d)", re.ASCII
)
_MEASURE = re.compile(
    r"\d+ ?(?:%|(?:st|nd|rd|th|am|pm|k?g|[cmk]?m|[gmt]b|x"
    r"|(?:minute|hour|day|week|month|year|time|item)s?)\b|[年月日天个件次])",
    re.IGNORECASE,
)
_PREFIXED = re.compile(r"([A-Za-z]{2,8})-\d+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE_CONTEXT = re.compile(r"\b(?:in|since|from|of|during|last|[a-z]+ \d\d?,?) $", re.IGNORECASE)


def find_ids(slot: Slot, reading: Reading, others: Sequence[Slot], *, guess: bool, asked: bool) -> list[str]:
    """Find the slot's ids, skipping those of `others`. `guess` allows one that nothing marks as this kind."""
    found = {span: f"{slot.prefix}{digits}" for span, digits in _by_prefix(slot, reading)}
    likely: dict[Span, str] = {}
    weak: dict[Span, str] = {}
    ends = {end for _, end in found}
    for match in reading.free(TOKEN):
        span, token = match.span(), match[0]
        if not _is_id(token, span, reading):
            continue
        if any(_has_prefix(other, token) for other in others) and not _has_prefix(slot, token):
            continue
        gaps = (reading.before(span)[-size:] for size in range(1, 8) if span[0] - size in ends)
        listed = any(map(JOINED.fullmatch, gaps))
        digits = sum(map(str.isdigit, token))
        if reading.follows_cue(span, slot.cues) or (listed and digits >= 3):
            found[span] = token
            ends.add(span[1])
        elif any(reading.follows_cue(span, other.cues) for other in others) or (
            reading.is_phone(span) or (not asked and slot.prefix and _PREFIXED.fullmatch(token))
        ):
            continue
        elif token.startswith("#") or (digits >= 3 and not token.isdigit()):
            likely[span] = token
        elif asked or digits >= 4 or (digits and "_" in token):
            weak[span] = token
    if guess:
        found |= {span: token for span, token in likely.items() if token[0] == "#"}
    if guess and slot.required:
        found = found or likely or weak
    for span in found:
        reading.take(span)
    return [token for _, token in sorted(found.items())]


def _by_prefix(slot: Slot, reading: Reading) -> list[tuple[Span, str]]:
    """Find the ids that start like the description's example, however they are cased or spaced."""
    if not slot.prefix:
        return []
    letters = slot.prefix.strip("#-_")
    gap = "[-_ ]?" if len(letters) > 1 else "[-_]?"
    pattern = re.compile(
        rf"(?<![\w-])#?{letters}{gap}(\d(?:[\w-]{{0,40}}\w)?)(?!\w)", re.ASCII | re.IGNORECASE
    )
    matches = list(reading.free(pattern))
    for match in matches:
        reading.take(match.span())
    return [(match.span(), match[1]) for match in matches]


def _has_prefix(slot: Slot, token: str) -> bool:
    letters = slot.prefix.strip("#-_")
    return bool(letters and re.match(rf"#?{letters}[-_]?\d", token, re.IGNORECASE))


def _is_id(token: str, span: Span, reading: Reading) -> bool:
    if DATE.match(token) or reading.is_money(span) or _MEASURE.match(token + reading.after(span)):
        return False
    return not (_YEAR.fullmatch(token) and _DATE_CONTEXT.search(reading.before(span)))
