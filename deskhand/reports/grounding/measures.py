"""Finds the metric that a figure is said to measure: "22% of orders", "revenue grew 5%", 31位客户."""

import re
from collections.abc import Collection
from functools import lru_cache

from deskhand.periods.words import either
from deskhand.reports.grounding.claims import Claim
from deskhand.reports.grounding.evidence import Source
from deskhand.reports.grounding.figures import DOWN, UP
from deskhand.reports.grounding.subjects import FIGURE, NAME

Terms = frozenset[str]
"""The words of a metric's name, with one spelling for each meaning."""

_EVERYDAY = {
    "revenue": "sales turnover 销售额 销售金额 收入 营收 营业额",
    "order": "invoice 订单 订单量 订单数 单量",
    "customer": "buyer 客户 客户数 顾客 买家",
    "unit": "销量 销售量 件数",
    "average": "avg mean 平均 客单价",
    "median": "中位数",
}
_MEANINGS = {word: term for term, words in _EVERYDAY.items() for word in (term, *words.split())}
_HAN_WORD = either(word for word in _MEANINGS if not word.isascii())
_COUNTED = frozenset({"order", "customer", "unit"})
_FILLERS = frozenset({"to", "of", "per", "in", "by", "total", "sum", "count", "number"})
# Only words that tie a name to a figure. In "customers spent $40" the figure is no count of customers.
_BEFORE_FIGURE = (
    rf"(?:[\s:：=(（{NAME}]|\b(?:share|count|was|were|is|are|of|at|by|in|for|the|about|reached|came(?: to)?"
    rf"|{UP}|{DOWN})\b|[有的为是达了约则中]|[占同环]比|份额|增[长加幅]|上[升涨]|下[降跌滑]|减少|降幅)*+$"
)
_AFTER_FIGURE = (
    r"(?:[\s位名个笔的]|\b(?:of|all|the|total|share|distinct|different|unique"
    r"|(?:increase|rise|growth|jump|decrease|decline|drop|fall) in)\b)*+"
)
_JOINED = r"(?:\s*(?:(?:[a-z]+ ){0,2}than|and|from|[&/、和与及])\s*)"
_QUALIFIES = re.compile(r"\b(?:from|by|per|on|across) (?:[a-z]+ )?$")
"""As in "spending by customers", where the name is not the subject."""
_WITH_ITS_NOUN = re.compile(rf"{FIGURE}(?: (?:of |in )?[a-z]+|[位名个笔的]\w\w)")


def names_another_metric(claim: Claim, source: Source, metrics: Collection[str]) -> bool:
    """Whether the words beside a figure name one of `metrics`, and not the one that the source is of."""
    own, others = _terms(source.metric), [*map(_terms, metrics)]
    is_derived = source.is_change or source.column.endswith("_share")
    if not is_derived and (own.isdisjoint(_EVERYDAY) or claim.figure.kind == "percent"):
        return False  # A backlog is rightly given as "12 tickets", and a refund rate as "4% of orders".
    name = _name(frozenset().union(*others))
    # "Revenue and orders rose 5% and 3%" may mean either.
    for pair in re.finditer(f"(?=({name}){_JOINED}({name}))", claim.sentence.lower()):
        if not claim.heading and any(_terms(words) <= own for words in pair.groups()):
            return False
    named = _named_beside(claim, name, is_derived)
    if any(terms <= own for terms in named):
        return False
    return any(terms <= other for terms in named for other in others)


def _named_beside(claim: Claim, name: str, is_derived: bool) -> list[Terms]:
    # The noun after another figure is that figure's: "11 orders ($42)".
    before = claim.heading.lower() or _WITH_ITS_NOUN.split(claim.before.lower())[-1]
    leading = re.search(f"({name}){_BEFORE_FIGURE}", before)
    trailing = re.match(f"{_AFTER_FIGURE}({name})", claim.after.lower())
    named = []
    if leading and not _QUALIFIES.search(before, 0, leading.start()):
        named.append(_terms(leading[1]))
    # "12 sales" are no revenue, and "orders of $40" are no count.
    if trailing and (is_derived or trailing[1].strip() != "sales"):
        named.append(_terms(trailing[1]))
    return [terms for terms in named if not (claim.figure.is_money and terms <= _COUNTED)]


@lru_cache(maxsize=64)
def _name(terms: Terms) -> str:
    """Return a pattern for up to four words in a row that are each everyday, or one of these terms."""
    words = either(filter(str.isascii, terms | _MEANINGS.keys()))
    return rf"(?:(?<![a-z])(?:{words})s?(?![a-z]) ?|{_HAN_WORD}){{1,4}}"


def _terms(name: str) -> Terms:
    words = re.findall(f"[a-z]+|{_HAN_WORD}", name.lower())
    singular = (word if word in _MEANINGS else word.removesuffix("s") for word in words)
    return frozenset(_MEANINGS.get(word, word) for word in singular if word and word not in _FILLERS)
