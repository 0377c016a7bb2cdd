"""Reads the orders and shipments that the caller may see."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, select

from deskhand.errors import ToolError
from deskhand.records import tables as t
from deskhand.records.access import reachable
from deskhand.records.column_types import fold_id, from_cents, local, storable
from deskhand.records.database import reading


@dataclass(frozen=True)
class Item:
    product: str
    quantity: int
    unit_price: Decimal


@dataclass(frozen=True)
class Order:
    order_id: str
    status: t.OrderState
    customer: str
    placed_at: datetime | None
    total: Decimal
    refunded: Decimal | None
    currency: str
    items: list[Item]


@dataclass(frozen=True)
class Shipment:
    tracking_id: str
    carrier: str | None
    shipped_at: datetime | None
    delivered_at: datetime | None


def locate(connection: Connection, typed: str) -> Any:
    """Return the row of the one order that this typed id matches."""
    rows = connection.execute(
        select(t.orders).where(t.orders.c.folded_id == fold_id(typed), reachable(t.orders))
    ).all()
    rows = [row for row in rows if row.id == typed.strip()] or rows
    if not rows:
        raise ToolError(f"I could not find order {storable(typed.strip())}. Please check the order number.")
    if len(rows) > 1:
        choices = " or ".join(sorted(row.id for row in rows))
        raise ToolError(f"That could be order {choices}. Please give the number exactly.")
    return rows[0]


def get(order_id: str) -> Order:
    with reading() as connection:
        order = locate(connection, order_id)
        refunded = connection.scalar(select(t.refunds.c.amount_cents).where(t.refunds.c.order_id == order.id))
        items = connection.execute(
            select(t.order_items).where(t.order_items.c.order_id == order.id).order_by(t.order_items.c.id)
        ).all()
    return Order(
        order_id=order.id,
        status=order.status,
        customer=order.customer_id,
        placed_at=local(order.placed_at),
        total=from_cents(order.total_cents),
        refunded=None if refunded is None else from_cents(refunded),
        currency=order.currency,
        items=[Item(item.product, item.quantity, from_cents(item.price_cents)) for item in items],
    )


def shipments(order_id: str) -> list[Shipment]:
    with reading() as connection:
        order = locate(connection, order_id)
        rows = connection.execute(
            select(t.shipments).where(t.shipments.c.order_id == order.id).order_by(t.shipments.c.id)
        ).all()
    return [Shipment(r.tracking_id, r.carrier, local(r.shipped_at), local(r.delivered_at)) for r in rows]
