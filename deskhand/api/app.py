"""The API as an ASGI app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from deskhand.api import callbacks, monitoring, sessions
from deskhand.api.agent_server import routes as agent_server
from deskhand.api.console import pages, site_chat
from deskhand.api.gate import Gate
from deskhand.api.origins import Origins
from deskhand.api.replies import handle
from deskhand.api.streams import Streams
from deskhand.api.v1 import batches, decisions, inbox, jobs, schedules, threads, tickets, uploads, visitors
from deskhand.engine.address import redis_url
from deskhand.engine.archive.server import ArchiveServer
from deskhand.engine.connection import AsyncConnection, SharedConnection
from deskhand.errors import DeskhandError

_RETRY_TIMEOUT = 5


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        spec = super().openapi()
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return spec | {"security": [{"key": []}]}


def create_app() -> FastAPI:
    connection, streams = (
        SharedConnection(redis_url(), _RETRY_TIMEOUT),
        Streams(AsyncConnection(redis_url(), _RETRY_TIMEOUT)),
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with ArchiveServer(standby=True):
            yield
        await connection.close()
        await streams.connection.close()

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
    app.state.connection, app.state.streams, app.state.all_streams = connection, streams, [streams]
    for part in (jobs, batches, decisions, threads, uploads, tickets, callbacks, monitoring, sessions, pages):
        app.include_router(part.router)
    app.include_router(inbox.router)
    app.include_router(schedules.router)
    app.include_router(visitors.router)
    app.include_router(sessions.browser)
    app.include_router(site_chat.router)
    for router in agent_server.ROUTERS:
        app.include_router(router)
    app.add_middleware(Gate, connection)
    app.add_middleware(Origins)
    return app
