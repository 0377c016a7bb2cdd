"""Serves the chat that other sites embed: the script for their page, and the frame that it opens. None needs a key."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from deskhand.api.console.pages import ASSETS, page_policy
from deskhand.api.origins import allowed_origins
from deskhand.api.replies import as_json
from deskhand.codec import digest
from deskhand.settings import settings

router = APIRouter(include_in_schema=False)

_FRAME = Path(__file__).with_name("site_chat.html").read_bytes()
_SHARED = ("chat/", "core/", "css/", "site/")
"""The console's folders that the frame may load."""
_VERSION = f'"{digest(sorted(content.decode() for content, _ in ASSETS.values()))}"'


def serves(path: str) -> bool:
    return path in ("/chat", "/chat.js") or path.startswith("/chat/")


@router.get("/chat.js")
async def loader(request: Request) -> Response:
    return await asset("site/loader.js", request)


@router.get("/chat")
async def frame() -> Response:
    policy = page_policy(framed_by=" ".join(allowed_origins()) or "'none'", images="data:")
    return HTMLResponse(_FRAME, headers={"content-security-policy": policy})


@router.get("/chat/options")
async def options() -> Response:
    """The script asks this first. A site that is not allowed gets no answer, and so shows nothing."""
    return as_json({"guests": settings().guests})


@router.get("/chat/{name:path}")
async def asset(name: str, request: Request) -> Response:
    if name not in ASSETS or not name.startswith(_SHARED):
        raise HTTPException(404)
    # Checked on each use, so that a browser never mixes the files of two releases.
    headers = {"cache-control": "no-cache", "etag": _VERSION}
    if _VERSION in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    content, kind = ASSETS[name]
    return Response(content, headers=headers, media_type=kind)
