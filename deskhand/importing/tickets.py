"""Stores an export's tickets: adds the new ones, and updates those imported before."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from deskhand.importing import staging
from deskhand.importing.helpdesk_export import TIMES, Export, Mappings
from deskhand.importing.helpdesks import FIELDS, spelling
from deskhand.importing.options import Options, Summary, counted, import_failed, listed, quoted
from deskhand.importing.sheet import Sheet
from deskhand.records import sample, ticket_index
from deskhand.records import tables as t
from deskhand.records.column_types import UtcTime
from deskhand.records.ticket_search import UNFINISHED
from deskhand.records.tickets import MAX_COMMENT

_STORED = {
    "id": "external_id",
    "subject": "subject",
    "status": "status",
    "priority": "priority",
    "customer": "customer_id",
    "order": "order_id",
    "created": "created_at",
    "first_reply": "first_reply_at",
    "resolved": "resolved_at",
}
_STAGED = (*FIELDS, "place")
# Two exports of one ticket may be written in different time zones.
_SAME_START_SECONDS = 26 * 3600
_NOTES = {
    "skipped": "Left out by their status: {}.",
    "sample": "Removed the sample's made-up tickets, so that they do not count among yours: {}.",
    "kept": "Changed in Deskhand since an earlier import, and so left as they are: {}.",
    "foreign": "With no e-mail address, and so for staff only: {}. If a column has this desk's user ids, "
    "name it with --column customer=HEADER.",
    "backwards": "With a reply or resolution before the opening, which was left empty: {}.",
    "clipped": f"With a description that was cut to {MAX_COMMENT:,} characters: {{}}.",
}


def import_tickets(path: Path, options: Options, mappings: Mappings) -> Summary:
    """Import in one transaction."""
    with staging.connected() as connection:
        sheet = Sheet(path, options)
        export = Export(sheet, mappings)
        columns = [sa.Column(name, UtcTime if name in TIMES else sa.Text) for name in _STAGED]
        columns += [sa.Column("terms", t.ticket_terms.c.terms.type), sa.Column("ticket", sa.Integer)]
        staged = staging.stage(connection, columns, map(_staged, export.batches()))
        _reject_duplicate_ids(connection, staged, export.columns["id"].header)
        rows = connection.execute(sa.select(sa.func.count()).select_from(staged)).scalar_one()

        staging.lock(connection, "load")
        export.counts["sample"] = sample.remove_tickets(connection)
        _use_known_spellings(connection, staged)
        with ticket_index.in_bulk(connection):
            updated, export.counts["kept"] = _update(connection, staged, export.columns)
            _add(connection, staged)
        connection.commit()
    new = rows - updated - export.counts["kept"]
    return Summary(
        rows,
        f"Imported {counted(rows, 'ticket')}: {new:,} new, {rows - new:,} known from an earlier import.",
        ["header", "field", "empty", "read as"],
        [[each.header, name, each.empty, _read_as(export, name)] for name, each in export.columns.items()],
        sheet.notes + _notes(sheet, export),
    )


def _staged(batch: Mapping[str, Sequence[Any]]) -> staging.Columns:
    terms = list(
        map(ticket_index.terms, *(batch[name] for name in ("id", "subject", "order", "description")))
    )
    return [*(batch[name] for name in _STAGED), terms, [None] * len(terms)]


def _reject_duplicate_ids(connection: sa.Connection, staged: sa.Table, header: str) -> None:
    repeated = sa.select(staged.c.id).group_by(staged.c.id).having(sa.func.count() > 1).limit(1)
    if (duplicate := connection.scalar(repeated)) is not None:
        first, second = connection.scalars(sa.select(staged.c.place).where(staged.c.id == duplicate).limit(2))
        raise import_failed(
            f"Column {quoted(header)}, {second}: the ticket {quoted(duplicate)} is also in {first}",
            "remove one, or name the column of ids with --column id=HEADER",
        )


def _use_known_spellings(connection: sa.Connection, staged: sa.Table) -> None:
    """Spell an address as the desk's customer does, so that the ticket has their orders and their region."""
    new, known, other = staged.c, t.customers.c, t.customers.alias().c
    capitalised = sa.select(known.id).where(known.id.contains("@"), known.id != sa.func.lower(known.id))
    if connection.scalar(sa.select(capitalised.exists())):
        is_same = (_folded(connection, known.id) == new.customer) & known.id.contains("@")
        is_known = sa.exists().where(other.id == new.customer).correlate(staged)
        connection.execute(staged.update().where(is_same, ~is_known).values(customer=known.id))


