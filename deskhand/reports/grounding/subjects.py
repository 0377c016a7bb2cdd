"""Decides which of a sentence's labels each of its figures is said of, for one dimension."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from deskhand.reports.grounding.figures import HEDGE, Figure
from deskhand.reports.grounding.mentions import TIME_UNITS, Mention

FIGURE, NAME = "\ue000", "\ue001"
"""The sentence comes with these in place of its figures and labels, whose commas and words must not count."""

CLAUSE_END = re.compile(
    r"[,;，；、→]|\b(?:and|but|while|whereas|then|to|vs|versus|against|than)\b|[而至到]", re.IGNORECASE
)
_LIST = re.compile(r"\s*(?:,?\s*(?:and|&|then)|[,，、和与及跟]|以及)\s*(?:the\s+)?", re.IGNORECASE)
_RANGE = re.compile(r"\s*(?:to|through|until|vs\.?|versus|or|[-–—~→/至到])\s*(?:the\s+)?", re.IGNORECASE)
_COMPARED_WITH = (
    r"\b(?:than|behind|ahead of|after|above|below|over|beat(?:s|ing)?|trail(?:s|ing|ed)?|led by|vs\.?|versus"
    r"|against|(?:compared|relative|next|second) (?:with|to))"
    r"|(?<![同环占])比|(?:较|相对|相比)[于之]?|[次高低多少后先]于|不及|超过|领先|落后"
)
_REFERENCE = re.compile(rf"(?:{_COMPARED_WITH})\s*(?:the\s+)?$", re.IGNORECASE)
_EARLIER_STEP = re.compile(
    rf"(?:\b(?:from|since|between)|[从由]|(?<={FIGURE}\s)on)\s*(?:the\s+)?(?:week of\s+)?$", re.I
)
_REFERENCE_AFTER = re.compile(r"\s*(?:相比|之后)")
_TO_LATER_STEP = re.compile(rf"\s*(?:to|[到至→])\s*(?:the\s+)?{NAME}")
_LEADS_TO = re.compile(
    rf"(?:\s*[(（]{FIGURE}+[^()（）]{{0,20}}[)）])?"
    r"(?:\s+(?:(?!and |but )[a-z]+\s+){0,4}(?:(?P<firmly>in|for|during)|from|by|on|of|at|to|is|was)\s+(?:the\s+)?"
    r"(?:week of\s+)?|[^\W\d]{0,3}?\s*(?:的是?|来自|属于|出现在|[(（])\s*)",
    re.IGNORECASE,
)
_OPENS_WITH_FIGURE = re.compile(r"\W*(?:(?:at|with)\b|以|凭)", re.IGNORECASE)
_VERSUS = re.compile(r"\b(?:versus|vs\.?|against)\s*$", re.IGNORECASE)
_WHICH = re.compile(r"\b(?:which|whose?|where|when)\b|后者", re.IGNORECASE)
_MAX_GAP = 60


class Subject(NamedTuple):
    labels: frozenset[str]
    is_direct: bool
    """They are named in the figure's own clause, and not carried over from another."""
    allows_total: bool = False
    """The labels may only bound or explain a total: "from March to May", "up 5%, thanks to Canada"."""


class _Group(NamedTuple):
    """Labels that are named together: "Canada and France", "March to May"."""

    start: int
    end: int
    members: list[frozenset[str]]
    is_list: bool
    is_vague: bool
    is_reference: bool
    """It is what something else is compared with, as in "ahead of Canada"."""

    def subject(self, place: int, count: int, *, is_direct: bool) -> Subject:
        """As many figures as labels pair off in order."""
        if self.is_list and count == len(self.members):
            return Subject(self.members[place], is_direct)
        return Subject(frozenset().union(*self.members), is_direct, len(self.members) > 1)


def is_reference(text: str, mention: Mention) -> bool:
    patterns = (_REFERENCE, _EARLIER_STEP) if mention.dimension in TIME_UNITS else (_REFERENCE,)
    before = any(pattern.search(text, max(0, mention.start - 30), mention.start) for pattern in patterns)
    # A week may be named by its first and last day.
    if mention.dimension in TIME_UNITS[1:] and _TO_LATER_STEP.match(text, mention.end):
        return True
    return before or bool(_REFERENCE_AFTER.match(text, mention.end))


def subjects(
    text: str, start: int, figures: Sequence[Figure], mentions: Sequence[Mention]
) -> Iterator[Subject | None]:
    """Yield the subject of each figure of the sentence that begins at `start`, or None if it has none."""
    for figure, subject in zip(figures, _nearest(text, start, figures, mentions), strict=True):
        alike = [each for each in figures if each.kind == figure.kind]
        if _OPENS_WITH_FIGURE.match(text, start):
            # "With 11 orders worth $42, Canada trails the USA" pairs nothing off.
            alike = [each for each in alike if each.is_money == figure.is_money]
        if len(alike) != len(mentions) or len(alike) == 1:
            yield subject
            continue
        # As many figures as labels pair off in order, however they are worded: "Canada tops France: $42 to $37".
        paired = mentions[alike.index(figure)].labels
        stand_apart = mentions[-1].start < alike[0].start or alike[-1].start < mentions[0].start
        if not subject or (stand_apart and not any(is_reference(text, each) for each in mentions)):
            yield Subject(paired, is_direct=False, allows_total=True)
        else:
            yield subject._replace(labels=subject.labels | paired)


