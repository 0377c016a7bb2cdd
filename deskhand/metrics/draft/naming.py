"""The names and synonyms of drafted entries, and how the file refers to tables and columns."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Column, Table

from deskhand.metrics.draft.columns import Field, is_person, words
from deskhand.metrics.draft.links import singular
from deskhand.metrics.expression import quoted
from deskhand.metrics.reflection import IMPORTED, is_imported

_COMMON_SYNONYMS = {
    "sales": ["sales", "revenue", "销售额"],
    "revenue": ["revenue", "sales", "销售额"],
    "orders": ["orders", "订单数"],
}


def synonym_for(table: Table, each: Field) -> str:
    """Choose a dimension's synonym. People ask for sales by product, and mean the product's name."""
    names = ("name", "company name", f"{singular(table)} name")
    if each.words in names or (each.words == "title" and not is_person(table)):
        return singular(table)
    return "" if each.use == "measure" else each.words


def expand_synonym(synonym: str) -> Sequence[str]:
    return _COMMON_SYNONYMS.get(synonym, [synonym] if synonym else [])


def prefixed(table: Table, column: str) -> str:
    """Prefix a column's name with its table's: `customer_country`, but not `customer_customer_id`."""
    is_enough = column.startswith(f"{singular(table)} ") and title(table) == words(table.name)
    return column if is_enough else f"{title(table)} {column}"


def title(table: Table) -> str:
    """Return the words that its entries' names start with."""
    return words(name_in_file(table) if table.info.get("shares_name") else table.fullname)


def _prefix(table: Table) -> list[str]:
    return [table.schema] if table.schema else [IMPORTED] if is_imported(table) else []


def name_in_file(table: Table) -> str:
    return ".".join(map(str, [*_prefix(table), table.name]))


def path_of(column: Column[Any]) -> str:
    return ".".join(map(quoted, [*_prefix(column.table), column.table.name, column.name]))
