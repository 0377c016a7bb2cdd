"""Orders and refunds in a team's own ERP. It replaces the project's tools/orders.py, under the same names."""

import os

import aiohttp

from deskhand import Approval, ToolError, context, tool
from tools._phrases import PHRASES

ROLES = ["customer", "staff"]


def _erp() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        os.environ["ERP_URL"],
        headers={"Authorization": f"Bearer {os.environ['ERP_TOKEN']}"},
        timeout=aiohttp.ClientTimeout(total=10),
    )


async def _own_order(order_id: str) -> dict:
    """The caller comes from `context()`, never from an argument. Another's order looks like a missing one."""
    async with _erp() as erp, erp.get("/order", params={"id": order_id}) as reply:
        if reply.status != 404:
            reply.raise_for_status()
            order = await reply.json()
            if order["customer"] == context().user or "staff" in context().roles:
                return order
    raise ToolError(f"I could not find order {order_id}. Please check the order number.")


@tool(read_only=True, roles=ROLES, examples=PHRASES["check_order_status"])
async def check_order_status(order_id: str) -> dict:
    """Look up an order. Use when someone asks where it is; not to change it.

    Args:
        order_id: The order number, such as A-17.
    """
    order = await _own_order(order_id)
    return {"order_id": order["id"], "status": order["status"], "total": order["total"]}


async def _refund_approval(order_id: str) -> Approval:
    order = await _own_order(order_id)
    return Approval("staff", f"Refund {order['total']} of order {order['id']} to {order['customer']}.")


# Keep `idempotent` only if your system honours the key.
@tool(idempotent=True, approval=_refund_approval, roles=ROLES, examples=PHRASES["request_refund"])
async def request_refund(order_id: str, reason: str) -> dict:
    """Refund a whole order. Use when the customer asks for their money back; not for policy questions.

    Args:
        order_id: The order number, such as A-17.
        reason: Why, in the customer's words.
    """
    refund = {"order_id": (await _own_order(order_id))["id"], "reason": reason}
    once = {"Idempotency-Key": context().idempotency_key}
    async with _erp() as erp, erp.post("/refunds", json=refund, headers=once) as reply:
        if reply.status == 409:
            raise ToolError(f"Order {order_id} has already been refunded.")
        reply.raise_for_status()
        return await reply.json()