def _folded(connection: sa.Connection, text: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """Put ASCII letters in lower case."""
    return sa.func.lower(text if connection.dialect.name == "sqlite" else text.collate("C"))


def _update(connection: sa.Connection, staged: sa.Table, given: Collection[str]) -> tuple[int, int]:
    """Update known tickets. Return the number updated, and the number skipped because they changed here."""
    new, old, history = staged.c, t.tickets.c, t.ticket_history.c
    # The id alone is not enough, since every helpdesk counts from 1.
    seconds_apart = sa.func.abs(sa.extract("epoch", old.created_at) - sa.extract("epoch", new.created))
    subject = old.subject == new.subject
    customer = sa.func.lower(old.customer_id) == sa.func.lower(new.customer)
    alike = (subject & customer) | (seconds_apart.is_(None) & (subject | customer))
    same = sa.select(old.id).where(old.external_id == new.id, (seconds_apart <= _SAME_START_SECONDS) | alike)
    # Locked, so that nobody changes a ticket between the history check and the update.
    connection.execute(staged.update().values(ticket=same.limit(1).with_for_update().scalar_subquery()))
    worked_on = sa.exists().where(history.ticket_id == new.ticket, history.action != "opened")
    kept = connection.execute(staged.delete().where(worked_on)).rowcount
    # A narrower export must not erase what a fuller one gave.
    values = {_STORED[name]: value for name, value in _values(staged).items() if name in given}
    if "resolved" not in given:
        values["resolved_at"] = sa.case((new.status.not_in(UNFINISHED), old.resolved_at))
    updated = connection.execute(t.tickets.update().where(old.id == new.ticket).values(values)).rowcount
    for name, stored in (("customer", "author"), ("description", "comment")):
        if name in given:
            opening = t.ticket_history.update().where(history.ticket_id == new.ticket)
            connection.execute(opening.values({stored: new[name]}))
    indexed = t.ticket_terms.c
    ticket_index.rebuild(
        connection, sa.select(indexed.id).where(indexed.id == new.ticket, indexed.terms != new.terms)
    )
    return updated, kept


def _add(connection: sa.Connection, staged: sa.Table) -> None:
    new, stored = staged.c, t.tickets.c
    last = connection.scalar(sa.select(sa.func.max(stored.id))) or 0
    values = _values(staged)
    rows = sa.select(*values.values()).where(new.ticket.is_(None)).order_by(new.created.nulls_first())
    connection.execute(t.tickets.insert().from_select(list(_STORED.values()), rows))
    opening = {
        "ticket_id": stored.id,
        "author": stored.customer_id,
        "action": sa.literal("opened"),
        "comment": new.description,
        "created_at": sa.func.coalesce(stored.created_at, sa.func.current_timestamp()),
    }
    added = sa.select().where(stored.external_id == new.id, stored.id > last).order_by(stored.id)
    for table, row in ((t.ticket_history, opening), (t.ticket_terms, {"id": stored.id, "terms": new.terms})):
        connection.execute(table.insert().from_select(list(row), added.add_columns(*row.values())))


def _values(staged: sa.Table) -> dict[str, sa.ColumnElement[Any]]:
    new, orders = staged.c, t.orders.c
    order = sa.select(orders.id).where(orders.id == new.order, orders.customer_id == new.customer)
    return {name: new[name] for name in _STORED} | {"order": order.correlate(staged).scalar_subquery()}


def _read_as(export: Export, name: str) -> str:
    pairs = export.seen.get(name, {}).items()
    changed = [f"{theirs} as {ours}" for theirs, ours in pairs if spelling(theirs) != spelling(ours)]
    return listed(changed) or export.columns[name].detail


def _notes(sheet: Sheet, export: Export) -> list[str]:
    notes = [
        text.format(counted(export.counts[key], "ticket"))
        for key, text in _NOTES.items()
        if export.counts[key]
    ]
    if "created" not in export.columns:
        notes.append(
            "No column says when a ticket was opened, so these count in totals but in no period. "
            "If one does, name it with --column created=HEADER."
        )
    used = {export.indexes[name] for name in export.columns}
    if unused := [header for index, header in enumerate(sheet.headers) if header and index not in used]:
        notes.append(f"Columns left out: {listed(unused)}. --table NAME imports every column, for analytics.")
    return notes
