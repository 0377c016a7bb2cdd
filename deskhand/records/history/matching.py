"""Finding the newest threads that have some terms.

An index lists its matches in no useful order, so it is slow for a common word. Reading threads newest first is slow
for a rare one. A search takes turns at both, with more effort each round, until it has a page.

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

# How many threads the first round reads, and how many candidates it takes from one part of the index.
FIRST_READ, FIRST_CANDIDATES = 150, 4000
_TERMS_COUNTED, _TERMS_ASKED, _GROUPS_ASKED = 12, 3, 8
# It stops at a part with too many candidates, or once it has enough. Those of the first part do not count
# towards that, since they may all be newer than the page.
_BY_PART = text("""
    WITH RECURSIVE asked (part, ids, total) AS (
        SELECT deskhand_part(:before) + 1, CAST('{}' AS text[]), CAST(NULL AS integer)
        UNION ALL
        SELECT asked.part - 1, found.ids, coalesce(total + cardinality(found.ids), 0) FROM asked, LATERAL (
            SELECT ARRAY(
                SELECT thread_id FROM deskhand_thread_terms WHERE deskhand_in_part(part, labels || terms)
                    @@ CAST(replace(:query, '#', (asked.part - 1) || '/') AS tsquery)
                LIMIT :most
            ) AS ids OFFSET 0
        ) found
        WHERE asked.part > 0 AND coalesce(total, 0) < :enough AND cardinality(asked.ids) < :most
    )
    SELECT string_agg(array_to_string(ids, E'\\n'), E'\\n') FILTER (WHERE cardinality(ids) BETWEEN 1 AND :most - 1),
        min(part) FILTER (WHERE cardinality(ids) < :most)
    FROM asked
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
        effort = 1
        while place and len(found) < limit:
            more, reached = self._read_threads(place, effort * FIRST_READ)
            found += more
            if not reached or len(found) >= limit:
                break
            if effort == 1:
                counts = self._count_terms(before)
                rarest = sorted(counts, key=counts.__getitem__)[:_TERMS_ASKED]
                # What most threads have costs more to look up than to check afterwards.
                terms = rarest if counts[rarest[0]] else rarest[:1]
                query = self._query(terms, self._labels()[:1] if self._sees_few(before, reached) else [])
            else:
                query = self._query(rarest, self._labels())
            more, place = self._ask_index(query, reached, effort, limit - len(found))
            found += more
            effort *= 2
        return found[:limit]

    def _read_threads(self, before: Place, most: int) -> tuple[list[str], Place | None]:
        """Check the next threads. Return those that match, and the place reached, or None at the end."""
        page = self.listing.newest(self.connection, self.groups, before, most)
        position = func.row_number().over(order_by=(page.c.time.desc(), page.c.id.desc()))
        checked = select(
            page, self._matches(page.c.id).label("matches"), position.label("position")
        ).subquery()
        wanted = select(checked).where(checked.c.matches | (checked.c.position == most))
        rows = self.connection.execute(wanted.order_by(checked.c.position)).all()
        reached = (rows[-1].time, rows[-1].id) if rows and rows[-1].position == most else None
        return [row.id for row in rows if row.matches], reached

    def _count_terms(self, before: Place) -> dict[str, int]:
        """Count how many of the next threads have each of the longest terms."""
        terms = sorted(self.terms, key=len, reverse=True)[:_TERMS_COUNTED]
        if len(terms) == 1:
            return {terms[0]: 0}
        page = self.listing.newest(self.connection, self.groups, before, FIRST_READ)
        sample = page.join(t.thread_terms, t.thread_terms.c.thread_id == page.c.id)
        counts = select(*(func.count().filter(self._has(term)) for term in terms)).select_from(sample)
        return dict(zip(terms, self.connection.execute(counts).one(), strict=True))

    def _sees_few(self, before: Place, reached: Place) -> bool:
        """Whether the first round's threads were under half of all those in the same stretch of time."""
        time = t.threads.c.updated_at
        every = select(time).where(time >= reached[0], time < before[0]).order_by(time)
        return self.connection.scalar(every.offset(2 * FIRST_READ).limit(1)) is not None

    def _query(self, terms: Sequence[str], labels: Sequence[str]) -> str:
        if self.connection.dialect.name == "sqlite":
            return full_text.all_of(self.connection, dict.fromkeys(terms, True))
        # `#` stands for the part.
        return " & ".join([full_text.all_of(self.connection, {f"#{term}": True for term in terms}), *labels])

    def _labels(self) -> list[str]:
        """Return what lets GIN leave out other owners' threads, and then those of other roles and graphs."""
        labels = [_label(self.groups[0]["owner"])] if "owner" in self.listing.fixed else []
        if len(self.groups) <= _GROUPS_ASKED:
            labels.append(f"({' | '.join(_label(group['roles'] + group['graph']) for group in self.groups)})")
        return labels

    def _ask_index(
        self, query: str, before: Place, effort: int, limit: int
    ) -> tuple[list[str], Place | None]:
        """Return the matches as far back as this effort reaches, and that place, or None at the end."""
        most = effort * FIRST_CANDIDATES
        if self.connection.dialect.name == "sqlite":
            numbers = select(column("rowid", Integer)).select_from(table(FTS)).where(column(FTS).match(query))
            if self.connection.scalar(numbers.offset(most).limit(1)) is not None:
                return [], before
            listed = select(t.thread_terms.c.thread_id).where(t.thread_terms.c.number.in_(numbers))
            return self._check(t.threads.c.id.in_(listed), before, limit), None
        values = {
            "query": query,
            "before": before[0],
            "most": most,
            "enough": min(2 * limit * effort**2, most),
        }
        ids, last_whole_part = self.connection.execute(_BY_PART, values).one()
        among = t.threads.c.id == func.any(func.string_to_array(ids, "\n"))
        found = self._check(among, before, limit) if ids else []
        if last_whole_part == 0:
            return found, None
        part = t.search_parts.c
        start = self.connection.scalar(select(part.starts_at).where(part.number == last_whole_part))
        return found, min(before, (start, "")) if start else before

    def _check(self, candidates: ColumnElement[bool], before: Place, limit: int) -> list[str]:
        """Return the newest of the candidates that have every term, are in the groups and come before this place."""
        thread, key = t.threads.c, list(self.groups[0])
        # Each thread is looked up by its id first, or the planner may go through all of them in order of time.
        columns = select(thread.id, thread.updated_at, *(thread[name] for name in key))
        rows = columns.where(candidates).cte().prefix_with("MATERIALIZED")
        fitting = select(rows.c.id, rows.c.updated_at).where(
            tuple_(*(rows.c[name] for name in key)).in_([tuple(group.values()) for group in self.groups]),
            tuple_(rows.c.updated_at, rows.c.id) < tuple_(literal(before[0], UtcTime), literal(before[1])),
        )
        # Sorted first, so that terms are read only until the page is full.
        newest = fitting.order_by(rows.c.updated_at.desc(), rows.c.id.desc()).offset(0).subquery()
        query = select(newest.c.id).where(self._matches(newest.c.id))
        return list(
            self.connection.scalars(
                query.order_by(newest.c.updated_at.desc(), newest.c.id.desc()).limit(limit)
            )
        )

    def _matches(self, id: ColumnElement[str]) -> ColumnElement[bool]:
        return (
            select(and_(*map(self._has, self.terms)))
            .where(t.thread_terms.c.thread_id == id)
            .scalar_subquery()
        )

    def _has(self, term: str) -> ColumnElement[bool]:
        position: Any = func.instr if self.connection.dialect.name == "sqlite" else func.strpos
        found: ColumnElement[bool] = position(t.thread_terms.c.terms, f" {term}") > 0
        return found


def _label(value: str) -> str:
    """Return the term that the database's `deskhand_label` makes of this value, as part of a query."""
    return f"'#={hashlib.sha256(value.encode()).hexdigest()[:10]}'"
