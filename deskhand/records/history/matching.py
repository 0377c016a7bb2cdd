"""Finding the newest threads that have some terms.

An index lists its matches in no useful order, so it is slow for a common word. Reading threads newest first is slow
for a rare one. A search takes turns at both, with twice the effort each round, until it has a page.

GIN reads all the matches of a prefix before it gives the first. So on PostgreSQL time is divided into parts of about
5,000 threads, each term begins with the part of its thread's last change, and a search goes back a part at a time.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    and_,
    column,
    func,
    literal,
    select,
    table,
    text,
    tuple_,
)

from deskhand.records import full_text
from deskhand.records.column_types import UtcTime
from deskhand.records.history import tables as t
from deskhand.records.history.listing import Group, Listing, Place
from deskhand.records.history.search import FTS

FIRST_EFFORT = 250
_TERMS_COUNTED, _TERMS_ASKED, _GROUPS_ASKED = 12, 3, 8
# The parts are read lazily and in order, so the limit ends the scan.
_BY_PART = text("""
    SELECT array_agg(thread_id), array_agg(part),
        (SELECT starts_at FROM deskhand_search_parts WHERE number = min(part) + 1)
    FROM (
        SELECT found.thread_id, parts.part FROM generate_series(deskhand_part(:before), 0, -1) parts(part), LATERAL (
            SELECT thread_id FROM deskhand_thread_terms
            WHERE deskhand_in_part(part, labels || terms)
                @@ CAST(replace(:query, '#', parts.part || '/') AS tsquery)
            OFFSET 0
        ) found LIMIT :most
    ) candidates
""")


@dataclass(frozen=True)
class Search:
    connection: Connection
    listing: Listing
    groups: Sequence[Group]
    terms: Sequence[str]

    def newest(self, before: Place, limit: int) -> list[str]:
        """Return the ids of the newest matching threads in the groups, strictly before this place."""
        found: list[str] = []
        place: Place | None = before
        effort, rarest = FIRST_EFFORT, None
        while place:
            more, reached = self._read_threads(place, effort)
            found += more
            if not reached or len(found) >= limit:
                break
            if rarest is None:
                rarest = self._rarest_first(place)
                # Usually enough, and a common term costs more to look up than to check afterwards.
                query = self._query(rarest[:1], with_labels=False)
            else:
                query = self._query(rarest[:_TERMS_ASKED], with_labels=True)
            more, place = self._ask_index(query, reached, 2 * effort, limit - len(found))
            found += more
            if len(found) >= limit:
                break
            effort *= 2
        return found[:limit]

    def _read_threads(self, before: Place, most: int) -> tuple[list[str], Place | None]:
        """Check the next threads. Return those that match, and the place reached, or None at the end."""
        page = self.listing.newest(self.connection, self.groups, before, most)
        matches = select(and_(*map(self._has, self.terms))).where(t.thread_terms.c.thread_id == page.c.id)
        position = func.row_number().over(order_by=(page.c.time.desc(), page.c.id.desc()))
        checked = select(
            page, matches.scalar_subquery().label("matches"), position.label("position")
        ).subquery()
        wanted = select(checked).where(checked.c.matches | (checked.c.position == most))
        rows = self.connection.execute(wanted.order_by(checked.c.position)).all()
        reached = (rows[-1].time, rows[-1].id) if rows and rows[-1].position == most else None
        return [row.id for row in rows if row.matches], reached

    def _rarest_first(self, before: Place) -> list[str]:
        """Order the longest terms by how many of the next threads have each."""
        terms = sorted(self.terms, key=len, reverse=True)[:_TERMS_COUNTED]
        if len(terms) == 1:
            return terms
        page = self.listing.newest(self.connection, self.groups, before, FIRST_EFFORT // 2 + 1)
        sample = page.join(t.thread_terms, t.thread_terms.c.thread_id == page.c.id)
        counts = select(*(func.count().filter(self._has(term)) for term in terms)).select_from(sample)
        count_of = dict(zip(terms, self.connection.execute(counts).one(), strict=True))
        return sorted(terms, key=lambda term: count_of[term])

    def _query(self, terms: Sequence[str], with_labels: bool) -> str:
        if self.connection.dialect.name == "sqlite":
            return full_text.all_of(self.connection, dict.fromkeys(terms, True))
        # `#` stands for the part.
        query = full_text.all_of(self.connection, {f"#{term}": True for term in terms})
        if with_labels and "owner" in self.listing.fixed:
            query += f" & {_label(self.groups[0]['owner'])}"
        if with_labels and len(self.groups) <= _GROUPS_ASKED:
            query += f" & ({' | '.join(_label(group['roles'] + group['graph']) for group in self.groups)})"
        return query

    def _ask_index(self, query: str, before: Place, most: int, limit: int) -> tuple[list[str], Place | None]:
        """Return the matches as far back as `most` candidates reach, and that place, or None at the end."""
        if self.connection.dialect.name == "sqlite":
            numbers = select(column("rowid", Integer)).select_from(table(FTS)).where(column(FTS).match(query))
            if self.connection.scalar(numbers.offset(most).limit(1)) is not None:
                return [], before
            return self._check(t.thread_terms.c.number.in_(numbers), before, limit), None
        values = {"query": query, "before": before[0], "most": most}
        ids, parts, end_of_last_part = self.connection.execute(_BY_PART, values).one()
        reached = None
        if ids and len(ids) == most:
            # The last part may have more.
            last_part = min(parts)
            ids = [id for id, part in zip(ids, parts, strict=True) if part > last_part]
            reached = min(before, (end_of_last_part, "")) if end_of_last_part else before
        if not ids:
            return [], reached
        among = t.thread_terms.c.thread_id == func.any(func.string_to_array("\n".join(ids), "\n"))
        return self._check(among, before, limit), reached

    def _check(self, candidates: ColumnElement[bool], before: Place, limit: int) -> list[str]:
        thread, key = t.threads.c, list(self.groups[0])
        found = select(t.thread_terms.c.thread_id).where(candidates, *map(self._has, self.terms))
        # Each thread is looked up by its id first, or the planner may go through all of them in order of time.
        columns = select(thread.id, thread.updated_at, *(thread[name] for name in key))
        rows = columns.where(thread.id.in_(found)).cte().prefix_with("MATERIALIZED")
        query = select(rows.c.id).where(
            tuple_(*(rows.c[name] for name in key)).in_([tuple(group.values()) for group in self.groups]),
            tuple_(rows.c.updated_at, rows.c.id) < tuple_(literal(before[0], UtcTime), literal(before[1])),
        )
        return list(
            self.connection.scalars(query.order_by(rows.c.updated_at.desc(), rows.c.id.desc()).limit(limit))
        )

    def _has(self, term: str) -> ColumnElement[bool]:
        position: Any = func.instr if self.connection.dialect.name == "sqlite" else func.strpos
        found: ColumnElement[bool] = position(t.thread_terms.c.terms, f" {term}") > 0
        return found


def _label(value: str) -> str:
    """Return the term that the database's `deskhand_label` makes of this value, as part of a query."""
    return f"'#={hashlib.sha256(value.encode()).hexdigest()[:10]}'"
