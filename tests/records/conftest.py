import pytest

from deskhand.records.loading import load_shop
from tests.records.helpers import CUSTOMERS, order


@pytest.fixture
def shop(database):
    items = [{"product": "Lamp", "quantity": 2, "price": "29.95"}]
    parcels = [{"tracking_id": "TRK1", "shipped_at": "2026-01-06T00:00:00Z"}, {"tracking_id": "TRK2"}]
    first = order("ORD-1", placed_at="2026-01-05T20:00:00Z", items=items, shipments=parcels)
    load_shop(CUSTOMERS, [first, order("ORD-2", customer_id="bo")], currency="USD")
