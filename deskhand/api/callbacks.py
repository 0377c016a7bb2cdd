"""The route at which another system answers a pending call. The address is its only credential."""

import json
from typing import Any

from fastapi import Request
from fastapi.routing import APIRoute

from deskhand.api import routing
from deskhand.engine import decisions
from deskhand.engine.vaults import new_vault
from deskhand.errors import InvalidInput, NotFound

PREFIX = "/callbacks/"
_SPEC = {"security": [], "requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}

router = routing.router("Callbacks", prefix="")
router.route_class = APIRoute  # The sender chooses the body, and may add a query.


@router.post(PREFIX + "{token}", status_code=204, openapi_extra=_SPEC)
async def callback(token: str, request: Request) -> None:
    """At `context().callback_url`: `{"result": …}`, `{"error": "…"}`, or any other JSON, which is the result."""
    connection, (call_id, _, signature) = request.app.state.connection, token.rpartition(".")
    if not (await connection.run(new_vault(""))).has_signed(call_id, signature):
        raise NotFound("There is no such callback; use the address exactly as the tool gave it.")
    await connection.run(decisions.complete(call_id, **_answer(await request.body())))


def _answer(body: bytes) -> dict[str, Any]:
    try:
        given = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        raise InvalidInput('The body is not JSON; send one such as {"result": "paid"}.') from None
    is_ours = isinstance(given, dict) and given.keys() <= {"result", "error"}
    if is_ours and not given.get("error"):
        return {"result": given.get("result")}
    return (
        given
        if is_ours and given.get("result") is None and isinstance(given["error"], str)
        else {"result": given}
    )
