"""Decides whether a number in the evidence stands where a claim says that it does."""

import re

from deskhand.language import is_chinese
from deskhand.reports.grounding.claims import Claim
from deskhand.reports.grounding.evidence import Evidence, Source
from deskhand.reports.grounding.measures import names_another_metric
from deskhand.reports.grounding.mentions import TIME_UNITS
from deskhand.reports.grounding.subjects import FIGURE, NAME, Subject

_WHOLE = re.compile(
    r"\b(?:total\w*|overall|altogether|all|whole|entire)\b|[总共]|合计|累计|全[部年]|整体", re.I
)
_PART_OF_WHOLE = re.compile(
    rf"\b(?:of|among|across|overall|all)\b|[占中在]|全[部年球]|整体|{FIGURE}", re.IGNORECASE
)
_BY_RANK = re.compile(
    r"\b(?:top|best|worst|[a-z]{3,}est|most|least|peak\w*|lead\w*|low|high|bottom|first|second|third|last|next"
    r"|runner|rang\w+|between|each|every|others?|no|unknown|empty|blank|none|typical\w*|m(?:ax|in)(?:imum)?)\b"
    r"|[最第各每空]|榜首|[峰谷]值|其[次余他]|之间|未[知填]",
    re.IGNORECASE,
)
_DAYS_OR_MONTHS = re.compile(r"[ -]?(?:days?\b|months?\b|天|个月)", re.IGNORECASE)
_GOES_ON = re.compile(r"\s*(?:[a-z]+\s+(?:by\s+)?|(?:[同环]比)?(?:[增减上下].了?|[为达]))", re.IGNORECASE)
"""A clause too short to have a subject of its own: ", up 5%", ", with $42"."""
_AMONG = re.compile(r"(?:\b(?:of|among|across|all|the)|[在共这])\s*$", re.IGNORECASE)
_COUNTS = "count|number|quantity|units|orders|invoices|customers|buyers|users|tickets"
_COUNT_COLUMN = re.compile(
    f"(?:.*_count|{_COUNTS}|top|groups)(?:_share|_change|_change_percent)?", re.IGNORECASE
)
_COUNTED = re.compile(rf"\b(?:{_COUNTS}|order|people|volume)\b|客|[单量数人]|买家|用户", re.IGNORECASE)
_MONEY = re.compile("revenue|turnover|销售额|收入|营收", re.IGNORECASE)
_YEAR_ON_YEAR = re.compile(r"year[ -](?:on|over)[ -]year|\byoy\b|同比", re.IGNORECASE)
_BY_AMOUNT = re.compile(r"(?:\bby|(?:增[长加]|减少|下降)了?)\s*$", re.IGNORECASE)
_IS_LEVEL = re.compile(
    rf"(?:\b(?:revenue|sales) (?:(?:in|for) {NAME}+ )?(?:was|were|is|are)|(?:{_MONEY.pattern})[为是])\s*$",
    re.I,
)
_OF_CHANGE = re.compile(
    r"\b(?:in (?:revenue|sales)|than|above|below|over|under|short|off|ahead|behind|up|down|extra|added|lost)\b"
    r"|[比较差变增减降少多]",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\W*(?:(?:it|its|that|this|they|their)\b|[它其这该])(?![次余他])", re.IGNORECASE)
_NO_SUBJECT = re.compile(
    rf"(?:[\W{NAME}的]|与.*?相比|[今去本上]个?[年月]|[同环]比|较)*(?:销[售量]|收入|营[收业]|订单|业绩|客户|我们)"
)


def is_supported(claim: Claim, evidence: Evidence) -> bool:
    figure = claim.figure
    if any(each.kind == figure.kind and figure.low <= each.size < figure.high for each in evidence.asked):
        return True
    if figure.size in evidence.lengths and _DAYS_OR_MONTHS.match(claim.after):
        return True
    if figure.text == "100%" and not claim.subjects.keys() & evidence.breakdowns and not figure.direction:
        return True
    # The rows of a column share its verdict, and a count of 1 may match thousands of them.
    fits: dict[tuple[object, ...], bool] = {}
    for number, source in evidence.matching(figure):
        column = (source.metric, source.column, *source.row, *source.sides)
        if column not in fits:
            fits[column] = _is_in_column(claim, source, evidence)
        if fits[column] and _has_meaning(claim, number, source) and _is_in_place(claim, source, evidence):
            return True
    return False


def _has_meaning(claim: Claim, number: float, source: Source) -> bool:
    """Whether the sign fits, a count is not given as money, "grew 5%" is a change and "5% of" is none."""
    figure = claim.figure
    if figure.sign * number < 0 or (figure.is_start and source.is_later_side):
        return False
    if _COUNT_COLUMN.fullmatch(source.column) and _is_about_money(claim):
        return False
    if source.is_change:
        return not figure.is_share and figure.direction * number >= 0
    return source.is_text or not (figure.kind == "percent" and (figure.direction or figure.sign > 0))


def _is_in_column(claim: Claim, source: Source, evidence: Evidence) -> bool:
    """Whether the wording fits the metric, and does not take its level for its change or the reverse."""
    if not source.metric:
        return True
    figure = claim.figure
    if source.is_change:
        is_step_in_year = not source.sides and source.row.keys() & {"day", "month", "quarter"}
        if is_step_in_year and _YEAR_ON_YEAR.search(claim.before + claim.after):
            return False
        is_bare = figure.kind == "amount" and not (figure.sign or figure.direction)
        if is_bare and _IS_LEVEL.search(claim.before) and not _OF_CHANGE.search(claim.sentence):
            return False
    elif figure.direction and _BY_AMOUNT.search(claim.before):
        return False
    return not names_another_metric(claim, source, evidence.metrics)


def _is_about_money(claim: Claim) -> bool:
    if claim.figure.kind == "percent":
        return bool(_MONEY.search(claim.sentence) and not _COUNTED.search(claim.sentence))
    return claim.figure.is_money


def _is_in_place(claim: Claim, source: Source, evidence: Evidence) -> bool:
    named = claim.subjects_of_change if source.is_change else claim.subjects

    def fits(dimension: str, label: str, subject: Subject) -> bool:
        if source.is_change and label in claim.earlier.get(dimension, ()):
            # "April made $50, beating March by $10".
            neighbour = source.preceding.get(dimension)
        else:
            # "April rose from $40".
            neighbour = source.following.get(dimension) if claim.figure.is_start else None
        return label in subject.labels or neighbour in subject.labels

    direct = {dimension: subject for dimension, subject in named.items() if subject.is_direct}
    labels = {**source.scope, **source.row}
    if not all(fits(each, labels[each], direct[each]) for each in direct.keys() & labels.keys()):
        return False
    if not source.row:
        rows = [named[each] for each in (named.keys() & evidence.breakdowns) - labels.keys()]
        if source.column in ("top", "groups") and rows and not _AMONG.search(claim.before):
            # The number of rows is none of a row's own counts.
            return not (any(each.is_direct for each in rows) or _COUNTED.search(claim.before + claim.after))
        return all(_allows_total(claim, subject) for subject in rows)
    if _is_only_row(source, direct):
        return True
    for dimension, label in source.row.items():
        if dimension in named:
            if not fits(dimension, label, named[dimension]):
                return False
        elif not (_is_only_row(source, named) or _may_go_unnamed(claim, source, dimension)):
            return False
    return True


def _allows_total(claim: Claim, subject: Subject) -> bool:
    """A total is no row's figure, though a row's sentence may give it: "$42 of $477"."""
    if subject.allows_total or _PART_OF_WHOLE.search(claim.before + claim.after):
        return True
    goes_on_about_row = _GOES_ON.fullmatch(claim.before) and not _WHOLE.search(claim.before + claim.after)
    return not (subject.is_direct or goes_on_about_row)


def _is_only_row(source: Source, named: dict[str, Subject]) -> bool:
    """Whether these dimensions tell the row from all others, as a city does without its country."""
    key = {dimension: source.row[dimension] for dimension in named.keys() & source.row.keys()}
    return bool(key) and sum(key.items() <= row.items() for row in source.table) == 1


def _may_go_unnamed(claim: Claim, source: Source, dimension: str) -> bool:
    """Whether a sentence that names no label of this dimension may still mean the row."""
    label, context = source.row[dimension], claim.context.get(dimension)
    if context and _PRONOUN.match(claim.sentence):
        return label in context
    if _BY_RANK.search(claim.sentence) or label in claim.later.get(dimension, ()):
        return True
    is_part = claim.figure.kind == "percent" and not source.is_change
    if _WHOLE.search(claim.before) and not (is_part or claim.subjects.keys() & source.row.keys()):
        return False
    if context:
        return label in context
    if all(row.get(dimension) == label for row in source.table):
        return True
    # An answer in another language may have translated the label.
    is_foreign = dimension not in TIME_UNITS and is_chinese(claim.sentence) != is_chinese(label)
    return is_foreign and not (claim.figure.direction and _NO_SUBJECT.match(claim.sentence))
