"""Every error that Deskhand raises. A message names the cause and the next step."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class DeskhandError(Exception):
    """The root of the tree. `code` is stable, so programs may match on it; `status` is HTTP's."""

    code = "error"
    status = 500
    batch: Any = None
    """If it stopped `submit_many` midway: the batch of the jobs that were accepted."""
    unsent: Sequence[Any] = ()
    """The other items."""


class ConfigError(DeskhandError):
    """A setting, an agent's file or the project's layout is wrong."""

    code = "bad_config"


class NeedsUpgrade(ConfigError):
    """Redis holds the state of an earlier release."""

    code = "needs_upgrade"


class DeclarationError(ConfigError, TypeError):
    """A tool is declared wrongly."""

    code = "bad_declaration"


class InvalidInput(DeskhandError, ValueError):
    """An argument is malformed or past a limit. Nothing was stored."""

    code = "invalid_input"
    status = 422


class TooLarge(InvalidInput):
    """A request's body is past its limit."""

    code = "too_large"
    status = 413


class NotFound(DeskhandError):
    """No such job, approval or call."""

    code = "not_found"
    status = 404


class Unauthorized(DeskhandError):
    """The API key is missing, wrong or revoked."""

    code = "unauthorized"
    status = 401


class Forbidden(DeskhandError):
    """The caller lacks a role."""

    code = "forbidden"
    status = 403


class Conflict(DeskhandError):
    """The request contradicts an earlier one, which stands."""

    code = "conflict"
    status = 409


class Unavailable(DeskhandError):
    """Redis or the database cannot be reached."""

    code = "unavailable"
    status = 503


class Busy(DeskhandError):
    """The queue or Redis is full, or the user is past a quota. The job was not accepted."""

    code = "busy"
    status = 429


class RateLimited(Busy):
    """A key has sent too many requests."""

    code = "rate_limited"


class WaitTimeout(DeskhandError, TimeoutError):
    """The time to wait ran out. The job goes on."""

    code = "timeout"
    status = 408


class ModelError(DeskhandError):
    """The model's provider gave no usable reply."""

    code = "model_error"


class SerializationError(DeskhandError, TypeError):
    """A value in a graph's state cannot be stored, or read back."""

    code = "serialization_error"


class ToolError(DeskhandError):
    """Raise it in a tool to say that nothing happened. The model reads the message and may try again."""

    code = "tool_error"


class TryLater(DeskhandError):
    """Raise it in a tool to say that nothing happened, and that the fault will pass. The job waits, and tries again."""

    code = "try_later"

    def __init__(self, message: str = "", after: float = 0) -> None:
        """`after` is the least number of seconds to wait."""
        super().__init__(message)
        self.after = float(after)


class HandOff(DeskhandError):
    """Raise it in a tool, with a summary for staff, to pass the thread to a person."""

    code = "hand_off"


def suggest(name: str, known: Iterable[str]) -> str:
    """The sentence that follows "there is no `name`": the nearest real name, or else all of them."""
    names = sorted(known)
    if close := get_close_matches(name, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
