"""Guesses joins for tables that declare no foreign keys."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Column, Table, select

from deskhand.metrics.draft.columns import words
from deskhand.metrics.profiling import Profiler, is_text
from deskhand.metrics.schema import Schema
from deskhand.metrics.source import has_no_repeats

_SAMPLED = 50


def singular(table: Table) -> str:
    name = words(table.name)
    if name.endswith("ies"):
        return name[:-3] + "y"
    return name if name.endswith("ss") else name.removesuffix("s")


def guess_joins(
    profiler: Profiler, schema: Schema, tables: Sequence[Table], parents: Sequence[Table]
) -> Iterator[tuple[Column[Any], Column[Any]]]:
    """Yield likely joins: `customer_id` to the id of `customers`, if that is unique and their values overlap."""
    linked = {(child[0].table, parent[0].table) for child, parent in schema.keys}
    named = {(parent.schema, f"{singular(parent)} id".replace(" ", "")): parent for parent in parents}
    for table in parents:
        for column in table.columns:
            name = words(column.name).replace(" ", "")
            parent = named.get((table.schema, name))
            # A declared key counts even if its table cannot be read.
            if parent is None or parent is table or column.foreign_keys or (table, parent) in linked:
                continue
            ids = (each for each in parent.columns if words(each.name).replace(" ", "") in (name, "id"))
            target = min(ids, key=lambda each: words(each.name) == "id", default=None)
            if (
                target is not None
                and (table in tables or parent in tables)
                and _can_join(profiler, column, target)
            ):
                yield column, target


def _can_join(profiler: Profiler, column: Column[Any], target: Column[Any]) -> bool:
    numbers = all(profiler.contents(each).kind == "number" for each in (column, target))
    if not (numbers or (is_text(column) and is_text(target)) or type(column.type) is type(target.type)):
        return False
    some = select(column).where(column.is_not(None)).limit(_SAMPLED)
    overlaps = profiler.connection.scalar(select(select(target).where(target.in_(some)).exists()))
    return bool(overlaps) and has_no_repeats(profiler, (target,))
