"""Orders and refunds. docs/front-desk.md shows how to point these at your own order system."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import Field, WithJsonSchema

from deskhand import Approval, tool
from deskhand.records import orders, refunds
from deskhand.records.database import or_try_later
from deskhand.records.orders import Order, Shipment
from deskhand.records.refunds import Refund
from deskhand.records.ticket_search import Ticket
from tools._phrases import NOT_FOR, PHRASES
from tools.tickets import ROLES, Id, find_tickets

Reason = Annotated[str, Field(min_length=1, max_length=1000)]
# A plain number for the model, an exact Decimal here.
Amount = Annotated[Decimal, WithJsonSchema({"type": "number"})]


@dataclass(frozen=True)
class OrderStatus(Order):
    shipments: list[Shipment]
    open_tickets: list[Ticket]
    note: str | None


@tool(read_only=True, roles=ROLES)
def get_order(order_id: Id) -> Order:
    """Get an order's status, items and total. Use for what was bought; not for tracking a parcel.

    Args:
        order_id: The order number, such as ORD-1001.
    """
    return orders.get(order_id)


@tool(read_only=True, roles=ROLES)
def get_shipment(order_id: Id) -> list[Shipment]:
    """Get the parcels sent for an order. Use for tracking numbers and delivery dates; not for prices.

    Args:
        order_id: The order number, such as ORD-1001.
    """
    return orders.shipments(order_id)


@tool(
    read_only=True,
    roles=ROLES,
    examples=PHRASES["check_order_status"],
    counterexamples=NOT_FOR["check_order_status"],
)
def check_order_status(order_id: Id) -> OrderStatus:
    """Look up one order: its status, items, tracking, refund and open tickets.

    Use when someone asks where an order is or what has happened to it; not to change or refund it.

    Args:
        order_id: The order number, such as ORD-1001.
    """
    order = get_order(order_id)
    shipments = get_shipment(order.order_id)
    page = find_tickets(order.order_id, status="open")
    note = "This order has more open tickets than these." if page.next_page else None
    return OrderStatus(**vars(order), shipments=shipments, open_tickets=page.tickets, note=note)


def refund_approval(order_id: str, reason: str, amount: Decimal | None = None) -> Approval:
    """Staff are asked only about a refund that can be made, and see exactly what it is."""
    refund = refunds.quote(order_id, amount)
    summary = (
        f"Refund {refund.amount} {refund.currency} of order {refund.order_id} to customer {refund.customer}."
    )
    return Approval("staff", summary)


@tool(
    idempotent=True,
    approval=refund_approval,
    roles=ROLES,
    examples=PHRASES["request_refund"],
    counterexamples=NOT_FOR["request_refund"],
)
def request_refund(order_id: Id, reason: Reason, amount: Amount | None = None) -> Refund:
    """Refund a delivered or cancelled order, once staff approve. An order can be refunded only once.

    Use when the customer asks for their money back; not for questions on policy or on an earlier refund.

    Args:
        order_id: The order number, such as ORD-1001.
        reason: Why, in the customer's words.
        amount: How much, such as 12.50, if only part is wanted. Leave it out to refund the whole order.
    """
    with or_try_later():
        refund = refunds.create(order_id, reason, amount)
    # That is a record, and moves no money. Call your payment provider here, with context().idempotency_key.
    return refund
