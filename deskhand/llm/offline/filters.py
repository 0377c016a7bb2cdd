"""Fills an object, such as a filter, from `region=North`, "region North" or 地区是North."""

import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

from deskhand.llm.offline.filler import CHAT, PHRASES
from deskhand.llm.offline.reading import JOINED, NUMBER, Reading, Span, number
from deskhand.llm.offline.slots import Slot
from deskhand.llm.small_talk import SMALL_TALK
from deskhand.llm.terms import content, is_content, stem, words

_HAN = r"\u3400-\u9fff"
_QUOTED = r'["“「][^"“”「」\n]{1,200}["”」]'
_WORD = rf"[^\W{_HAN}]+(?:[-./&@'][^\W{_HAN}]+){{0,8}}"
_PIECE = re.compile(rf"{_QUOTED}|[<>]=?|!=|[{_HAN}]|{_WORD}")
_VALUE = rf"(?P<value>{_QUOTED}|-?{_WORD}|(?:(?![的和与或及])[{_HAN}]){{1,40}})"
_NEGATION = re.compile(
    r"\b(?:not|no|non|without|other|except|exclud\w+)\b|n't|[不非未没除<>]|!=", re.IGNORECASE
)
_GROUPS = re.compile(r"(?:\b(?:by|per|each|every|which|what) |[按各每哪]个?)$", re.IGNORECASE)
_COUNTS_ROWS = re.compile(r"(?:\b(?:top|best)|前) ?$", re.IGNORECASE)
_NUMERALS = {
    word: str(n)
    for spelt in (words("one two three four five six seven eight nine ten"), "一二三四五六七八九十")
    for n, word in enumerate(spelt, 1)
}
_COUNT = rf"(\d{{1,4}}|(?:{'|'.join(_NUMERALS)})(?![a-z一二三四五六七八九十百]))"
_HOW_MANY = re.compile(
    rf"(?:\b(?:top|best|bottom|worst) |前|(?<=最[好高多差低少]的)){_COUNT}"
    r"(?![.,]?\d| ?(?:%|percent)|个?[天周月季年])[名个]?"
    rf"|\b{_COUNT} (?=best|worst|highest|lowest|largest|biggest|smallest|most|least)",
    re.IGNORECASE,
)
_FILTER_PREPOSITION = re.compile(r"\b(?:in|for|from|at|of|with|where|only) (?:the )?$", re.IGNORECASE)
_ASCENDING = re.compile(
    r"\b(?:bottom|worst|lowest|(?<!at )least|smallest|fewest)\b|最[差低少]", re.IGNORECASE
)
_SHOWN = {
    "share": re.compile(r"\bshares?\b(?: of(?: the)? total\b| of\b|(?= by\b)|$)|占比", re.IGNORECASE),
    "change": re.compile(r"\b(?:with|and) (?:the |its )?changes?\b|[及和]其?变化", re.IGNORECASE),
}
# A total does not answer a question about a mean, or about each month. Times and rates are means already.
_NO_TOTAL = re.compile(
    r"(?:\b(?:average|avg|mean|median)\b|平均)(?!.{0,30}(?:time|hours|rate|时间|时长|率))"
    r"|(?<=\bby )(?:day|week|month|quarter|year)\b|(?<=[按每各])[天日周月季年]",
    re.IGNORECASE,
)
# What is left of a phrase about time that was not recognised, however common its words are.
_TIME_WORDS = re.compile(
    r"\b(?:last|past|previous|prior|next|recent|ago|before|after|since|until|till|during|earlier|later"
    r"|days?|weeks?|months?|quarters?|years?)\b|[年月周季]|[之以][前后]",
    re.IGNORECASE | re.ASCII,
)


def find_ranking(slot: Slot, reading: Reading) -> dict[str, Any]:
    """Find `top` and `sort`, for a filter that has those options."""
    if not {"top", "sort"} <= {*slot.schema.get("x-options", ())}:
        return {}
    ascending, count = (next(reading.free(pattern), None) for pattern in (_ASCENDING, _HOW_MANY))
    for match in filter(None, (ascending, count)):
        reading.take(match.span())
    top = (count[1] or count[2]).lower() if count else ""
    return ({"sort": "asc"} if ascending else {}) | ({"top": _NUMERALS.get(top, top)} if top else {})


def find_shown(slot: Slot, reading: Reading, choices: Iterable[str]) -> dict[str, Any]:
    """Find `show`, for a filter that has that option. In a choice such as "market share", the word is no option."""
    if "show" not in slot.schema.get("x-options", ()):
        return {}
    text = reading.text.lower()
    found = {name: match for name, pattern in _SHOWN.items() for match in reading.free(pattern)}
    if found:
        named = [choice for choice in map(str.lower, choices) if choice in text]
        found = {name: match for name, match in found.items() if not any(map(match.re.search, named))}
    for match in found.values():
        reading.take(match.span())
    return {"show": list(found)} if found else {}


