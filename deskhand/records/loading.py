"""Loads a team's own customers and orders in bulk."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import islice
from typing import Annotated, Any, Self, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, StringConstraints, ValidationError, model_validator
from sqlalchemy import Connection, Table, delete, select

from deskhand.errors import InvalidInput
from deskhand.records import drivers, sample
from deskhand.records import tables as t
from deskhand.records.column_types import fold_id, to_cents
from deskhand.records.database import writing

BATCH = 500
Id = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00]*$")
]
Money = Annotated[Decimal, Field(ge=0, lt=10**12, decimal_places=2)]


class _Input(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    pass


class _Record(_Input):
    id: Id


class Customer(_Record):
    name: str
    region: str | None = None


class Item(_Input):
    product: str
    quantity: int = Field(1, ge=1, lt=2**31)
    price: Money


class Shipment(_Input):
    tracking_id: Id
    carrier: str | None = None
    shipped_at: AwareDatetime | None = None
    delivered_at: AwareDatetime | None = None


class Refund(_Input):
    amount: Annotated[Money, Field(gt=0)]
    reason: str | None = None
    created_at: AwareDatetime | None = None


class Order(_Record):
    customer_id: Id
    status: t.OrderState
    total: Money
    placed_at: AwareDatetime | None = None
    items: list[Item] = []
    shipments: list[Shipment] = []
    refund: Refund | None = None

    @model_validator(mode="after")
    def _refund_fits(self) -> Self:
        if self.refund and self.refund.amount > self.total:
            raise ValueError("its refund is above its total")
        return self


R = TypeVar("R", bound=_Record)


def load_shop(
    customers: Iterable[Mapping[str, Any]], orders: Iterable[Mapping[str, Any]], *, currency: str
) -> None:
    """Store customers and orders, all or nothing. The classes above give the fields of each.

    A record whose id is known replaces the stored one, except that a stored refund is never changed.
    The sample shop is removed, so that made-up sales never count among real ones.
    """
    if not (len(currency) == 3 and currency.isascii() and currency.isalpha() and currency.isupper()):
        raise _load_failed(f"The currency {currency!r} is not a code such as 'USD' or 'CNY'")
    with writing("load") as connection:
        sample.remove(connection)
        if (stored := connection.scalar(select(t.orders.c.currency).limit(1))) not in (None, currency):
            raise _load_failed(f"The shop's orders are in {stored}, and sums cannot mix that with {currency}")
        for people in _batches(Customer, customers):
            _replace(connection, t.customers, [person.model_dump() for person in people])
        for batch in _batches(Order, orders):
            _check_customers(connection, batch)
            _store_orders(connection, batch, currency)


def _batches(model: type[R], rows: Iterable[Mapping[str, Any]]) -> Iterator[list[R]]:
    records = _validated(model, rows)
    while batch := list(islice(records, BATCH)):
        yield batch


def _validated(model: type[R], rows: Iterable[Mapping[str, Any]]) -> Iterator[R]:
    seen = set()
    for position, row in enumerate(rows, 1):
        try:
            record = model.model_validate(row)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"])) or "as a whole"
            raise _load_failed(
                f"{model.__name__} number {position} is wrong ({field}: {first['msg']})"
            ) from None
        if record.id in seen:
            raise _load_failed(f"{model.__name__} {record.id} is listed twice")
        seen.add(record.id)
        yield record


def _check_customers(connection: Connection, batch: list[Order]) -> None:
    named = {order.customer_id for order in batch}
    known = set(connection.scalars(select(t.customers.c.id).where(t.customers.c.id.in_(named))))
    for order in batch:
        if order.customer_id not in known:
            raise _load_failed(f"Order {order.id} names the unknown customer {order.customer_id!r}")


def _store_orders(connection: Connection, batch: list[Order], currency: str) -> None:
    orders, items, shipments, refunds = [], [], [], []
    for order in batch:
        link = {"order_id": order.id}
        orders.append(
            order.model_dump(include={"id", "customer_id", "status", "placed_at"})
            | {"folded_id": fold_id(order.id), "total_cents": to_cents(order.total), "currency": currency}
        )
        items += [link | _in_cents(item, "price") for item in order.items]
        shipments += [link | shipment.model_dump() for shipment in order.shipments]
        if order.refund:
            refunds.append(link | _in_cents(order.refund, "amount"))

    _replace(connection, t.orders, orders)
    for table, rows in ((t.order_items, items), (t.shipments, shipments)):
        connection.execute(delete(table).where(table.c.order_id.in_([order.id for order in batch])))
        if rows:
            connection.execute(table.insert(), rows)
    if refunds:
        insert = drivers.upsert(connection, t.refunds).on_conflict_do_nothing(index_elements=["order_id"])
        connection.execute(insert, refunds)


def _in_cents(record: BaseModel, field: str) -> dict[str, Any]:
    return record.model_dump(exclude={field}) | {f"{field}_cents": to_cents(getattr(record, field))}


def _replace(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    insert = drivers.upsert(connection, table)
    new = {name: insert.excluded[name] for name in rows[0] if name != "id"}
    connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=new), rows)


def _load_failed(what: str) -> InvalidInput:
    return InvalidInput(f"{what}. Nothing was loaded; fix that and load again.")
