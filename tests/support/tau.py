"""The retail shop of tau-bench (Sierra Research, MIT), loaded as a team would load its own."""

import json
from decimal import Decimal

from deskhand.records.loading import load_shop
from tests.support.needs import shared_data


def load_tau_shop():
    """Load the shop into the current database, and return tau's own orders by id."""
    users, orders = (
        json.loads((shared_data("tau") / name).read_text(), parse_float=Decimal)
        for name in ("users.json", "orders.json")
    )
    customers = [
        {"id": user_id, "name": " ".join(user["name"].values()), "region": user["address"]["state"]}
        for user_id, user in users.items()
    ]
    load_shop(customers, map(_order, orders.values()), currency="USD")
    return orders


def _order(order):
    paid = {entry["transaction_type"]: entry["amount"] for entry in order["payment_history"]}
    return {
        "id": order["order_id"],
        "customer_id": order["user_id"],
        "status": order["status"],
        "total": paid["payment"],
        "items": [{"product": item["name"], "price": item["price"]} for item in order["items"]],
        "shipments": [{"tracking_id": id_} for sent in order["fulfillments"] for id_ in sent["tracking_id"]],
        "refund": {"amount": paid["refund"]} if "refund" in paid else None,
    }
