"""Writes the draft. In a file that the user has edited, lines are only ever added."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import yaml
from sqlalchemy import Connection, Table

from deskhand import layout
from deskhand.errors import ConfigError
from deskhand.metrics import location
from deskhand.metrics.connection import address, reading, sheets_address
from deskhand.metrics.draft.entries import Drafter, Entry
from deskhand.metrics.draft.naming import name_in_file
from deskhand.metrics.model import TIME_UNITS, Model, spelling
from deskhand.metrics.profiling import Profiler
from deskhand.metrics.reader import parse, text_of
from deskhand.metrics.reflection import internal_table_names, is_readable
from deskhand.metrics.schema import Schema
from deskhand.records import drivers, tables

_FIRST_LINE = "# What the analytics agent can measure."
_NEW_FILE = f"""{_FIRST_LINE} It began as a draft, so check each entry.
# Personal columns are commented out: take away the # to let the agent read one.
# Times with no zone are read as written. If yours are UTC, add `stored_times: UTC`.
"""
_BOOKKEEPING = re.compile(
    r"deskhand_|alembic_version$|flyway_|(?:django|schema|_prisma|knex)_migrations", re.I
)
_COMMENTED = re.compile(r"^ *# *(\w+): *\{", re.MULTILINE)
_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Drafted:
    path: Path
    """Where the entries went: beside the metrics file, if that was written by hand."""
    database: str
    entries: list[Entry]
    left_out: list[str]
    synonym_conflicts: list[str]
    """Synonyms of new entries that the file already uses for others."""


def draft(path: Path) -> Drafted:
    """Add the tables that the file does not know yet, or start the file."""
    url, sheets_url = address(), sheets_address()
    with reading(url, _TIMEOUT_SECONDS) as connection:
        schema = Schema(connection)
        text = _starting_text(path, schema)
        model = None if text == _NEW_FILE else parse(text, path)
        drafter = Drafter(Profiler(connection), schema, _taken_names(text, model))
        entries = _new_entries(drafter, text, model)
    database = drivers.label(url)
    if sheets_url:
        with reading(sheets_url, _TIMEOUT_SECONDS) as connection:
            sheets = Schema(connection, only_sheets=True)
            for table in sheets.tables.values():
                table.info["shares_name"] = schema.has(table.name)
            drafter = replace(drafter, profiler=Profiler(connection), schema=sheets)
            # Unless the team's database is a replica, and has them too.
            if not any(schema.has(name_in_file(table)) for table in sheets.tables.values()):
                entries += _new_entries(drafter, text, model)
        database += " and the imported sheets" if sheets.tables else ""
    if model is None and not entries:
        raise ConfigError(
            f"{drivers.label(url)} has no table that can be read. Check DESKHAND_ANALYTICS_URL, "
            "or load a sheet with `deskhand import`."
        )
    if entries:
        new_text = _with_entries(text, entries) if _FIRST_LINE in text else None
        if new_text is None:
            path, new_text = _draft_path(path), _with_entries(_NEW_FILE, entries)
        assert new_text
        _write(path, new_text)
    elif not path.exists():
        _write(path, text)
    return Drafted(path, database, entries, drafter.left_out, drafter.synonym_conflicts)


def _starting_text(path: Path, schema: Schema) -> str:
    """Return the text to add to. The shipped metrics are kept if the database has their tables."""
    shipped = layout.carried() / location.FILE
    fits = schema.has(tables.orders.name)
    if not path.exists():
        return text_of(shipped) if fits else _NEW_FILE
    text = text_of(path)
    # In a checkout the two are one file, and so the same whatever was done to it.
    is_untouched = not path.samefile(shipped) and text == text_of(shipped)
    return _NEW_FILE if not text or (is_untouched and not fits) else text


def _new_entries(drafter: Drafter, text: str, model: Model | None) -> list[Entry]:
    readable = list(_draftable_tables(drafter.profiler.connection, drafter.schema))
    return drafter.entries(
        [table for table in readable if not _is_covered(text, model, drafter.schema, table)], readable
    )


def _draftable_tables(connection: Connection, schema: Schema) -> Iterator[Table]:
    """Yield the tables on the search path, and those that their foreign keys lead to."""
    internal = internal_table_names(connection)
    reached = {table for table in schema.tables.values() if not table.schema}
    while further := {to[0].table for key, to in schema.keys if key[0].table in reached} - reached:
        reached |= further
    for table in sorted(reached, key=lambda table: (bool(table.schema), table.fullname)):
        if (
            table.columns
            and table.fullname not in internal
            and not _BOOKKEEPING.match(table.name)
            and is_readable(connection, table.name, table.schema)
        ):
            yield table


def _is_covered(text: str, model: Model | None, schema: Schema, table: Table) -> bool:
    """Whether the file covers the table. Its heading counts too, so that deleted entries do not come back."""
    if model is None:
        return False
    named = [metric.table for metric in model.metrics.values()]
    named += (name for dimension in model.dimensions.values() for name in dimension.table)
    names = [name_in_file(table)] if table.info.get("shares_name") else schema.names_of(table)
    return any(
        name.strip().casefold() in map(str.casefold, named)
        or re.search(rf"{re.escape(_heading(name))}\r?$", text, re.MULTILINE)
        for name in names
    )


def _taken_names(text: str, model: Model | None) -> set[str]:
    names = model.metric_words | model.dimension_words if model else TIME_UNITS
    used = (word for name, synonyms in names.items() for word in (name, *synonyms))
    return set(map(spelling, (*used, *_COMMENTED.findall(text))))


def _with_entries(text: str, entries: Sequence[Entry]) -> str | None:
    """Append the entries to their sections, or return None if the file's layout does not allow that."""
    for section in ("metrics", "dimensions", "joins"):
        if not (own := [entry for entry in entries if entry.section == section]):
            continue
        text += "" if text.endswith("\n") else "\n"
        heading = re.search(rf"^{section}:.*\n", text, re.MULTILINE)
        if not heading:
            text += f"\n{section}:\n" + "".join(_lines(own, "  "))
            continue
        # The section ends with its last line that is indented or a list's item.
        body = re.match(r"(?:(?:(?:#.*|\r?)\n)*+[ -].*\n)*+", text[heading.end() :])
        assert body
        first = re.search(r"^( *)[^#\s]", body[0], re.MULTILINE)
        end = heading.end() + body.end()
        text = text[:end] + "".join(_lines(own, first[1] if first else "  ")) + text[end:]
    try:
        parse(text, Path())
    except ConfigError:
        return None
    return text


