"""The router factory and route class that all routes share."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from deskhand.api.replies import Failure, unknown_option
from deskhand.errors import InvalidInput


class StrictRoute(APIRoute):
    """Refuses what FastAPI would drop: an unknown query parameter, or a body where none is taken."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()
        known = {each.alias for each in self.dependant.query_params}
        takes_body = self.body_field or "requestBody" in (self.openapi_extra or {})

        async def strict_handler(request: Request) -> Response:
            if unknown := request.query_params.keys() - known:
                raise unknown_option(min(unknown))
            if request.method == "POST" and not takes_body and await request.body() not in (b"", b"{}"):
                raise InvalidInput("This route takes no options; send no body.")
            return await handle(request)

        return strict_handler


def router(tag: str, prefix: str = "/v1") -> APIRouter:
    failures: Any = {status: {"model": Failure, "description": "See `code`."} for status in ("4XX", 422, 503)}
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute, responses=failures)


def agent_server_router() -> APIRouter:
    """Its routes are left out of our spec, since LangGraph publishes theirs."""
    return APIRouter(route_class=StrictRoute, include_in_schema=False)
