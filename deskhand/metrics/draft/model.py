"""Drafts metrics that are used at once, with no file to edit."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection

from deskhand.metrics.draft.entries import Drafter
from deskhand.metrics.model import TIME_UNITS, Model, spelling
from deskhand.metrics.profiling import Profiler
from deskhand.metrics.schema import Schema


def draft_model(connection: Connection, schema: Schema) -> tuple[Model, list[str]]:
    """Return what `metrics init` would switch on for a lone table, and the columns that it would not."""
    tables = list(schema.tables.values())
    drafter = Drafter(Profiler(connection), schema, set(map(spelling, TIME_UNITS)))
    sections: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    personal = []
    for entry in drafter.entries(tables, tables):
        if not entry.is_personal:
            sections[entry.section][entry.name] = entry.body
        elif entry.section == "dimensions":
            personal.append(entry.body["column"])
    return Model.model_validate(sections), personal + [each.partition(".")[2] for each in drafter.left_out]
