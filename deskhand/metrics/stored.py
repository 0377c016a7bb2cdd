"""Columns as they are stored. MySQL's are otherwise read in an exact form, which no index serves."""

from typing import Any

from sqlalchemy import Column, Grouping, func, literal_column
from sqlalchemy.ext.compiler import compiles

from deskhand.metrics.expression import Sql


class AsStored(Grouping[Any]):
    inherit_cache = True


@compiles(AsStored)
def _as_stored(element: AsStored, compiler: Any, **options: Any) -> Any:
    return compiler.process(element.element, **options | {"as_stored": True})


def refers_to(child: Sql, parent: Sql, stored_child: Column[Any], stored_parent: Column[Any]) -> Sql:
    """Build a join's condition. Keys match as a foreign key would have them: by the parent's collation."""
    key: Sql = AsStored(child)
    own, collation = (column.info.get("collation") for column in (stored_child, stored_parent))
    if own and collation and own != collation:
        character_set: Sql = literal_column(collation.partition("_")[0])
        key = func.convert(key.op("USING")(character_set)).collate(collation)
    return key == AsStored(parent)
