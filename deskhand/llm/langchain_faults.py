"""Sorts what a LangChain model raises as `faults` sorts a provider's own errors."""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core import exceptions

from deskhand.errors import ModelError
from deskhand.llm.faults import TransientModelError, error_from_response, reason_in

_STATUS_OF = {
    exceptions.ContextOverflowError: 413,
    exceptions.ModelAuthenticationError: 401,
    exceptions.ModelPermissionDeniedError: 403,
    exceptions.ModelNotFoundError: 404,
    exceptions.ModelInvalidRequestError: 400,
    exceptions.ModelRateLimitError: 429,
    exceptions.ModelAPIError: 500,
}
# By name, so that no vendor's library need be imported: those of the SDKs, httpx, aiohttp and botocore.
_NETWORK_ERRORS = {
    "APIConnectionError",
    "TransportError",
    "ClientConnectionError",
    "ClientPayloadError",
    "HTTPClientError",
    "ConnectionError",
    "TimeoutError",
}


def error_from_exception(error: Exception, key_setting: str, keys: list[str]) -> ModelError:
    if isinstance(error, exceptions.ContextOverflowError):
        return error_from_response(413, str(error), {}, key_setting, keys)
    for cause in _causes(error):
        if response := _response_in(cause):
            return error_from_response(*response, key_setting, keys)
    for kind, status in _STATUS_OF.items():
        if isinstance(error, kind):
            return error_from_response(status, str(error), {}, key_setting, keys)
    names = {kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__}
    is_empty = "No generation chunks" in str(error)  # LangChain's word for a stream that ended at once.
    if is_empty or names & _NETWORK_ERRORS or getattr(error, "is_retryable", False):
        return TransientModelError(
            f"The model's server cannot be reached, or its reply broke off ({type(error).__name__}); "
            "check the network and the model's base URL."
        )
    reason = reason_in(error, keys)
    return ModelError(f"The model raised {type(error).__name__} ({reason}); check how it is set up.")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(5):
        if error is None:
            return
        yield error
        error = error.__cause__


def _response_in(error: BaseException) -> tuple[int, Any, Mapping[str, str]] | None:
    """Return the status, body and headers of the HTTP response that an SDK's error holds."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore's.
        facts = response.get("ResponseMetadata", {})
        status, headers = facts.get("HTTPStatusCode"), facts.get("HTTPHeaders", {})
    else:
        statuses = (
            getattr(each, name, None) for each in (error, response) for name in ("status_code", "code")
        )
        status = next((each for each in statuses if isinstance(each, int)), None)
        headers = getattr(response, "headers", None) or {}
    body = getattr(error, "body", None) or getattr(error, "details", None)
    if not isinstance(body, dict | list):
        return (status, str(error), headers) if status else None
    return status or 200, body, headers
