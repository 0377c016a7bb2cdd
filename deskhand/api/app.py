"""The API as an ASGI app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from deskhand.api import decisions, jobs, monitoring, sessions, threads, tickets
from deskhand.api.console import pages
from deskhand.api.gate import Gate
from deskhand.api.replies import handle
from deskhand.api.streams import Streams
from deskhand.errors import DeskhandError
from deskhand.store.address import redis_url
from deskhand.store.link import AsyncLink, SharedLink

_PATIENCE = 5


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        spec = super().openapi()
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return spec | {"security": [{"key": []}]}


def create_app() -> FastAPI:
    link, streams = SharedLink(redis_url(), _PATIENCE), Streams(AsyncLink(redis_url(), _PATIENCE))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await link.close()
        await streams.link.close()

    app = _Api(
        title="Deskhand",
        version=version("deskhand"),
        docs_url=None,  # Both of FastAPI's pages load outside scripts.
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((DeskhandError, HTTPException, RequestValidationError), handle),
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.link, app.state.streams = link, streams
    for part in (jobs, decisions, threads, tickets, monitoring, sessions, pages):
        app.include_router(part.router)
    app.include_router(sessions.browser)
    app.add_middleware(Gate, link)
    return app
