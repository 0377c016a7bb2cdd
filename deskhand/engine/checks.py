"""Limits on what a client may store. Each check returns the value, or raises InvalidInput."""

from collections.abc import Iterable, Mapping
from typing import Any

from deskhand.codec import dumps
from deskhand.errors import InvalidInput

MAX_NAME = 256
MAX_ROLES = 200
MAX_TEXT = 100_000
MAX_JSON_BYTES = 2**20
MAX_INPUT_BYTES = 4 * 2**20
MAX_DEPTH = 64


def sentence(what: str, value: object, longest: int = MAX_TEXT) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"The {what} must be a string, not {type(value).__name__}.")
    if len(value) > longest:
        raise InvalidInput(f"The {what} has {len(value):,} characters; shorten it to {longest:,}.")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidInput(f"The {what} is not valid Unicode; send it as UTF-8.") from None
    return value


def name(what: str, value: object) -> str:
    text = sentence(what, value, MAX_NAME)
    if not text.strip():
        raise InvalidInput(f"The {what} is empty; give it a name.")
    return text


def names(what: str, values: object) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InvalidInput(f"`{what}` must be a list, as in {what}=[{values!r}].")
    return sorted({name(what.removesuffix("s"), each) for each in values})


def role_names(roles: object) -> list[str]:
    held = names("roles", roles)
    if len(held) > MAX_ROLES:
        raise InvalidInput(f"A caller may have {MAX_ROLES} roles at most; pass those that your tools name.")
    return held


def json_object(what: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InvalidInput(f"`{what}` must be a dict, not {type(value).__name__}.")
    plain: dict[str, Any] = json_value(what, dict(value))
    return plain


def json_value(what: str, plain: Any, max_bytes: int = MAX_JSON_BYTES) -> Any:
    try:
        size = len(dumps(plain).encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(
            f"`{what}` must be plain JSON ({error}); pass dates and money as strings."
        ) from None
    if size > max_bytes:
        raise InvalidInput(f"`{what}` has {size:,} bytes; keep it under {max_bytes:,}.")
    level = [plain] if isinstance(plain, dict | list | tuple) else []
    for _ in range(MAX_DEPTH):
        inside = (child for each in level for child in (each.values() if isinstance(each, dict) else each))
        if not (level := [child for child in inside if isinstance(child, dict | list | tuple)]):
            return plain
    raise InvalidInput(f"`{what}` is nested over {MAX_DEPTH} levels deep; flatten it.")


def amount(what: str, value: object, least: int) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value >= least:
        raise InvalidInput(f"`{what}` must be a number, {least} or more.")
    return value
