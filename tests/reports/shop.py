from datetime import UTC, datetime

from tests.metrics.test_shop import load, order


def sale(day, cents, product="Lamp", **more):
    return order(at=datetime.fromisoformat(day).replace(tzinfo=UTC), items=[(product, 1, cents)], **more)


def sell(database, *sales):
    load(database, sales)
