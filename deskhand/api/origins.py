"""Which other sites may call the API from a browser. No cookie of ours ever counts on such a request."""

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from deskhand.api.replies import failure
from deskhand.errors import Forbidden
from deskhand.settings import settings

# By name as well, for the browsers that take no `*`.
_EXPOSED = ("*", "Content-Location", "Location", "Retry-After")


def allowed_origins() -> list[str]:
    return settings().allowed_origins.split()


def is_same_origin(request: HTTPConnection) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    return request.headers.get("origin", "").partition("://")[2] == request.headers.get("host")


class Origins:
    """Answers CORS for the allowed sites, and refuses any other site's request before it has an effect."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._allowed = app, allowed_origins()
        self._with_cors = CORSMiddleware(
            app,
            allow_origins=self._allowed,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=_EXPOSED,
            allow_private_network=True,
            max_age=7200,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._app_for(HTTPConnection(scope)) if scope["type"] == "http" else self._app)(
            scope, receive, send
        )

    def _app_for(self, request: HTTPConnection) -> ASGIApp:
        origin = request.headers.get("origin")
        if origin in self._allowed:
            return self._with_cors
        # Behind a proxy that changes Host, our own pages' requests look like another site's. They load scripts, or
        # have a header that another site could send only after a preflight, which is refused here.
        loads_script = request.scope["path"].startswith(("/static/", "/chat/")) and request.url.path.endswith(
            ".js"
        )
        if origin is None or is_same_origin(request) or loads_script or "x-deskhand" in request.headers:
            return self._app
        return failure(Forbidden("This site may not call the desk; add it to DESKHAND_ALLOWED_ORIGINS."))
