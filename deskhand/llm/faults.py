"""Classifies a provider's errors: retry, shorten the request, repair the reply, or fail with the reason."""

import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from deskhand.errors import ModelError

_TOO_LONG = re.compile(
    r"context[ _](length|window|size)|too many tokens|maximum number of tokens|range of input length"
    r"|token count.*exceeds|max_model_len|maximum model length"
    r"|\b(prompt|input|messages?|request|conversation|context|tokens?|length)( \(.{1,20}\))?( is| are| was)?"
    r" too long|too long for (\w+ ){0,2}model",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low|arrearage|free allocated quota")
# DashScope names its limit of tokens a minute `insufficient_quota`, and only its link or wording tells.
_THROTTLED = re.compile(r"#(token|rate)-limit|(?<!free )allocated quota exceeded")
_WAIT_IN_BODY = (
    re.compile(r"retry_?delay\W{1,8}(\d{1,9}(?:\.\d+)?s)"),
    re.compile(
        r"(?:retry|try again) (?:in|after) ((?:\d{1,9}(?:\.\d+)? ?(?:ms|[hms](?![a-z])|sec|min|hour))+)"
    ),
)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_LEAST_REAL_KEY = 8
_FILTERED = ("content_filter", "content_policy", "data_inspection_failed", "content exists risk")

RAISE_OLLAMAS_WINDOW = (
    "For Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768, or raise the model's `num_ctx`."
)


class TransientModelError(ModelError):
    """A retry may succeed. `after` is the delay that the provider asked for."""

    def __init__(self, message: str, after: float = 0) -> None:
        super().__init__(message)
        self.after = after


class TooLong(ModelError):
    """The request does not fit the model's context window."""


class Garbled(ModelError):
    """The reply is unusable. The message tells the model what to change.

    `if_it_persists` is the error for the operator, where there is more to say than what the model was told.
    """

    def __init__(self, message: str, if_it_persists: str = "") -> None:
        super().__init__(message)
        self.if_it_persists = if_it_persists


class Filtered(ModelError):
    def __init__(self, message: str = "") -> None:
        super().__init__(
            message or "The provider's content filter blocked this; put the request differently."
        )


class Refused(ModelError):
    """The request itself is invalid. `provider_message` is the provider's reason."""

    def __init__(self, message: str, provider_message: str = "") -> None:
        super().__init__(message)
        self.provider_message = provider_message


class StreamedError(Exception):
    """An error inside a response of status 200. The transport turns it into a `ModelError`."""

    def __init__(self, body: Any) -> None:
        self.body = body


def silent_for(seconds: float) -> TransientModelError:
    return TransientModelError(
        f"The model was silent for {seconds:g} s; try later, or raise DESKHAND_MODEL_TIMEOUT."
    )


def reason_in(message: Any, keys: Iterable[str]) -> str:
    """Return a provider's message as one short line, without the keys, which it may quote."""
    reason = str(message)
    for key in filter(None, keys):
        # A local server's stand-in for a key, such as `x`, is also a part of other words.
        pattern = re.escape(key) if len(key) >= _LEAST_REAL_KEY else rf"(?<!\w){re.escape(key)}(?!\w)"
        reason = re.sub(pattern, "[KEY]", reason)
    return " ".join(reason.split())[:400]


def error_from_response(
    status: int, body: Any, headers: Mapping[str, str], key_setting: str, keys: Iterable[str] = ()
) -> ModelError:
    """Return the error for a failed response, or for an error inside one of status 200."""
    body = body[0] if isinstance(body, list) and body else body
    error = body.get("error", body) if isinstance(body, dict) else body
    details = error if isinstance(error, dict) else {"message": error}
    reason = reason_in(details.get("message") or details.get("detail") or "no reason given", keys)
    summary = f"{details.get('code')} {details.get('type')} {reason}".lower()
    if status == 200:
        status = _status_within(details, summary)

    # The provider's message is left out here, because it may quote a part of the key.
    if status == 401 or "api key not valid" in summary:
        return ModelError(f"The model's provider refused the key; set {key_setting} to a valid one.")
    if "insufficient_quota" in summary and _THROTTLED.search(summary):
        status = 429
    elif status == 402 or _NO_CREDIT.search(summary):
        return ModelError(f"The account behind {key_setting} is out of credit; top it up.")
    if "tool_use_failed" in summary:
        return Garbled(f"Your tool call was refused: {reason}. Send it again, as its schema says.")
    if any(word in summary for word in _FILTERED):
        return Filtered()
    if "request too large" in summary and (status == 429 or " per min" in summary):  # No wait makes room.
        return TooLong(
            "The request is larger than the account's limit of tokens a minute; "
            "raise that limit, lower the agent's `max_tokens`, or send a shorter message."
        )
    if status == 429:
        return TransientModelError(
            f"The model's provider is over its rate limit ({reason}); try later.", _wait(headers, details)
        )
    if "no user query found" in summary:  # A chat template, once Ollama has dropped the question.
        return TooLong(f"The server cut the question out of the request. {RAISE_OLLAMAS_WINDOW}")
    if status == 413 or _TOO_LONG.search(summary):
        return TooLong("The request is too long for the model's context window; send a shorter message.")
    if status in (408, 409) or status >= 500:
        return TransientModelError(
            f"The model's provider failed with HTTP {status} ({reason}); try later.", _wait(headers, details)
        )
    advice = (
        "the model's name and base URL" if status in (403, 404) or status < 400 else "the agent's settings"
    )
    return Refused(
        f"The model's provider answered HTTP {status} ({reason}); check {advice}.", f"{reason} {details}"
    )


def _status_within(details: dict[str, Any], summary: str) -> int:
    for name in ("status_code", "status", "code"):
        if re.fullmatch("[45][0-9][0-9]", str(details.get(name))):
            return int(details[name])
    if "rate_limit" in summary:
        return 429
    return 400 if re.search("invalid_(request|prompt|image|encrypted)", summary) else 500


def _wait(headers: Mapping[str, str], details: dict[str, Any]) -> float:
    """Return the seconds that the provider asks for, in a header or else in the body."""
    for name, unit in (("retry-after-ms", 0.001), ("x-ms-retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
            return float(value) * unit
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    for pattern in _WAIT_IN_BODY:
        if found := pattern.search(str(details).lower()):
            parts = re.findall(r"([\d.]+) ?(ms|[hms])", found[1])
            return sum(float(number) * _SECONDS_IN[unit] for number, unit in parts)
    return 0.0
