"""LangGraph's long-term store, in the records' database. It searches by filter, not by meaning."""

import asyncio
import json
import operator
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)
from sqlalchemy import ColumnElement, Connection, and_, delete, or_, select, true, update

from deskhand.codec import dumps
from deskhand.errors import InvalidInput
from deskhand.records import database, drivers
from deskhand.records.tables import store_items as items
from deskhand.toolcalls.context import context_in_job

_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class SqlStore(BaseStore):
    supports_ttl = True

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """In order, and in one transaction."""
        ops, now = list(ops), datetime.now(UTC)
        writes = any(isinstance(op, PutOp) for op in ops)
        with database.writing("store") if writes else database.engine().begin() as connection:
            return [_run(connection, op, now) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))


def expire(departed: Collection[str], cutoff: datetime) -> None:
    """Delete the items whose time to live is over, and these users' own that have none and are older than `cutoff`."""
    is_theirs = and_(items.c.user_id.in_(departed), items.c.updated_at < cutoff, items.c.expires_at.is_(None))
    is_expired = or_(items.c.expires_at <= datetime.now(UTC), is_theirs)
    with database.reading() as connection:
        if connection.scalar(select(items.c.key).where(is_expired).limit(1)) is None:
            return
    with database.writing("store") as connection:
        connection.execute(delete(items).where(is_expired))


def _run(connection: Connection, op: Op, now: datetime) -> Result:
    if isinstance(op, PutOp):
        _put(connection, op, now)
        return None
    if isinstance(op, ListNamespacesOp):
        return _namespaces(connection, op, now)
    if isinstance(op, GetOp):
        rows = connection.execute(select(items).where(_is(op.namespace, op.key), _is_live(now))).all()
    else:
        rows = _search(connection, op, now)
    for row in rows if op.refresh_ttl else ():
        if row.ttl_minutes:
            same = and_(items.c.namespace == row.namespace, items.c.key == row.key)
            connection.execute(
                update(items).where(same).values(expires_at=now + timedelta(minutes=row.ttl_minutes))
            )
    if isinstance(op, GetOp):
        return Item(**_fields(rows[0])) if rows else None
    return [SearchItem(**_fields(row)) for row in rows]


def _put(connection: Connection, op: PutOp, now: datetime) -> None:
    if op.value is None:
        connection.execute(delete(items).where(_is(op.namespace, op.key)))
        return
    try:
        value = dumps(dict(op.value))
    except (TypeError, ValueError) as error:
        raise InvalidInput(
            f"The store holds plain JSON ({error}); pass dates and money as strings."
        ) from None
    if op.ttl:
        connection.execute(delete(items).where(items.c.expires_at <= now))
    expires_at = now + timedelta(minutes=op.ttl) if op.ttl else None
    changes = {"value": value, "updated_at": now, "ttl_minutes": op.ttl, "expires_at": expires_at}
    job = context_in_job()
    changes["user_id"] = job.user if job and job.user in (*op.namespace, op.key) else None
    row = {"namespace": encode_namespace(op.namespace), "key": dumps(op.key), "created_at": now, **changes}
    insert = drivers.upsert(connection, items).values(row)
    connection.execute(insert.on_conflict_do_update(index_elements=["namespace", "key"], set_=changes))


def _search(connection: Connection, op: SearchOp, now: datetime) -> list[Any]:
    """Newest first."""
    query = select(items).where(_is_under(op.namespace_prefix), _is_live(now))
    query = query.order_by(items.c.updated_at.desc(), items.c.namespace, items.c.key)
    if not op.filter:
        return list(connection.execute(query.offset(op.offset).limit(op.limit)))
    with connection.execute(query.execution_options(yield_per=500)) as rows:
        fitting = (row for row in rows if _fits(json.loads(row.value), op.filter))
        return list(islice(fitting, op.offset, op.offset + op.limit))


def _namespaces(connection: Connection, op: ListNamespacesOp, now: datetime) -> list[tuple[str, ...]]:
    conditions = op.match_conditions or ()
    prefixes = (each.path for each in conditions if each.match_type == "prefix" and "*" not in each.path)
    query = select(items.c.namespace).distinct().where(_is_live(now), *map(_is_under, prefixes))
    stored: Iterator[tuple[str, ...]] = map(_decode_namespace, connection.scalars(query))
    found = {each[: op.max_depth] for each in stored if all(_matches(each, one) for one in conditions)}
    return sorted(found)[op.offset : op.offset + op.limit]


def _matches(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return size <= len(namespace) and all(
        want in ("*", have) for want, have in zip(condition.path, labels, strict=True)
    )


def _fits(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    if any(key.startswith("$") for key in wanted):
        return all(_compare(value, name, other) for name, other in wanted.items())
    return isinstance(value, dict) and all(_fits(value.get(key), each) for key, each in wanted.items())


def _compare(value: Any, name: str, other: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == other) == (name == "$eq")
    if name not in _COMPARISONS:
        raise InvalidInput(f"The store has no operator {name!r}; use $eq, $ne, {', '.join(_COMPARISONS)}.")
    try:
        return bool(_COMPARISONS[name](value, other))
    except TypeError:  # A missing field, or text against a number.
        return False


def encode_namespace(labels: Iterable[str]) -> str:
    """Each label as JSON, and a new line after it. A namespace then starts with those that it is under."""
    return "".join(f"{dumps(label)}\n" for label in labels)


def _decode_namespace(stored: str) -> tuple[str, ...]:
    return tuple(json.loads(label) for label in stored.split("\n")[:-1])


def _is(namespace: Iterable[str], key: str) -> ColumnElement[bool]:
    return and_(items.c.namespace == encode_namespace(namespace), items.c.key == dumps(key))


def _is_under(labels: Iterable[str]) -> ColumnElement[bool]:
    # A range and not LIKE, which SQLite matches in any case, and which needs an index of its own.
    prefix = encode_namespace(labels)
    return and_(items.c.namespace >= prefix, items.c.namespace < f"{prefix}~") if prefix else true()


def _is_live(now: datetime) -> ColumnElement[bool]:
    return or_(items.c.expires_at.is_(None), items.c.expires_at > now)


def _fields(row: Any) -> dict[str, Any]:
    place = {"namespace": _decode_namespace(row.namespace), "key": json.loads(row.key)}
    return place | {
        "value": json.loads(row.value),
        "created_at": row.created_at,
        "updated_at": row.updated_at,
    }
