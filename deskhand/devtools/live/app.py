"""The Agent Server API over two desks: the live one, which is only read, and the sandbox."""

import asyncio
import hmac
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from deskhand.api import routing
from deskhand.api.agent_server import routes, threads
from deskhand.api.agent_server.access import Access, access_of
from deskhand.api.agent_server.bodies import ThreadCount, ThreadSearch
from deskhand.api.caller import Caller
from deskhand.api.replies import as_json, failure, handle
from deskhand.api.streams import Streams, streams_of
from deskhand.devtools.live.copying import read_copy, store_copy
from deskhand.devtools.live.dry_job import STUDIO_USER
from deskhand.devtools.studio import PAGE
from deskhand.engine import assistants
from deskhand.engine.connection import AsyncConnection, Flow
from deskhand.engine.credentials import Holder
from deskhand.errors import Conflict, DeskhandError, Forbidden, NotFound
from deskhand.toolcalls.ledger import EVERY_ROLE

_STUDIO = Holder(STUDIO_USER, [EVERY_ROLE], service=True)
_POSTS_THAT_READ = ("/history", "/state/checkpoint", "/stream/events")
_GO_TO_A_COPY = ("/runs", "/runs/stream", "/runs/wait", "/state", "/copy", "/commands")
_RETRY_TIMEOUT = 5


@dataclass(frozen=True)
class _Desk:
    access: Access
    streams: Streams

    @classmethod
    def at(cls, redis_url: str, studio: str) -> "_Desk":
        connection = AsyncConnection(redis_url, _RETRY_TIMEOUT)
        return cls(
            Access(Caller(_STUDIO, connection, _still_studio), STUDIO_USER, studio=studio),
            Streams(connection),
        )


class _Desks:
    def __init__(self, live_url: str, sandbox_url: str) -> None:
        self.live, self.sandbox = _Desk.at(live_url, "live"), _Desk.at(sandbox_url, "sandbox")
        self._copying = asyncio.Lock()

    async def choose(self, request: Request) -> _Desk:
        """A request goes to the live desk only if it reads a thread that has no copy."""
        thread_id, path = request.path_params.get("thread_id"), request.url.path
        async with self._copying:
            if thread_id is None or await self.sandbox.access.find_thread(thread_id):
                return self.sandbox
            if not (thread := await self.live.access.find_thread(thread_id)):
                return self.sandbox
            if request.method == "GET" or (request.method == "POST" and path.endswith(_POSTS_THAT_READ)):
                return self.live
            if not (request.method == "POST" and path.endswith(_GO_TO_A_COPY)):
                raise Forbidden(
                    "Studio only reads the live desk; use the console or `deskhand cancel` for that."
                )
            copy = await self.live.access.caller.run(read_copy(thread))
            await self.sandbox.access.caller.run(store_copy(thread, *copy))
            return self.sandbox

    async def search(self, body: ThreadSearch) -> Response:
        """Studio's own threads and copies come first."""
        everything = body.model_copy(update={"offset": 0, "limit": 1000})
        own, _ = await threads.find_page(self.sandbox.access, everything)
        first = own[body.offset : body.offset + body.limit]
        rest = body.model_copy(
            update={"offset": max(0, body.offset - len(own)), "limit": body.limit - len(first)}
        )
        live, _ = await threads.find_page(self.live.access, rest) if rest.limit else ([], False)
        copied = {each["thread_id"] for each in own}
        found = first + [each for each in live if each["thread_id"] not in copied]
        return as_json(threads.as_asked(found, body))

    async def count(self, body: ThreadCount) -> Response:
        """The live desk's."""
        return await threads.count_threads(body, self.live.access)

    async def copy_assistants(self) -> None:
        for each in await self.live.access.caller.run(assistants.every()):
            with suppress(Conflict):  # A graph's default one.
                await self.sandbox.access.caller.run(assistants.create(each))


def create_app(live_url: str, sandbox_url: str, secret: str) -> FastAPI:
    desks = _Desks(live_url, sandbox_url)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await desks.copy_assistants()
        yield
        for each in (desks.live, desks.sandbox):
            await each.streams.connection.close()

    async def chosen_access(desk: Annotated[_Desk, Depends(desks.choose)]) -> Access:
        return desk.access

    async def chosen_streams(desk: Annotated[_Desk, Depends(desks.choose)]) -> Streams:
        return desk.streams

    handlers: Any = dict.fromkeys((DeskhandError, HTTPException, RequestValidationError), handle)
    quiet: Any = {"tracing": False, "metrics": False, "logs": False}
    app = FastAPI(openapi_url=None, lifespan=lifespan, exception_handlers=handlers, telemetry=quiet)
    app.state.all_streams = [desks.live.streams, desks.sandbox.streams]
    app.dependency_overrides = {access_of: chosen_access, streams_of: chosen_streams}
    both = routing.agent_server_router()
    both.post("/threads/search")(desks.search)
    both.post("/threads/count")(desks.count)
    for router in (both, *routes.ROUTERS):
        app.include_router(router)
    app.add_middleware(_BehindSecret, secret)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=[PAGE],
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["*"],
        allow_private_network=True,
    )
    return app


class _BehindSecret:
    """The secret is the path's first part, since an address is all that Studio's page can be given."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self._secret = app, secret.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given, _, rest = scope["path"].removeprefix("/").partition("/")
        if not hmac.compare_digest(given.encode(errors="replace"), self._secret):
            refusal = failure(
                NotFound("There is nothing here; open the address that `deskhand studio` printed.")
            )
            return await refusal(scope, receive, send)
        await self._app({**scope, "path": f"/{rest}"}, receive, send)


def _still_studio() -> Flow[Holder | None]:
    yield []
    return _STUDIO
