"""Serves the console's pages and assets."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path
from string import Template
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Response
from fastapi.responses import HTMLResponse
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from deskhand.api.console import markdown
from deskhand.api.replies import as_json

router = APIRouter(include_in_schema=False)

_HERE = Path(__file__).parent
# Not from `mimetypes`, which asks the system: a browser refuses a module of the wrong type.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
ASSETS = {
    path.relative_to(_HERE / "static").as_posix(): (path.read_bytes(), _TYPES[path.suffix])
    for path in (_HERE / "static").rglob("*")
    if path.suffix in _TYPES
}
_BASE_POLICY = "default-src 'none'; base-uri 'none'"

_CONSOLE = (_HERE / "console.html").read_bytes()

_SIGN_IN = Template((_HERE / "signin.html").read_text("utf-8"))
_STYLE = ASSETS["css/theme.css"][0] + (_HERE / "signin.css").read_bytes()
_SIGN_IN_POLICY = (
    f"{_BASE_POLICY}; style-src 'sha256-{b64encode(sha256(_STYLE).digest()).decode()}'; img-src data:; "
    "frame-ancestors 'none'; form-action 'self'"
)
_WORDS = {
    "lang": ("en", "zh"),
    "title": ("Sign in to Deskhand", "登录 Deskhand"),
    "label": ("Your key", "您的密钥"),
    "button": ("Sign in", "登录"),
    "hint": ("No key? Ask whoever runs this desk for one.", "没有密钥？请向管理员索取。"),
}
_CHINESE_ERRORS = {
    "That link has been used, or has expired.": "该链接已被使用或已过期。",
    "That key is unknown or revoked.": "该密钥不存在或已被吊销。",
    "That key is being used too often. Try again in a minute.": "该密钥使用过于频繁，请一分钟后再试。",
}


def page_policy(framed_by: str = "'none'", images: str = "'self'") -> str:
    return (
        f"{_BASE_POLICY}; frame-ancestors {framed_by}; script-src 'self'; style-src 'self'; img-src {images}; "
        "connect-src 'self'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    )


@router.get("/")
async def console() -> Response:
    return HTMLResponse(_CONSOLE, headers={"content-security-policy": page_policy()})


@router.get("/static/{name:path}")
async def asset(name: str) -> Response:
    if name not in ASSETS:
        raise HTTPException(404)
    content, kind = ASSETS[name]
    return Response(content, media_type=kind)


@router.post("/markdown")
def parse_markdown(text: Annotated[str, Body(embed=True)]) -> Response:
    """Not async, so that a long text is parsed off the loop that carries the streams."""
    return as_json(markdown.elements(text))


def sign_in_page(error: str = "", status: int = 401) -> Response:
    """Return the sign-in page. It is self-contained, because no asset is served before signing in."""
    return _SignIn(error, status)


class _SignIn(Response):
    """Rendered as it is sent, when the browser's language is known."""

    def __init__(self, error: str, status: int) -> None:
        super().__init__(status_code=status)
        self._error = error

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        chinese = Headers(scope=scope).get("accept-language", "").lower().startswith("zh")
        page = _SIGN_IN.substitute(
            {name: zh if chinese else en for name, (en, zh) in _WORDS.items()},
            fault=escape(_CHINESE_ERRORS.get(self._error, self._error) if chinese else self._error),
            style=_STYLE.decode(),
            icon=b64encode(ASSETS["icon.svg"][0]).decode(),
        )
        policy = {"content-security-policy": _SIGN_IN_POLICY}
        await HTMLResponse(page, self.status_code, policy)(scope, receive, send)
