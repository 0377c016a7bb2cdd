"""API responses: JSON on success, and one shape for every error."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from deskhand.codec import to_wire
from deskhand.errors import DeskhandError, InvalidInput, NotFound, Unavailable

log = logging.getLogger("deskhand.api")

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
_MESSAGES = {
    400: "The body cannot be read; send JSON in UTF-8, nested 64 levels deep at most.",
    404: "There is no such route; /openapi.json lists them.",
    405: "This route does not take that method; /openapi.json lists those that it does.",
}


@dataclass(frozen=True)
class Failure:
    code: str
    message: str


def as_json(value: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(to_wire(value), status, headers, "application/json")


def as_download(name: str, content: bytes, image_type: str | None) -> Response:
    """Only ever a download or an image, so that no file can run as a page of ours."""
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(
        content, 200, {"Content-Disposition": disposition}, image_type or "application/octet-stream"
    )


def failure(error: DeskhandError) -> Response:
    if error.status >= 500:
        # Its message may name hosts and settings, which are not for every caller.
        log.error("%s", error)
        error = Unavailable("The desk cannot do that just now; try again. Its log has the cause.")
    return as_json(Failure(error.code, str(error)), error.status, _HEADERS.get(error.status))


async def handle(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = (NotFound if error.status_code == 404 else InvalidInput).code
        text = _MESSAGES.get(error.status_code, error.detail)
        return as_json(Failure(code, text), error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        where = ".".join(part for part in first["loc"][1:] if isinstance(part, str))
        if where or first["type"] == "extra_forbidden":
            return failure(wrong_option(where, first))
        return failure(InvalidInput("The body must be a JSON object, sent as application/json."))
    assert isinstance(error, DeskhandError)
    return failure(error)


def wrong_option(option: str, fault: Mapping[str, Any]) -> InvalidInput:
    """`fault` is one of Pydantic's errors."""
    if fault["type"] == "extra_forbidden":
        return unknown_option(option)
    return InvalidInput(f"`{option}` is wrong ({fault['msg']}); fix it.")


def unknown_option(option: str) -> InvalidInput:
    return InvalidInput(f"There is no option {option[:100]!r} here; check its spelling, or leave it out.")