def _lines(entries: Sequence[Entry], indent: str) -> Iterator[str]:
    for table, group in groupby(entries, lambda entry: entry.table):
        yield f"{indent}{_heading(table)}\n" if table else f"{indent}# Guessed from the columns' names\n"
        for entry in group:
            # On one line, whatever the names hold, so that one # comments out all of it.
            style = None if all(str(value).isprintable() for value in entry.body.values()) else '"'
            flow = yaml.safe_dump(
                entry.body,
                default_style=style,
                default_flow_style=True,
                sort_keys=False,
                allow_unicode=True,
                width=sys.maxsize,
            )
            comment = "# " if entry.is_personal else ""
            key = f"{entry.name}:" if entry.name else "-"
            yield f"{indent}{comment}{key} {flow}"


def _heading(table: str) -> str:
    return f"# From {table if table.isprintable() else ascii(table)}"


def _draft_path(path: Path) -> Path:
    beside = path.with_suffix(".draft.yaml")
    if beside.exists():
        raise ConfigError(
            f"{beside} is there already. Copy what you want of it into {path.name}, then delete it."
        )
    return beside


def _write(path: Path, text: str) -> None:
    """Write atomically, so that a full disk cannot leave half of the user's file."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(exist_ok=True)
        partial.write_bytes(text.encode())
        partial.replace(path)
    except OSError as error:
        raise ConfigError(
            f"Cannot write {path} ({error.strerror}); run this in a folder you can write to."
        ) from None
