"""Finds where an answer names the labels of rows: "Canada", "March 2024", 第三季度."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from deskhand.periods.grammar import DAY_OF_MONTH
from deskhand.periods.words import MONTHS, ORDINALS, either, number

TIME_UNITS = ("day", "month", "quarter", "year")
"""A week is named by its first day."""

_TIME_LABEL = re.compile(
    r"(?:FY)?(?P<year>\d{4})(?:-Q(?P<quarter>[1-4])|-(?P<month>\d\d)(?:-(?P<day>\d\d))?)?", re.ASCII
)
_YEAR = r"(?:fy ?)?(?<!\d)(?P<year>(?:19|20)\d\d)(?!\d)"
_MONTH = f"(?<![a-z])(?P<month>(?!(?-i:may))(?:{either(MONTHS)}))(?![a-z])"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th)?(?!\d)"
_QUARTER = r"(?<![a-z])q(?P<quarter>[1-4])(?!\d)"
_ENGLISH_PARTS = (
    rf"{_MONTH}\.? {_DAY}",
    rf"{_DAY} (?:of )?{_MONTH}",
    _MONTH,
    _QUARTER,
    f"(?P<quarter>{either(ORDINALS)})[ -]quarter",
    rf"(?<=in the )(?P<quarter>{either(ORDINALS)})(?=[,.;)])",
)
_HAN_PARTS = (
    rf"(?P<month>{DAY_OF_MONTH}) ?月 ?(?P<day>{DAY_OF_MONTH}) ?[日号]",
    rf"(?P<month>{DAY_OF_MONTH}) ?月份?",
    "第? ?(?P<quarter>[1-4一二三四]) ?个?季度",
    _QUARTER,
)
_DATES = [
    re.compile(spelling, re.IGNORECASE | re.ASCII)
    for spelling in (
        rf"{_YEAR}[-/](?P<month>\d\d?)(?:[-/]{_DAY})?(?!\d)",
        *(rf"{_YEAR}(?: ?财?年度?的? ?|[ -]?){part}" for part in _HAN_PARTS),
        *(rf"{part}(?:\.?,?| of) {_YEAR}" for part in _ENGLISH_PARTS),
        *_ENGLISH_PARTS,
        *_HAN_PARTS,
        r"(?<!\d)(?P<month>[01]\d)[-/](?P<day>[0-3]\d)(?!\d)",
        f"{_YEAR}(?: ?财?年度?)?",
    )
]
_STEP = "(?:day|week|month|quarter|year|period)"
_SOME_STEP = re.compile(
    rf"\b(?:(?:the|a) )?(?:(?:last|this|previous|prior|preceding|next|following) {_STEP}"
    rf"|{_STEP} (?:before|after|earlier|later)|previously|(?:before|earlier)(?=\s*[.,;)]))\b"
    r"|[上下前本次]一?个?(?:月|周|季度?|年|期)|同期|[此之]前|[去今]年|[前后]一天|次日",
    re.IGNORECASE,
)
_ACCENTED = re.compile("[À-ɏ]")
# Labels that an answer seldom spells as they are stored.
_SAME = (
    ("USA", "US", "U.S.", "U.S.A.", "United States", "美国"),
    ("UK", "U.K.", "United Kingdom", "Britain", "英国"),
)


class Mention(NamedTuple):
    start: int
    end: int
    dimension: str
    labels: frozenset[str]
    """Those that it may mean: "March" fits that month of any year. None of them, for a month that has no row."""
    is_vague: bool = False
    """It is a step such as "the month before", and may mean any."""


def time_unit(label: str) -> str | None:
    match = _TIME_LABEL.fullmatch(label)
    return _date(match)[0] if match else None


def find_names(text: str, labels: Mapping[str, Collection[str]]) -> Iterator[Mention]:
    """Find the labels that are no dates, the longest first: "Rock And Roll" is not also "Rock"."""
    text = _without_accents(text)
    folded = text.lower()
    meanings: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for dimension in labels.keys() - TIME_UNITS:
        for label in labels[dimension]:
            others = next((names for names in _SAME if label in names), ())
            plain = _without_accents(label.strip())
            for spelling in (plain, plain.replace("_", " ").strip(), *others):
                if spelling and spelling.lower() in folded:
                    meanings[spelling][dimension].add(label)
    if not meanings:
        return
    spellings = sorted(meanings, key=len, reverse=True)
    for match in re.finditer("|".join(f"({_as_word(each)})" for each in spellings), text):
        for dimension, meant in meanings[spellings[(match.lastindex or 1) - 1]].items():
            yield Mention(*match.span(), dimension, frozenset(meant))


def _without_accents(text: str) -> str:
    """Turn São into Sao, one character for one."""
    return _ACCENTED.sub(lambda match: unicodedata.normalize("NFD", match[0])[0], text)


def _as_word(spelling: str) -> str:
    # The state ON and the country US are not the words "on" and "us".
    is_code = spelling.isupper() and len(spelling) <= 3
    body = re.escape(spelling) if is_code else f"(?i:{re.escape(spelling)})"
    left = r"(?<![A-Za-z\d])(?<!\d[.,])" if spelling[0].isdigit() else r"(?:(?<![A-Za-z])|(?![A-Za-z]))"
    right = r"(?![A-Za-z\d]|[.,]\d)" if spelling[-1].isdigit() else r"(?:(?<![A-Za-z])|(?![A-Za-z]))"
    return f"{left}{body}{'' if is_code else 's?'}{right}"


def find_dates(text: str, labels: Mapping[str, Collection[str]]) -> Iterator[Mention]:
    """Find every date, whether or not a row has it."""
    meanings: defaultdict[tuple[str, int | None, tuple[int, ...]], set[str]] = defaultdict(set)
    for label in (label for unit in TIME_UNITS for label in labels.get(unit, ())):
        if match := _TIME_LABEL.fullmatch(label):
            unit, year, part = _date(match)
            meanings[unit, year, part].add(label)
            meanings[unit, None, part].add(label)
    for pattern in _DATES:
        for match in pattern.finditer(text):
            key = _date(match)
            yield Mention(*match.span(), key[0], frozenset(meanings[key]))
        text = pattern.sub(lambda match: "\0" * len(match[0]), text)
    for match in _SOME_STEP.finditer(text):
        for unit in labels.keys() & _units_named(match[0].lower()):
            yield Mention(*match.span(), unit, frozenset(labels[unit]), is_vague=True)


def _units_named(words: str) -> set[str]:
    names = {"day": "day|week|[天日周]", "month": "month|月", "quarter": "quarter|季", "year": "year|年"}
    return {unit for unit, name in names.items() if re.search(name, words)} or set(names)


def _date(match: re.Match[str]) -> tuple[str, int | None, tuple[int, ...]]:
    """Return a date's unit, its year if it has one, and the numbers within the year."""
    parts = {name: number(word.lower()) for name, word in match.groupdict().items() if word}
    unit = next(unit for unit in TIME_UNITS if unit in parts)
    return (
        unit,
        parts.get("year"),
        tuple(parts[name] for name in ("quarter", "month", "day") if name in parts),
    )
