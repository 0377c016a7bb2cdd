"""Validating JSON with pydantic, and telling a model what is wrong with what it wrote."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import ValidationError

from deskhand.codec import dumps
from deskhand.toolcalls.serializing import as_json

Problem = tuple[Iterable[Any], str]
"""The path to a value, and what is wrong with it."""


def validate_as_json(validator: Any, value: Any) -> Any:
    """Validate a Python value. A strict model takes an ISO date or an enum's value only from JSON, so try that too."""
    try:
        return validator.validate_python(_copied(value))
    except ValidationError as error:
        try:
            text = json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError, RecursionError):
            raise error from None
    return validator.validate_json(text)


def misplaced_booleans(validator: Any, value: Any) -> list[Problem]:
    """Find booleans given for other types. Lax pydantic takes `true` for 1; strict would reject "12" too."""
    if _holds_boolean(value):
        try:
            validator.validate_json(dumps(as_json(value)), strict=True)
        except ValidationError as error:
            return [(each["loc"], each["msg"]) for each in error.errors() if isinstance(each["input"], bool)]
    return []


def problems_in(error: ValidationError) -> list[Problem]:
    return [(each["loc"], each["msg"]) for each in error.errors()]


def summarize(problems: Sequence[Problem]) -> str:
    return "; ".join(f"{'.'.join(map(str, at))}: {why}" if at else why for at, why in problems[:10])


def _copied(value: Any) -> Any:
    """A validator may change its input in place, and the same input is validated again after an approval."""
    if type(value) is dict:
        return {key: _copied(each) for key, each in value.items()}
    return list(map(_copied, value)) if type(value) is list else value


def _holds_boolean(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_boolean, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bool)
