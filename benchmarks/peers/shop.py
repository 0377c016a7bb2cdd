"""The prompt and the six tools that every system binds. They do no I/O, so only the system is timed."""

from typing import Literal

PROMPT = "You work at a shop's support desk. Look an order up before you act on it, and answer briefly."


def find_order(order_id: str) -> dict:
    """Fetch an order, with its status and its parcel.

    Args:
        order_id: The order number, such as ORD-1001.
    """
    return {
        "order_id": order_id,
        "status": "shipped",
        "parcel": order_id.replace("ORD", "PCL"),
        "email": "ada@example.com",
        "items": [{"name": "Desk lamp", "quantity": 2, "price": 24.5}],
    }


def open_ticket(parcel: str, summary: str) -> dict:
    """Open a ticket about a parcel, for the shop's staff.

    Args:
        parcel: The parcel's number, from the order.
        summary: What is wrong, in one sentence.
    """
    return {"reference": parcel.replace("PCL", "REF"), "summary": summary}


def open_claim(parcel: str, summary: str) -> dict:
    """Open a claim about a parcel, with its carrier.

    Args:
        parcel: The parcel's number, from the order.
        summary: What is wrong, in one sentence.
    """
    return {"reference": parcel.replace("PCL", "REF"), "summary": summary}


def search_help(query: str, limit: int = 5) -> list:
    """Search the help pages.

    Args:
        query: A few words to look for.
        limit: How many pages at most.
    """
    return [f"About {query}"][:limit]


def change_delivery(order_id: str, speed: Literal["standard", "express"]) -> dict:
    """Change how an order is delivered.

    Args:
        order_id: The order number, such as ORD-1001.
        speed: The new kind of delivery.
    """
    return {"order_id": order_id, "speed": speed}


def request_refund(order_id: str, amount: float, reason: str) -> dict:
    """Refund an order, or a part of it.

    Args:
        order_id: The order number, such as ORD-1001.
        amount: How much to pay back.
        reason: Why, in the customer's words.
    """
    return {"order_id": order_id, "amount": amount, "reason": reason}


TOOLS = [find_order, open_ticket, open_claim, search_help, change_delivery, request_refund]