def find_pairs(
    slot: Slot, names: Mapping[str, str], reading: Reading, known: Set[str], reserved: Set[str]
) -> dict[str, Any]:
    """Find the object's entries. `names` spells its likely keys; with `=`, any but the `reserved` will do."""
    spelt = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    key = rf"(?<![a-z_])(?P<key>{spelt})"
    pairs: dict[str, list[str]] = {}

    def add(name: str, name_span: Span, first: Span, runs: list[Span]) -> None:
        spans = [first]
        for run in (run for run in runs if run[0] >= first[1] and reading.is_free(run)):
            gap = reading.text[spans[-1][1] : run[0]]
            if _NEGATION.search(reading.text[slice(*run)]) or not (gap == " " or JOINED.fullmatch(gap)):
                break
            if gap == " ":
                spans[-1] = (spans[-1][0], run[1])
            else:
                spans.append(run)
        pairs.setdefault(name, []).extend(reading.take(span).strip('"“”「」') for span in spans)
        # With several values the name stays, to be read as a breakdown: each then gets its own figure.
        if len(spans) == 1 and not _GROUPS.search(reading.before(name_span)):
            reading.take(name_span)

    stated = [*reading.free(re.compile(rf"(?<![a-z\d_.])(?P<key>[a-z][a-z\d_]{{0,40}}) ?= ?{_VALUE}", re.I))]
    stated = [*reading.free(re.compile(rf"{key} ?(?:=|[是为]|等于) ?{_VALUE}", re.I)), *stated]
    # A value may go on, as `product=Office Chair` does, but not into the next entry.
    others = reading.copy()
    for match in stated:
        others.take(match.span())
    runs = leftovers(others, known)
    for match in stated:
        span, name = match.span(), names.get(match["key"].lower(), match["key"])
        asks = "=" not in match[0] and (_GROUPS.search(reading.before(span)) or not content(match["value"]))
        if reading.is_free(match.span("value")) and not (
            asks or name in reserved or reading.follows_negation(span)
        ):
            add(name, match.span("key"), match.span("value"), runs)

    before, after = re.compile(rf"{key}(?: is | ?: ?| ?)$", re.I), re.compile(rf" ?{key}(?![a-z])", re.I)
    for run in runs:
        leads, trails = before.search(reading.before(run)), after.match(reading.after(run))
        if not (named := leads or trails) or _NEGATION.search(reading.text[slice(*run)]):
            continue
        start = (run[0] - len(reading.before(run)) if leads else run[1]) + named.start("key")
        span = (start, start + len(named["key"]))
        unclear = _GROUPS.search(reading.before(span)) or reading.follows_negation(min(span, run))
        unclear = unclear or bool(_COUNTS_ROWS.search(reading.before(run)))
        # What merely follows a name is seldom its value: "region figures", 地区占比.
        if leads and not reading.text[span[1] : run[0]].strip() and reading.text[run[0]].isalpha():
            unclear = unclear or not (
                reading.text[run[0]].isupper() or _FILTER_PREPOSITION.search(reading.before(span))
            )
        if reading.is_free(run) and reading.is_free(span) and not unclear:
            add(names.get(named["key"].lower(), named["key"]), span, run, runs)
    return {name: _typed(slot, name, values) for name, values in pairs.items()}


def leftovers(reading: Reading, known: Set[str]) -> list[Span]:
    """Return the runs of words that are neither taken nor `known`. Each may be a condition."""
    runs: list[Span] = []
    ignorable = {
        at for each in (SMALL_TALK, PHRASES) for match in reading.free(each) for at in range(*match.span())
    }
    significant = {
        at for each in (_NO_TOTAL, _TIME_WORDS) for match in reading.free(each) for at in range(*match.span())
    }
    for piece in reading.free(_PIECE):
        start, end = piece.span()
        word = piece[0].lower().replace("'", "")
        is_code = piece[0].isupper() and piece[0] != "I" and not reading.text.isupper()
        may_name = word in CHAT or (piece[0].istitle() and is_content(word))
        is_name = may_name and _FILTER_PREPOSITION.search(reading.before(piece.span()))
        if not is_name and (word in CHAT or {start, end - 1} <= ignorable):
            continue
        is_meaningful = is_name or (
            (is_content(word) or word.isdigit() or is_code) and stem(word) not in known
        )
        if not (is_meaningful or start in significant or _NEGATION.search(piece[0])) or (
            word.isdigit()
            and _COUNTS_ROWS.search(reading.before(piece.span()))
            and reading.text[end : end + 1] != "%"
        ):
            continue
        if runs and reading.text[runs[-1][1] : start] in ("", " "):
            runs[-1] = (runs[-1][0], end)
        else:
            runs.append((start, end))
    return runs


def is_negated(text: str) -> bool:
    return _NEGATION.search(text) is not None


def _typed(slot: Slot, name: str, values: list[str]) -> Any:
    schema = slot.schema.get("properties", {}).get(name, slot.schema.get("additionalProperties"))
    numeric = isinstance(schema, Mapping) and schema.get("type") in ("integer", "number")
    typed = [number(value) if numeric and NUMBER.fullmatch(value) else value for value in values]
    return typed[0] if len(typed) == 1 else typed
