"""Reads an answer as claims: each figure, with the labels that its sentence or its table cell gives it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from deskhand.reports.grounding.figures import Figure, find_figures, in_unit_of
from deskhand.reports.grounding.mentions import TIME_UNITS, Mention, find_dates, find_names
from deskhand.reports.grounding.subjects import CLAUSE_END, FIGURE, NAME, Subject, is_reference, subjects

Span = tuple[int, int]
Named = dict[str, frozenset[str]]
"""The labels that are named, for each dimension."""

_Part = TypeVar("_Part", Figure, Mention)
_EMPHASIS = str.maketrans("*`", "  ")
_SENTENCE_END = re.compile(r"\n|[。！？;；]|(?<!\bvs)[.!?](?=\s+[A-Z\ue000\ue001])(?![^\n]*\|)")
_TABLE_RULE = re.compile(r"[ :|-]*-\|[ :|-]*$|[ :-]*\|[ :|-]*-[ :|-]*$", re.MULTILINE)
_RANK_HEADING = re.compile(r"\s*(?:#|no\.?|rank|place|position|排名|名次|序号)?\s*", re.IGNORECASE)
_MAX_SENTENCE = 1000  # A longer one is read in parts, since each of its figures is set against every other.


class Claim(NamedTuple):
    figure: Figure
    subjects: dict[str, Subject]
    subjects_of_change: dict[str, Subject]
    """The same if the figure is a change: "up 5% from March" is said of April."""
    context: Named
    """For each dimension, the labels in the last sentence that named any."""
    earlier: Named
    later: Named
    """The labels before it and after it in its own sentence."""
    sentence: str
    before: str
    """Its clause up to the figure."""
    after: str
    heading: str = ""
    """That of its column, in a table."""


def read_claims(answer: str, labels: Mapping[str, Collection[str]]) -> Iterator[Claim]:
    text = answer.translate(_EMPHASIS)
    names = list(find_names(text, labels))
    text = _hidden(text, names, NAME)
    figures = list(find_figures(text))
    text = _hidden(text, figures, FIGURE)
    dates = list(find_dates(text, labels))
    text = _hidden(text, dates, NAME)
    mentions = sorted([*names, *dates], key=lambda mention: mention.start)
    context: Named = {}
    headings: list[Span] = []
    for start, end in _sentences(text):
        named = _within(mentions, start, end)
        claims = _claims(text, (start, end), _within(figures, start, end), named, context)
        cells = _cells(text, start, end)
        if not (cells and headings):
            headings = cells if cells and _TABLE_RULE.match(text, end) else []
            yield from claims
        else:
            for claim in claims:
                column = sum(cell_end <= claim.figure.start for _, cell_end in cells)
                heading = headings[min(column, len(headings) - 1)]
                title = text[slice(*heading)]
                if column or not (_RANK_HEADING.fullmatch(title) and claim.figure.text.isdecimal()):
                    yield _in_table(claim, title, _by_dimension(_within(mentions, *heading)))
        context = context | _by_dimension(named)


def _claims(
    text: str, sentence: Span, figures: list[Figure], named: list[Mention], context: Named
) -> Iterator[Claim]:
    start, end = sentence
    of_levels = _subjects(text, start, figures, named)
    of_changes = _subjects(text, start, figures, [each for each in named if not _is_baseline(text, each)])
    exact = [mention for mention in named if not mention.is_vague]
    for figure, of_level, of_change in zip(figures, of_levels, of_changes, strict=True):
        yield Claim(
            figure,
            of_level,
            of_change,
            context,
            earlier=_by_dimension(_within(exact, start, figure.start)),
            later=_by_dimension(_within(named, figure.end, end)),
            sentence=text[start:end],
            before=CLAUSE_END.split(text[start : figure.start])[-1],
            after=CLAUSE_END.split(text[figure.end : end])[0],
        )


def _in_table(claim: Claim, heading: str, above: Named) -> Claim:
    """A cell is of its line's labels, on whichever side they stand, and of its heading's."""
    line = claim.later | claim.earlier | {name: subject.labels for name, subject in claim.subjects.items()}
    return claim._replace(
        figure=in_unit_of(heading, claim.figure),
        heading=heading,
        subjects=_direct(line | above),
        subjects_of_change=_direct(above | line) | claim.subjects_of_change,
    )


def _subjects(text: str, start: int, figures: list[Figure], named: list[Mention]) -> list[dict[str, Subject]]:
    found: list[dict[str, Subject]] = [{} for _ in figures]
    for dimension in {mention.dimension for mention in named}:
        mentions = [mention for mention in named if mention.dimension == dimension]
        for each, subject in zip(found, subjects(text, start, figures, mentions), strict=True):
            if subject:
                each[dimension] = subject
    return found


def _direct(labels: Named) -> dict[str, Subject]:
    return {dimension: Subject(meant, is_direct=True) for dimension, meant in labels.items()}


def _is_baseline(text: str, mention: Mention) -> bool:
    return mention.dimension in TIME_UNITS and (mention.is_vague or is_reference(text, mention))


def _by_dimension(mentions: list[Mention]) -> Named:
    labels: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
    for mention in mentions:
        labels[mention.dimension] |= mention.labels
    return dict(labels)


def _sentences(text: str) -> Iterator[Span]:
    for start, end in pairwise([0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]):
        yield from pairwise([*range(start, end, _MAX_SENTENCE), end])


def _cells(text: str, start: int, end: int) -> list[Span]:
    """Return the cells of a line of a Markdown table, or none."""
    line = text[start:end].rstrip()
    cells = re.finditer(r"[^|]+", line) if "|" in line else ()
    return [(start + cell.start(), start + cell.end()) for cell in cells]


def _within(parts: list[_Part], start: int, end: int) -> list[_Part]:
    first, last = (bisect_left(parts, at, key=lambda part: part.start) for at in (start, end))
    return parts[first:last]


def _hidden(text: str, parts: Sequence[Figure | Mention], mark: str) -> str:
    characters = list(text)
    for part in parts:
        characters[part.start : part.end] = mark * (part.end - part.start)
    return "".join(characters)
