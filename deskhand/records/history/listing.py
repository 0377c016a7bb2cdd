"""The newest rows that fit some filters, at a cost that does not grow with the table.

An index on time alone would be read to its end for a filter that few rows meet. So each list has an index that
begins with all that it filters by. Rows that agree in those columns are a group, and there are few groups: one
statement hops from each to the next, the filters choose among them, and another merges their newest rows.

Both read the index from a given place on, and check only afterwards that the rows belong to the group. With an
equality instead, the planner would be free to choose another index, and for rare values it chooses badly.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import Connection, Subquery, Table, Text, bindparam, text

from deskhand.records.column_types import UtcTime, storable

END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)
# Any greater limit means the same, and might not fit in the database's integers.
MAX_ROWS = 2**31 - 1
Group = dict[str, str]
Place = tuple[datetime, str]
"""A row's time and id, which order a list."""


@dataclass(frozen=True)
class Listing:
    """The table has an index on the `fixed` columns, then those of `grouped_by`, then `time` and `id`."""

    table: Table
    time: str
    grouped_by: Sequence[str]
    fixed: dict[str, str] = field(default_factory=dict)
    index_condition: str = "true"

    def groups(self, connection: Connection, fits: Callable[[Group], bool]) -> list[Group]:
        """Return the groups that have rows, have the fixed values, and fit."""
        name, key = self.table.name, self._key
        fixed = [f":{column}" for column in self.fixed]
        start = f"({', '.join(self.fixed)}) <= ({', '.join(fixed)})" if fixed else "true"
        inside = " AND ".join([*(f"g.{column} = :{column}" for column in self.fixed), "true"])
        if connection.dialect.name == "sqlite":
            # Without the time and the plus signs, SQLite would step over every row of the group.
            after = f"({', '.join(key)}, {self.time}) < ({_of('+g', key)}, '')"
            hop = f"{name} n ON n.rowid = ({self._read('rowid', after, '1')})"
            collect = f"json_group_array(json_array({_of('g', key)}))"
        else:
            after = f"({', '.join(key)}) < ({_of('g', key)})"
            hop = f"LATERAL ({self._read(', '.join(key), after, '1')}) n ON true"
            collect = f"CAST(json_agg(json_build_array({_of('g', key)})) AS text)"
        statement = f"""
            WITH RECURSIVE g AS (
                SELECT * FROM ({self._read(", ".join(key), start, "1")}) newest
                UNION ALL SELECT {_of("n", key)} FROM g JOIN {hop} WHERE {inside}
            ) SELECT {collect} FROM g WHERE {inside}
        """
        values = {column: storable(value) for column, value in self.fixed.items()}
        found = json.loads(connection.scalar(text(statement), values) or "[]")
        return list(filter(fits, (dict(zip(key, each, strict=True)) for each in found)))

    def newest(self, connection: Connection, groups: Sequence[Group], before: Place, limit: int) -> Subquery:
        """Return a query for the `id` and `time` of these groups' newest rows, strictly before this place."""
        key, time = self._key, self.time
        earlier = f"({', '.join(key)}, {time}, id) < ({_of('g', key)}, :time, :id)"
        if connection.dialect.name == "sqlite":
            parts = (f"json_extract(value, '$.{column}') AS {column}" for column in key)
            chosen = f"(SELECT {', '.join(parts)} FROM json_each(:groups)) g"
            rows = f"{self.table.name} n ON n.rowid IN ({self._read('rowid', earlier, ':limit')})"
        else:
            chosen = f"json_to_recordset(CAST(:groups AS json)) g({' text, '.join(key)} text)"
            rows = f"LATERAL ({self._read(', '.join([*key, time, 'id']), earlier, ':limit')}) n ON true"
        # As an expression, or SQLite would look the rows up by these columns.
        inside = " AND ".join(f"n.{column} || '' = g.{column}" for column in key)
        statement = f"""
            SELECT n.id, n.{time} AS time FROM {chosen} JOIN {rows} WHERE {inside}
            ORDER BY n.{time} DESC, n.id DESC LIMIT :limit
        """
        query = text(statement).bindparams(
            bindparam("time", before[0], UtcTime()),
            id=storable(before[1]),
            groups=json.dumps(groups),
            limit=min(limit, MAX_ROWS),
        )
        return query.columns(id=Text, time=UtcTime).subquery("page")

    @property
    def _key(self) -> list[str]:
        return [*self.fixed, *self.grouped_by]

    def _read(self, columns: str, start: str, limit: str) -> str:
        order = ", ".join(f"{column} DESC" for column in [*self._key, self.time, "id"])
        where = f"{self.index_condition} AND {start}"
        return f"SELECT {columns} FROM {self.table.name} WHERE {where} ORDER BY {order} LIMIT {limit}"


def use_indexes(connection: Connection) -> None:
    """For this transaction, keep PostgreSQL from reading a whole table or compiling a query on a wrong estimate."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(
            "SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
        )


def _of(alias: str, columns: Sequence[str]) -> str:
    return ", ".join(f"{alias}.{column}" for column in columns)
