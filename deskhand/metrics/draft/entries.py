"""Derives draft metrics, dimensions and joins from a database."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count
from typing import Any

from sqlalchemy import Column, Table, func, select, type_coerce

from deskhand.metrics.draft.columns import Field, classify, words
from deskhand.metrics.draft.links import guess_joins, singular
from deskhand.metrics.draft.naming import expand_synonym, name_in_file, path_of, prefixed, synonym_for, title
from deskhand.metrics.expression import Untyped, quoted
from deskhand.metrics.model import TIME_UNITS, spelling
from deskhand.metrics.options import OPTIONS
from deskhand.metrics.profiling import Profiler, is_duration, is_text
from deskhand.metrics.schema import Key, Schema
from deskhand.metrics.source import has_no_repeats

_QUANTITY = re.compile("(?:order )?(?:quantity|qty)(?: ordered)?|数量")
_PRICE = re.compile("(?:unit )?price(?: each)?|单价")
_DISCOUNT = re.compile("discount(?: rate)?")
_ID_COLUMN = re.compile("(.+?)(?: (?:id|no|number)|编号|号|id(?<=[^a-z]id))")
_SALES_TABLE = re.compile(r"^(?:order|invoice|sale)|订单|销售")
_REVENUE = re.compile("sales|revenue|total|amount|额")
_CURRENCY = re.compile(r"currency(?: code)?|币种|货币")
_START_TIME = re.compile(r"\b(?:created?|placed|opened|ordered|order|date)\b|创建|下单|日期")
_LATER_TIME = re.compile(r"delet|expir|\b(?:last|due|required|end|ship\w*|deliver\w*|closed)\b")
# When a row was last updated says nothing of when it happened.
_UPDATE_TIME = re.compile("updat|modif|更新|修改")


@dataclass
class Entry:
    section: str
    table: str
    name: str
    body: dict[str, Any]
    is_personal: bool = False
    synonyms: Sequence[str] = ()
    """Candidate synonyms, each kept if nothing else in the file could mean the same."""


@dataclass
class Drafter:
    profiler: Profiler
    schema: Schema
    taken: set[str]
    """The spellings of every name and synonym so far."""
    left_out: list[str] = field(default_factory=list)
    synonym_conflicts: list[str] = field(default_factory=list)
    _fields: dict[Table, list[Field]] = field(default_factory=dict)
    _links: defaultdict[Table, list[tuple[Key, Table]]] = field(default_factory=lambda: defaultdict(list))
    """Each table's keys, with the tables that they lead to."""

    def entries(self, tables: Sequence[Table], readable: Sequence[Table]) -> list[Entry]:
        """Draft the entries for `tables`, which may join to any table in `readable`."""
        joins = list(guess_joins(self.profiler, self.schema, tables, readable))
        for key, to in [*self.schema.keys, *(((column,), (to,)) for column, to in joins)]:
            if to[0].table in readable:
                self._links[key[0].table].append((key, to[0].table))
        before = set(self.taken) - set(TIME_UNITS)
        entries = [entry for table in tables for entry in self._table_entries(table)]
        self.synonym_conflicts += (
            f"{entry.name} for {entry.synonyms[0]!r}"
            for entry in entries
            if entry.synonyms and spelling(entry.synonyms[0]) in before and not entry.is_personal
        )
        uses = Counter((entry.section, spelling(synonym)) for entry in entries for synonym in entry.synonyms)
        for entry in entries:
            free = (
                synonym for synonym in entry.synonyms if spelling(synonym) not in self.taken | OPTIONS.keys()
            )
            if own := [synonym for synonym in free if uses[entry.section, spelling(synonym)] == 1]:
                entry.body["synonyms"] = own
        self.taken |= {spelling(synonym) for entry in entries for synonym in entry.body.get("synonyms", ())}
        for table in tables:
            classified = {each.column for each in self._fields_of(table)}
            self.left_out += (str(column) for column in table.columns if column not in classified)
        return entries + [Entry("joins", "", "", {"from": path_of(a), "to": path_of(b)}) for a, b in joins]

    def _table_entries(self, table: Table) -> Iterator[Entry]:
        fields = self._fields_of(table)
        dimensions = {
            each: self._dimension(table, prefixed(table, each.words), each, synonym_for(table, each))
            for each in fields
            if not self._is_foreign_key(each.column)
        }
        currency = next((e.name for each, e in dimensions.items() if _CURRENCY.fullmatch(each.words)), None)
        time = self._time(table)
        dated = (
            {"time": path_of(time) if time.table is not table else quoted(time.name)}
            if time is not None
            else {}
        )

        def metric(name: str, kind: str, value: str, text: str, synonym: str = "", *used: Field) -> Entry:
            body = {"table": name_in_file(table), kind: value, **dated}
            if currency and used and not all(_QUANTITY.fullmatch(each.words) for each in used):
                body["never_mix"] = currency
            body["description"] = f"{text}, by {time.name}." if time is not None else f"{text}."
            is_personal = any(each.is_personal for each in used)
            return Entry(
                "metrics",
                name_in_file(table),
                self._unique_name(name),
                body,
                is_personal,
                expand_synonym(synonym),
            )

        yield metric(
            f"{title(table)} count", "count", "*", f"Number of rows of {table.fullname}", title(table)
        )
        measures = [each for each in fields if each.use == "measure"]
        for each in measures:
            name, value = prefixed(table, each.words), quoted(each.column.name)
            text = f"{each.column} in seconds" if is_duration(each.column) else str(each.column)
            if each.adds_up:
                yield metric(f"{name} sum", "sum", value, f"Sum of {text}", each.words, each)
            yield metric(f"{name} avg", "avg", value, f"Mean of {text}", f"average {each.words}", each)
        prices, quantities, discounts = (
            [each for each in measures if pattern.fullmatch(each.words)]
            for pattern in (_PRICE, _QUANTITY, _DISCOUNT)
        )
        if len(prices) == len(quantities) == 1:
            pair = prices + quantities
            product = " * ".join(quoted(each.column.name) for each in pair)
            text = f"Sum of {pair[0].column.name} times {pair[1].column.name}, with nothing taken off"
            revenues = [metric(f"{title(table)} gross", "sum", product, text, "", *pair)]
            if len(discounts) == 1 and self._is_fraction(discount := discounts[0].column):
                net = f"{product} * (1 - coalesce({quoted(discount.name)}, 0))"
                text = f"Sum of {pair[0].column.name} times {pair[1].column.name}, less {discount.name} as a fraction"
                revenues.append(metric(f"{title(table)} net", "sum", net, text, "", *pair, *discounts))
            if _SALES_TABLE.search(words(table.name)) and not any(
                _REVENUE.search(each.words) for each in measures
            ):
                revenues[-1].synonyms = expand_synonym("sales")
            yield from revenues
        for each in dimensions:
            if (match := _ID_COLUMN.fullmatch(each.words)) and not has_no_repeats(
                self.profiler, (each.column,)
            ):
                noun = match[1].strip()
                entry = metric(
                    f"{title(table)} distinct {noun} count",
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
        yield from self._via_dimensions(table)

    def _is_fraction(self, column: Column[Any]) -> bool:
        """Whether a discount is a fraction. It may also be an amount or a percentage, and those exceed 1."""
        raw = type_coerce(column, Untyped())
        least, most = self.profiler.connection.execute(select(func.min(raw), func.max(raw))).one()
        return isinstance(most, float | Decimal) and 0 <= least <= most < 1

    def _via_dimensions(self, table: Table) -> Iterator[Entry]:
        """Yield separate dimensions for each key, where two keys lead to one table or one refers to its own."""
        for key, parent in self._links[table]:
            other_keys = [other for other, same in self._links[table] if same is parent and other is not key]
            own = [column for column in key if not any(column in set(other) for other in other_keys)]
            if own and (other_keys or parent is table):
                role = words(own[-1].name).removesuffix(" id")
                for each in self._fields_of(parent):
                    if each.use == "label" and not self._is_foreign_key(each.column):
                        entry = self._dimension(table, prefixed(table, f"{role} {each.words}"), each, "")
                        entry.body["via"] = path_of(own[-1])
                        yield entry

    def _dimension(self, table: Table, name: str, each: Field, synonym: str) -> Entry:
        body = {"table": name_in_file(each.column.table), "column": quoted(each.column.name)}
        return Entry(
            "dimensions",
            name_in_file(table),
            self._unique_name(name),
            body,
            each.is_personal,
            expand_synonym(synonym),
        )

    def _time(self, table: Table) -> Column[Any] | None:
        """Choose the table's time column: its own first date, or else its parent's, as for an order's lines."""
        parents = Counter(parent for _, parent in self._links[table])
        containers = [
            p for p, keys in parents.items() if keys == 1 and words(table.name).startswith(singular(p))
        ]
        times = [
            (bool(_LATER_TIME.search(each.words)), at, not _START_TIME.search(each.words), each.column)
            for at, owner in enumerate([table, *containers])
            for each in self._fields_of(owner)
            if each.use == "time" and not each.is_personal and not _UPDATE_TIME.search(each.words)
        ]
        return min(times, key=lambda time: time[:3])[3] if times else None

    def _is_foreign_key(self, column: Column[Any]) -> bool:
        """Whether the column is a foreign key, whose target is a dimension already."""
        return any(len(key) == 1 and key[0] is column for key, _ in self._links[column.table])

    def _fields_of(self, table: Table) -> list[Field]:
        if table not in self._fields:
            keys = {column for key, _ in self._links[table] for column in key}
            self._fields[table] = [each for c in table.columns if (each := classify(self.profiler, c, keys))]
        return self._fields[table]

    def _unique_name(self, text: str) -> str:
        stem = "_".join(text.split()) or "column"
        names: Iterable[str] = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
        name = next(name for name in names if spelling(name) not in self.taken and name not in OPTIONS)
        self.taken.add(spelling(name))
        return name
