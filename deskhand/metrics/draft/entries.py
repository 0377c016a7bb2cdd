"""The metrics, dimensions and joins that a database suggests."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count
from typing import Any

from sqlalchemy import Column, Table, func, select, type_coerce

from deskhand.metrics.draft.columns import Field, is_person, judge, words
from deskhand.metrics.draft.links import guesses, singular
from deskhand.metrics.expression import Untyped, quoted
from deskhand.metrics.model import TIME_UNITS, spelling
from deskhand.metrics.request import OPTIONS
from deskhand.metrics.schema import Key, Schema
from deskhand.metrics.source import has_no_repeats
from deskhand.metrics.survey import Survey, is_text

_QUANTITY = re.compile("(?:order )?(?:quantity|qty)(?: ordered)?|数量")
_PRICE = re.compile("(?:unit )?price(?: each)?|单价")
_DISCOUNT = re.compile("discount(?: rate)?")
_IDENTIFIED = re.compile("(.+?)(?: (?:id|no|number)|编号|号|id(?<=[^a-z]id))")
_SOLD = re.compile(r"^(?:order|invoice|sale)|订单|销售")
_TAKINGS = re.compile("sales|revenue|total|amount|额")
_EVERYDAY = {
    "sales": ["sales", "revenue", "销售额"],
    "revenue": ["revenue", "sales", "销售额"],
    "orders": ["orders", "订单数"],
}
_CURRENCY = re.compile(r"currency(?: code)?|币种|货币")
_BEGINS = re.compile(r"\b(?:created?|placed|opened|ordered|order|date)\b|创建|下单|日期")
_LATER = re.compile(r"delet|expir|\b(?:last|due|required|end|ship\w*|deliver\w*|closed)\b")
# When a row was last touched says nothing of when it happened.
_TOUCHED = re.compile("updat|modif|更新|修改")


@dataclass
class Entry:
    section: str
    table: str
    name: str
    body: dict[str, Any]
    is_personal: bool = False
    shorts: Sequence[str] = ()
    """Other words for it, each kept if nothing else in the file could mean the same."""


@dataclass
class Drafter:
    survey: Survey
    schema: Schema
    taken: set[str]
    """The spellings of every name and synonym so far."""
    left_out: list[str] = field(default_factory=list)
    spoken_for: list[str] = field(default_factory=list)
    _fields: dict[Table, list[Field]] = field(default_factory=dict)
    _links: defaultdict[Table, list[tuple[Key, Table]]] = field(default_factory=lambda: defaultdict(list))
    """Each table's keys, with the tables that they lead to."""

    def entries(self, tables: Sequence[Table], readable: Sequence[Table]) -> list[Entry]:
        """For these tables, which may join to any that is readable."""
        joins = list(guesses(self.survey, self.schema, tables, readable))
        for key, to in [*self.schema.keys, *(((column,), (to,)) for column, to in joins)]:
            if to[0].table in readable:
                self._links[key[0].table].append((key, to[0].table))
        before = set(self.taken) - set(TIME_UNITS)
        entries = [entry for table in tables for entry in self._of(table)]
        self.spoken_for += (
            f"{entry.name} for {entry.shorts[0]!r}"
            for entry in entries
            if entry.shorts and spelling(entry.shorts[0]) in before and not entry.is_personal
        )
        shorts = Counter((entry.section, spelling(short)) for entry in entries for short in entry.shorts)
        for entry in entries:
            free = (short for short in entry.shorts if spelling(short) not in self.taken | OPTIONS.keys())
            if own := [short for short in free if shorts[entry.section, spelling(short)] == 1]:
                entry.body["synonyms"] = own
        for table in tables:
            judged = {each.column for each in self._judged(table)}
            self.left_out += (str(column) for column in table.columns if column not in judged)
        return entries + [Entry("joins", "", "", {"from": _path(a), "to": _path(b)}) for a, b in joins]

    def _of(self, table: Table) -> Iterator[Entry]:
        fields = self._judged(table)
        dimensions = {
            each: self._dimension(table, _joined(table, each.words), each, _called(table, each))
            for each in fields
            if not self._points(each.column)
        }
        currency = next((e.name for each, e in dimensions.items() if _CURRENCY.fullmatch(each.words)), None)
        time = self._time(table)
        dated = (
            {"time": _path(time) if time.table is not table else quoted(time.name)}
            if time is not None
            else {}
        )

        def metric(name: str, kind: str, value: str, text: str, short: str = "", *used: Field) -> Entry:
            body = {"table": str(table.name), kind: value, **dated}
            if currency and used and not all(_QUANTITY.fullmatch(each.words) for each in used):
                body["never_mix"] = currency
            body["description"] = f"{text}, by {time.name}." if time is not None else f"{text}."
            is_personal = any(each.is_personal for each in used)
            return Entry("metrics", table.name, self._name(name), body, is_personal, _said(short))

        yield metric(
            f"{words(table.name)} count", "count", "*", f"Number of rows of {table.name}", words(table.name)
        )
        measures = [each for each in fields if each.use == "measure"]
        for each in measures:
            name, value = _joined(table, each.words), quoted(each.column.name)
            if each.adds_up:
                yield metric(f"{name} sum", "sum", value, f"Sum of {each.column}", each.words, each)
            yield metric(f"{name} avg", "avg", value, f"Mean of {each.column}", f"average {each.words}", each)
        prices, quantities, discounts = (
            [each for each in measures if pattern.fullmatch(each.words)]
            for pattern in (_PRICE, _QUANTITY, _DISCOUNT)
        )
        if len(prices) == len(quantities) == 1:
            pair = prices + quantities
            product = " * ".join(quoted(each.column.name) for each in pair)
            text = f"Sum of {pair[0].column.name} times {pair[1].column.name}, with nothing taken off"
            takings = [metric(f"{words(table.name)} gross", "sum", product, text, "", *pair)]
            if len(discounts) == 1 and self._is_fraction(off := discounts[0].column):
                net = f"{product} * (1 - coalesce({quoted(off.name)}, 0))"
                text = (
                    f"Sum of {pair[0].column.name} times {pair[1].column.name}, less {off.name} as a fraction"
                )
                takings.append(metric(f"{words(table.name)} net", "sum", net, text, "", *pair, *discounts))
            if _SOLD.search(words(table.name)) and not any(_TAKINGS.search(each.words) for each in measures):
                takings[-1].shorts = _said("sales")
            yield from takings
        for each in dimensions:
            if (thing := _IDENTIFIED.fullmatch(each.words)) and not has_no_repeats(
                self.survey, (each.column,)
            ):
                noun = thing[1].strip()
                entry = metric(
                    f"{words(table.name)} distinct {noun} count",
                    "count_distinct",
                    f"nullif({quoted(each.column.name)}, '')"
                    if is_text(each.column)
                    else quoted(each.column.name),
                    f"Number of different values of {each.column}",
                    f"{noun}s" if noun.isascii() else f"{noun}数",
                )
                entry.is_personal = each.is_personal
                yield entry
        yield from dimensions.values()
        yield from self._roles(table)

    def _is_fraction(self, column: Column[Any]) -> bool:
        """A discount may also be an amount or a percentage, and those reach past 1."""
        raw = type_coerce(column, Untyped())
        least, most = self.survey.connection.execute(select(func.min(raw), func.max(raw))).one()
        return isinstance(most, float | Decimal) and 0 <= least <= most < 1

    def _roles(self, table: Table) -> Iterator[Entry]:
        """Where two keys lead to one table, or one leads back, each key gets dimensions of its own."""
        for key, parent in self._links[table]:
            rivals = [other for other, same in self._links[table] if same is parent and other is not key]
            own = [column for column in key if not any(column in set(other) for other in rivals)]
            if own and (rivals or parent is table):
                role = words(own[-1].name).removesuffix(" id")
                for each in self._judged(parent):
                    if each.use == "label" and not self._points(each.column):
                        entry = self._dimension(table, _joined(table, f"{role} {each.words}"), each, "")
                        entry.body["via"] = _path(own[-1])
                        yield entry

    def _dimension(self, table: Table, name: str, each: Field, short: str) -> Entry:
        body = {"table": str(each.column.table.name), "column": quoted(each.column.name)}
        return Entry("dimensions", table.name, self._name(name), body, each.is_personal, _said(short))

    def _time(self, table: Table) -> Column[Any] | None:
        """Its own first date, or else that of the record which it is a part of, as a line is of an order."""
        parents = Counter(parent for _, parent in self._links[table])
        wholes = [p for p, keys in parents.items() if keys == 1 and words(table.name).startswith(singular(p))]
        times = [
            (bool(_LATER.search(each.words)), at, not _BEGINS.search(each.words), each.column)
            for at, owner in enumerate([table, *wholes])
            for each in self._judged(owner)
            if each.use == "time" and not each.is_personal and not _TOUCHED.search(each.words)
        ]
        return min(times, key=lambda time: time[:3])[3] if times else None

    def _points(self, column: Column[Any]) -> bool:
        """Whether it only repeats another table's key, which is a dimension already."""
        return any(len(key) == 1 and key[0] is column for key, _ in self._links[column.table])

    def _judged(self, table: Table) -> list[Field]:
        if table not in self._fields:
            keys = {column for key, _ in self._links[table] for column in key}
            self._fields[table] = [each for c in table.columns if (each := judge(self.survey, c, keys))]
        return self._fields[table]

    def _name(self, text: str) -> str:
        stem = "_".join(text.split()) or "column"
        names: Iterable[str] = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
        name = next(name for name in names if spelling(name) not in self.taken and name not in OPTIONS)
        self.taken.add(spelling(name))
        return name


def _called(table: Table, each: Field) -> str:
    """People ask for sales by product, and mean its name."""
    names = ("name", "company name", f"{singular(table)} name")
    if each.words in names or (each.words == "title" and not is_person(table)):
        return singular(table)
    return "" if each.use == "measure" else each.words


def _said(short: str) -> Sequence[str]:
    return _EVERYDAY.get(short, [short] if short else [])


def _joined(table: Table, column: str) -> str:
    """`customer_country`, but not `customer_customer_id`."""
    return column if column.startswith(f"{singular(table)} ") else f"{words(table.name)} {column}"


def _path(column: Column[Any]) -> str:
    return f"{quoted(column.table.name)}.{quoted(column.name)}"
