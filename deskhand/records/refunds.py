"""The refund rules, and the record of each refund."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, select

from deskhand.errors import ToolError
from deskhand.records import drivers, orders
from deskhand.records import tables as t
from deskhand.records.column_types import from_cents, to_cents
from deskhand.records.database import reading, writing
from deskhand.toolcalls.context import context

# An order on its way would still arrive after its refund, so it must be cancelled first.
REFUNDABLE = ("delivered", "cancelled")


@dataclass(frozen=True)
class Refund:
    order_id: str
    amount: Decimal
    currency: str
    customer: str


def quote(order_id: str, amount: Decimal | None) -> Refund:
    """Return the refund that `create` would record now. It raises the same errors, and stores nothing."""
    with reading() as connection:
        order = orders.locate(connection, order_id)
        return _recorded(connection, order) or _refund(order, _allowed_cents(order, amount))


def create(order_id: str, reason: str, amount: Decimal | None) -> Refund:
    """Record the order's one refund. A rerun of the same call returns it again."""
    # Each call takes its own lock: between calls, the unique constraint on the order decides.
    with writing(f"refund {context().idempotency_key}") as connection:
        order = orders.locate(connection, order_id)
        # The row is read back, because a racing call's may have been the one that was stored.
        while not (refund := _recorded(connection, order)):
            row = {
                "order_id": order.id,
                "amount_cents": _allowed_cents(order, amount),
                "reason": reason,
                "requested_by": context().user,
                "approved_by": context().approved_by,
                "idempotency_key": context().idempotency_key,
                "created_at": datetime.now(UTC),
            }
            insert = drivers.upsert(connection, t.refunds).on_conflict_do_nothing(index_elements=["order_id"])
            connection.execute(insert, row)
        return refund


def _recorded(connection: Connection, order: Any) -> Refund | None:
    """Return this call's own refund, if it has made one. Raise if another call has."""
    row = connection.execute(select(t.refunds).where(t.refunds.c.order_id == order.id)).first()
    if row is None:
        return None
    if row.idempotency_key != context().idempotency_key:
        raise ToolError(
            f"Order {order.id} has already been refunded ({from_cents(row.amount_cents)} {order.currency}), "
            "and an order can be refunded only once. If that is wrong, please open a ticket."
        )
    return _refund(order, row.amount_cents)


def _allowed_cents(order: Any, amount: Decimal | None) -> int:
    if order.status not in REFUNDABLE:
        raise ToolError(
            f"Order {order.id} is {order.status}, and can be refunded only once it is delivered or "
            "cancelled. To cancel it, please open a ticket."
        )
    total = from_cents(order.total_cents)
    # Through text, so that a float from a direct Python call means what it prints as.
    amount = total if amount is None else Decimal(str(amount))
    if not amount.is_finite() or amount <= 0:
        raise ToolError(f"A refund must be above zero. Order {order.id} cost {total} {order.currency}.")
    if amount > total:
        raise ToolError(
            f"Order {order.id} cost {total} {order.currency}, so no more than that can be refunded."
        )
    if amount != round(amount, 2):
        raise ToolError("A refund must be in whole cents. Please give at most two decimal places.")
    return to_cents(amount)


def _refund(order: Any, cents: int) -> Refund:
    return Refund(order.id, from_cents(cents), order.currency, order.customer_id)