def _nearest(
    text: str, start: int, figures: Sequence[Figure], mentions: Sequence[Mention]
) -> Iterator[Subject | None]:
    groups = list(_groups(text, mentions))
    used_up_to, topic = start, frozenset[str]()
    last: Subject | None = None
    for figure in figures:
        unused = [group for group in groups if used_up_to <= group.start < figure.start]
        earlier = next((group for group in reversed(groups) if group.start < figure.start), None)
        later = next((group for group in groups if group.start >= figure.end), None)
        run = _run(text, figure, figures, earlier, later)
        place = run.index(figure), len(run)
        own = [group for group in unused if not CLAUSE_END.search(text, group.end, figure.start)]
        link = later and _LEADS_TO.fullmatch(text, run[-1].end, later.start)
        topic = _labels([group for group in unused if not group.is_reference]) or topic
        used_up_to = max(used_up_to, figure.end)

        if own and not any(group.is_reference for group in own):
            # "Canada has $42".
            last = own[0].subject(*place, is_direct=True) if len(own) == 1 else Subject(_labels(own), True)
        elif later and later.is_vague and not CLAUSE_END.search(text, figure.end, later.start):
            # "$42 the month before".
            last, used_up_to = later.subject(*place, is_direct=False), later.end
        elif later and link:
            # "$42 in Canada".
            last = later.subject(*place, is_direct=True)
            if not link["firmly"]:
                last = last._replace(
                    labels=last.labels | _labels(unused) | (topic if later.is_reference else set())
                )
            used_up_to = later.end
        elif earlier and earlier.is_list and len(earlier.members) == len(run) > 1:
            # "Canada and France have $42 and $37".
            last = earlier.subject(*place, is_direct=False)
        elif unused:
            # "Canada is second, with $42".
            may_be_theirs = own or _WHICH.search(text, unused[-1].end, figure.start)
            last = Subject(_labels(unused) if may_be_theirs else topic or _labels(unused), False)
        elif last and _VERSUS.search(text, start, figure.start):
            # "Canada and France are close, but Canada leads: $42 versus $37".
            last = last._replace(labels=_labels(groups), is_direct=False)
        elif last:
            # "Canada has $42, or 9%".
            was_compared = earlier and earlier.is_reference
            last = last._replace(labels=last.labels | (topic if was_compared else set()), is_direct=False)
        elif later and not later.is_reference and _is_about_later(text, start, figures, later):
            # "At $42, Canada is second".
            opens = bool(_OPENS_WITH_FIGURE.match(text, start))
            last = later.subject(*place, is_direct=False)._replace(allows_total=not opens)
        yield last


def _labels(groups: Sequence[_Group]) -> frozenset[str]:
    return frozenset().union(*(member for group in groups for member in group.members))


def _is_about_later(text: str, start: int, figures: Sequence[Figure], later: _Group) -> bool:
    return figures[-1].start < later.start or bool(_OPENS_WITH_FIGURE.match(text, start))


def _run(
    text: str, figure: Figure, figures: Sequence[Figure], earlier: _Group | None, later: _Group | None
) -> list[Figure]:
    """Return the list of like figures that this one is in, as in "$42, $37 and $35"."""
    start, end = earlier.end if earlier else 0, later.start if later else len(text)
    alike = [each for each in figures if start <= each.start < end and each.kind == figure.kind]
    run: list[Figure] = []
    for each in alike:
        if run and not _is_listed(text[run[-1].end : each.start]):
            if figure in run:
                break
            run = []
        run.append(each)
    return run


def _is_listed(gap: str) -> bool:
    """Whether only a unit, a remark in brackets and a comma or "and" stand between two figures."""
    parts = _LIST.split(re.sub(r"[(（].*?[)）]", "", gap[:_MAX_GAP]))
    return len(parts) == 2 and len(parts[0].split()) <= 1 and not HEDGE.sub("", parts[1]).strip()


def _groups(text: str, mentions: Sequence[Mention]) -> Iterator[_Group]:
    group: _Group | None = None
    for mention in mentions:
        compared = is_reference(text, mention)
        gap = text[group.end : mention.start] if group else ""
        is_list = bool(_LIST.fullmatch(gap)) and not compared
        # In "behind France, Canada has $42" the comma ends a clause.
        if group and (
            _RANGE.fullmatch(gap) or (is_list and not (group.is_reference and gap.strip() in ",，"))
        ):
            group = group._replace(end=mention.end, members=[*group.members, mention.labels], is_list=is_list)
            continue
        if group:
            yield group
        group = _Group(mention.start, mention.end, [mention.labels], False, mention.is_vague, compared)
    if group:
        yield group
