"""Classifies a column by its name, its type and its first values."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Boolean, Column, Date, DateTime, Enum, String, Table, Uuid

from deskhand.metrics.profiling import Profiler
from deskhand.privacy import mask
from deskhand.privacy.fields import field_named

_SAMPLED = 50
_FREE_TEXT_LENGTH = 120
_BOUNDARY = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PEOPLE = (
    "customer|client|user|employee|staff|person|people|member|contact|patient|student|buyer|guest|driver|"
    "requester|assignee|agent|recipient|owner|author|manager|rep|salesperson|passenger|subscriber|account|"
    "candidate|teacher|doctor|holder|lead|profile"
)
_PEOPLE_ZH = "客户|用户|员工|会员|顾客|联系人|收件人|收货人|学生|患者"
_PERSON = re.compile(rf"\b(?:{_PEOPLE})s?$|(?:{_PEOPLE_ZH})表?$")
_PERSONAL = re.compile(
    r"\b(?:(?:first|last|middle|full|given|family|maiden|nick|sur|fore|f|l|user|display|real|ship|shipping|billing"
    rf"|{_PEOPLE}) ?name|e ?mail|(?:tele|cell|home)?phone|mobile|fax|address\d?|addr|street|post(?:al)? ?code"
    r"|zip(?: ?code)?|birth\w*|dob|ssn|passport|ip|iban|salary|wage|login|lat|latitude|lon|lng|longitude|gender"
    r"|sex|religion|ethnicity|diagnosis|photo|avatar|notes?|comments?|(?:tax|national) (?:id|number)"
    r"|(?:account|card|licen[cs]e) (?:number|no))\b"
    rf"|姓名|地址|住址|邮箱|邮件|邮编|生日|出生|工资|薪|性别|护照|备注|(?:{_PEOPLE_ZH})(?:名称?)?$"
)
_LABEL = re.compile(
    r"\b(?:id|uuid|key|code|no|nr|num|number|sku|year|month|day|week|quarter|version|status|type|level|flag"
    r"|rank|position|to|by|at|date|time|timestamp)$|^(?:is|has) |\wid$(?<!paid)(?<!bid)|编号|编码|年份|号$"
)
_NOT_ADDITIVE = re.compile(
    r"\b(?:unit (?:price|cost)|price|rate|ratio|percent|pct|discount|score|rating|age|avg|average|margin)\b"
    r"|单价|价格|率|评分|年龄|折扣"
)
_ADDITIVE = re.compile(r"\b(?:total|amount|ext|extended)\b")
_AMOUNT = re.compile(r"\b(?:total|amount|price|cost|fee|quantity|qty)\b|金额|数量|单价")


def words(name: str) -> str:
    """Split a name into words: `UnitPrice`, `unit_price` and `Unit Price ($)` all give "unit price"."""
    return " ".join(re.findall(r"[^\W_]+", _BOUNDARY.sub(" ", name))).lower()


def is_person(table: Table) -> bool:
    return bool(_PERSON.search(words(table.name)))


@dataclass(frozen=True, eq=False)
class Field:
    column: Column[Any]
    use: Literal["measure", "time", "label"]
    is_personal: bool

    @property
    def words(self) -> str:
        return words(self.column.name)

    @property
    def adds_up(self) -> bool:
        return bool(_ADDITIVE.search(self.words) or not _NOT_ADDITIVE.search(self.words))


def classify(profiler: Profiler, column: Column[Any], keys: Collection[Column[Any]]) -> Field | None:
    """Classify a column. Return None for a secret, and for what cannot be grouped by, such as JSON and bytes."""
    name, named = words(column.name), field_named(column.name)
    # Times tell nothing here, and PostgreSQL's 'infinity' has no Python form.
    values = [] if isinstance(column.type, Date | DateTime) else profiler.sample(column, _SAMPLED)
    if any(map(named.hides, values or [""])) or any(isinstance(v, bytes | dict | list) for v in values):
        return None
    kind = profiler.contents(column).kind
    is_plain = isinstance(column.type, String | Enum | Boolean | Uuid | Date | DateTime)
    if kind == "other" and not (is_plain or (profiler.on_sqlite and values)):
        return None
    texts = [value for value in values if isinstance(value, str) and kind != "time"]
    is_personal = bool(
        _PERSONAL.search(name)
        or (named.label and named.label.kind in ("ID", "SSN", "CARD", "PHONE"))
        or (name in ("name", "名称", "名字") and is_person(column.table))
        or (texts and _PERSON.search(name))
        # People write anything into free text.
        or any(len(text) > _FREE_TEXT_LENGTH or mask(text) != text for text in texts)
    )
    is_label = column.primary_key or column in keys or _LABEL.search(name)
    is_amount = bool(texts) and (_AMOUNT.search(name) or any("." in text for text in texts))
    if not is_label and (
        (kind == "number" and not is_plain) or (is_amount and profiler.holds_numerals(column))
    ):
        return Field(column, "measure", is_personal)
    return Field(column, "time" if kind == "time" else "label", is_personal)
