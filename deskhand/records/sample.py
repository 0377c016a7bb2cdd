"""A made-up shop for the embedded database, so that there is something to ask about at once."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from sqlalchemy import Connection, Table, delete, select

from deskhand.records import tables as t
from deskhand.records import ticket_index

DAYS = 430
DAY = timedelta(days=1)
KEY = "deskhand-sample-shop"
REGIONS = ["North", "South", "East", "West"]
GIVEN_NAMES = ["Chen", "Dara", "Elif", "Femi", "Hana", "Ivan", "Lena", "Mei", "Omar", "Ravi"]
FAMILY_NAMES = ["Garcia", "Kim", "Li", "Novak", "Okafor", "Wang"]
PRICES = {
    "Backpack": 5990,
    "Desk Lamp": 3450,
    "Headphones": 12900,
    "Keyboard": 8900,
    "Monitor": 24900,
    "Notebook": 650,
    "Office Chair": 31900,
    "Water Bottle": 1995,
}
PROBLEMS = ["The parcel is late", "An item arrived damaged", "Wrong colour", "I need an invoice"]
UNANSWERED = 3
"""How many old tickets staff have overlooked, for the backlog review to find."""


def seed(connection: Connection) -> None:
    shop = _Shop(datetime.now(UTC).replace(microsecond=0))
    shop.fill()
    for table in t.metadata.sorted_tables:
        if rows := shop.rows[table]:
            connection.execute(table.insert(), rows)
    ticket_index.rebuild(connection, select(t.tickets.c.id))


def remove(connection: Connection) -> None:
    """Delete the sample, if it is there. Tickets that real users opened stay."""
    customers = select(t.customers.c.id).where(t.customers.c.is_sample)
    if connection.scalar(customers.limit(1)) is None:
        return
    orders = select(t.orders.c.id).where(t.orders.c.customer_id.in_(customers))
    remove_tickets(connection)
    for table in (t.order_items, t.shipments, t.refunds):
        connection.execute(delete(table).where(table.c.order_id.in_(orders)))
    connection.execute(delete(t.orders).where(t.orders.c.customer_id.in_(customers)))
    connection.execute(delete(t.customers).where(t.customers.c.is_sample))


def remove_tickets(connection: Connection) -> int:
    """Returns how many there were."""
    made_up = select(t.ticket_history.c.ticket_id).where(t.ticket_history.c.idempotency_key == KEY)
    return connection.execute(delete(t.tickets).where(t.tickets.c.id.in_(made_up))).rowcount


class _Shop:
    def __init__(self, now: datetime) -> None:
        self.now = now
        self.random = Random(1001)
        self.staff = Random(1002)
        self.rows: defaultdict[Table, list[dict[str, Any]]] = defaultdict(list)

    def fill(self) -> None:
        self.order(self.customer("ada", "Ada Park"), 6 * DAY, "delivered", {"Headphones": 1, "Notebook": 2})
        self.order(self.customer("bo", "Bo Zhang"), 3 * DAY, "shipped", {"Keyboard": 1})
        names = [f"{given} {family}" for given in GIVEN_NAMES for family in FAMILY_NAMES]
        others = [self.customer(name.lower().replace(" ", "_"), name) for name in names]
        # Every day has an order, so that no period which a newcomer asks about is empty.
        for day in reversed(range(DAYS)):
            self.random_order(self.random.choice(others), day * DAY)
            if self.random.random() < 0.9 - 0.6 * day / DAYS:
                self.random_order(self.random.choice(others), (day + self.random.random()) * DAY)
        old = [each for each in self.rows[t.tickets] if each["created_at"] < self.now - 10 * DAY]
        for ticket in old[-UNANSWERED:]:
            ticket |= {"status": "open", "first_reply_at": None, "resolved_at": None}

    def add(self, table: Table, **row: Any) -> None:
        self.rows[table].append(row)

    def customer(self, user: str, name: str) -> str:
        self.add(t.customers, id=user, name=name, region=self.random.choice(REGIONS), is_sample=True)
        return user

    def random_order(self, customer: str, age: timedelta) -> None:
        products = self.random.sample(list(PRICES), self.random.randint(1, 3))
        status = ["pending", "processed", "shipped", "shipped", "delivered"][min(age.days, 4)]
        if age > DAY and self.random.random() < 0.04:
            status = "cancelled"
        order = self.order(customer, age, status, {name: self.random.randint(1, 2) for name in products})
        if status == "cancelled":
            self.refund(order, "Cancelled before shipping", after=DAY)
        elif age > 8 * DAY and self.random.random() < 0.05:
            self.refund(order, "Returned", after=8 * DAY)
        if age > 4 * DAY and self.random.random() < 0.15:
            self.ticket(order)

    def order(self, customer: str, age: timedelta, status: str, items: dict[str, int]) -> dict[str, Any]:
        order_id, placed = f"ORD-{1001 + len(self.rows[t.orders])}", self.now - age
        total = sum(PRICES[product] * quantity for product, quantity in items.items())
        self.add(
            t.orders, id=order_id, customer_id=customer, status=status, total_cents=total, placed_at=placed
        )
        for name, quantity in items.items():
            self.add(
                t.order_items, order_id=order_id, product=name, quantity=quantity, price_cents=PRICES[name]
            )
        if status in ("shipped", "delivered"):
            self.add(
                t.shipments,
                order_id=order_id,
                tracking_id=f"TRK{self.random.randrange(10**8):08}",
                carrier=self.random.choice(["DHL", "SF Express", "UPS"]),
                shipped_at=placed + 2 * DAY,
                delivered_at=placed + 4 * DAY if status == "delivered" else None,
            )
        return self.rows[t.orders][-1]

    def refund(self, order: dict[str, Any], reason: str, after: timedelta) -> None:
        at = order["placed_at"] + after
        self.add(
            t.refunds, order_id=order["id"], amount_cents=order["total_cents"], reason=reason, created_at=at
        )

    def ticket(self, order: dict[str, Any]) -> None:
        number, customer = len(self.rows[t.tickets]) + 1, order["customer_id"]
        opened = order["placed_at"] + 4 * DAY
        resolved = opened + self.random.uniform(1, 30) * DAY
        replied = min(opened + self.staff.uniform(0.01, 1.5) * DAY, resolved)
        handed_off = self.staff.random() < 0.25
        self.add(
            t.tickets,
            id=number,
            kind="hand_off" if handed_off else "support",
            customer_id=customer,
            order_id=order["id"],
            status="resolved" if resolved < self.now else self.random.choice(["open", "in_progress"]),
            priority=self.random.choice(["low", "normal", "normal", "high"]),
            subject=self.random.choice(PROBLEMS),
            created_at=opened,
            first_reply_at=replied if replied < self.now else None,
            resolved_at=resolved if resolved < self.now else None,
        )
        self.add(
            t.ticket_history,
            ticket_id=number,
            author=customer,
            action="handed_off" if handed_off else "opened",
            idempotency_key=KEY,
            created_at=opened,
        )
