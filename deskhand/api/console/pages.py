"""Serving the console's pages and assets."""

from html import escape

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

router = APIRouter(include_in_schema=False)


def sign_in_page(fault: str = "") -> Response:
    """Whole in itself, because no asset is served before signing in."""
    form = '<form method="post" action="signin"><input name="key" type="password"><button>Sign in</button></form>'
    policy = "default-src 'none'; form-action 'self'; frame-ancestors 'none'"
    return HTMLResponse(f"<p>{escape(fault)}</p>{form}", 401, {"content-security-policy": policy})
