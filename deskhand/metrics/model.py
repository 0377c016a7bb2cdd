"""The pydantic models of a metrics file."""

import unicodedata
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from deskhand.metrics.expression import ColumnName, Expression, parse, parse_column
from deskhand.metrics.formula import Formula, Operation, names_in, parse_formula
from deskhand.settings import settings
from deskhand.toolcalls.ledger import EVERY_ROLE

AGGREGATES = ("sum", "count", "count_distinct", "avg", "median", "min", "max")

TIME_UNITS = {
    "day": ["daily", "date", "按天", "按日", "每天", "每日", "日期", "哪天", "哪一天"],
    "week": ["weekly", "按周", "每周", "各周", "哪一周"],
    "month": ["monthly", "按月", "每月", "每个月", "各月", "月度", "哪个月"],
    "quarter": ["quarterly", "按季度", "每季度", "每个季度", "各季度", "哪个季度"],
    "year": ["yearly", "annual", "按年", "每年", "各年", "哪年", "哪一年"],
}
_FISCAL_WORDS = {
    "quarter": ["fiscal quarter", "按财季", "各财季"],
    "year": ["fiscal year", "按财年", "各财年"],
}


def spelling(word: str) -> str:
    """Normalise a word for matching: case, character width, underscores and spaces."""
    return " ".join(unicodedata.normalize("NFKC", word).casefold().replace("_", " ").split())


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("write it as one line of text, with no [ ] or { } around it")
    return value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Words = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
OverColumns = Annotated[Expression, PlainValidator(lambda value: parse(_text(value)))]
OverMetrics = Annotated[Formula, PlainValidator(lambda value: parse_formula(_text(value)))]
Counted = Annotated[Expression, PlainValidator(lambda value: parse("1" if value == "*" else _text(value)))]
Column = Annotated[ColumnName, PlainValidator(lambda value: parse_column(_text(value)))]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Named(Entry):
    description: str = ""
    synonyms: Words = ()
    roles: Words = Field((), min_length=1)
    """The caller needs one of these."""


class Metric(Named):
    table: str = ""
    sum: OverColumns | None = None
    count: Counted | None = None
    count_distinct: OverColumns | None = None
    avg: OverColumns | None = None
    median: OverColumns | None = None
    min: OverColumns | None = None
    max: OverColumns | None = None
    ratio: tuple[str, str] | None = None
    formula: OverMetrics | None = None
    where: OverColumns | None = None
    time: Column | None = None
    scale: Decimal | None = Field(None, gt=0)
    round: int | None = Field(None, ge=0, le=12)
    never_mix: str | None = None
    through: Words = ()

    @property
    def aggregate(self) -> str:
        return next(name for name in AGGREGATES if getattr(self, name))

    @property
    def calculation(self) -> Formula | None:
        """How it follows from other metrics, or None if it reads a table."""
        return Operation("/", *self.ratio) if self.ratio else self.formula

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        kinds = (*AGGREGATES, "ratio", "formula")
        if len([kind for kind in kinds if getattr(self, kind)]) != 1:
            raise ValueError(f"give it exactly one of {', '.join(kinds)}")
        if not self.calculation and not self.table:
            raise ValueError("say which table it reads, as in `table: orders`")
        if self.calculation and (
            unused := self.model_fields_set & {"table", "where", "time", "never_mix", "through"}
        ):
            kind = "ratio" if self.ratio else "formula"
            raise ValueError(f"a {kind} takes no `{min(unused)}`. Put that on the metrics that it uses")
        return self


class Dimension(Named):
    table: Words = Field(min_length=1)
    """With several tables, each metric uses the nearest."""
    column: Column
    via: Column | None = None
    """The key to follow last, where a table has two to this one, or one to itself."""
    values: dict[str, Words] = {}
    """Other words for stored values."""
    personal: bool = False
    """Whether its values name people. They are then shown only beside figures, and never listed or suggested."""

    @model_validator(mode="after")
    def _check_column(self) -> Self:
        if self.column.table and (self.column.table,) != self.table:
            raise ValueError("name the column alone, and its table under `table`")
        if self.via and not (self.via.table and len(self.table) == 1):
            raise ValueError("give it one table, and `via` a key with its table, as in `via: trips.origin`")
        return self


class Join(Entry):
    source: Column = Field(alias="from")
    to: Column

    @model_validator(mode="after")
    def _check_tables(self) -> Self:
        if not (self.source.table and self.to.table):
            raise ValueError("name both tables, as in `{from: orders.customer_id, to: customers.id}`")
        return self


Kept = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...], BeforeValidator(_as_list), Field(min_length=1)
]
RowFilters = dict[str, Annotated[dict[str, Kept], Field(min_length=1)]]
"""By role and dimension, the values to keep."""


class Model(Entry):
    metrics: dict[str, Metric] = Field(min_length=1)
    dimensions: dict[str, Dimension] = {}
    joins: list[Join] = []
    row_filters: RowFilters = {}
    stored_times: Literal["UTC", "local"] | None = None
    """The zone of times stored without one. If unset, they are read as written, with a note."""

    @property
    def metric_words(self) -> dict[str, list[str]]:
        return {name: list(metric.synonyms) for name, metric in self.metrics.items()}

    @property
    def dimension_words(self) -> dict[str, list[str]]:
        fiscal = _FISCAL_WORDS if settings().fiscal_year_start else {}
        times = {unit: [*words, *fiscal.get(unit, ())] for unit, words in TIME_UNITS.items()}
        return {name: list(dimension.synonyms) for name, dimension in self.dimensions.items()} | times

    def allows(self, name: str, roles: Collection[str]) -> bool:
        """Whether these roles may use the name. A formula would reveal its parts, so it needs their roles too."""
        if name in self.metrics:
            entries: list[Named] = [self.metrics[each] for each in self.uses(name)]
        else:
            entries = [self.dimensions[name]] if name in self.dimensions else []
        return EVERY_ROLE in roles or all(not each.roles or {*each.roles} & {*roles} for each in entries)

    def uses(self, name: str) -> Iterator[str]:
        """Yield this metric and, at any depth, each that its formula or ratio names, as often as it does."""
        yield name
        if calculation := self.metrics[name].calculation:
            for other in names_in(calculation):
                yield from self.uses(other)

    def parts(self, name: str) -> tuple[str, ...]:
        """Return the metrics to aggregate for this one: itself, or those that it is worked out from."""
        return tuple(dict.fromkeys(each for each in self.uses(name) if self.metrics[each].table))
