"""Validating JSON with pydantic, and telling a model what is wrong with what it wrote."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import ValidationError

Problem = tuple[Iterable[Any], str]
"""The path to a value, and what is wrong with it."""


def validate_as_json(validator: Any, value: Any) -> Any:
    """Validate a Python value. A strict model takes an ISO date or an enum's value only from JSON, so try that too."""
    try:
        return validator.validate_python(value)
    except ValidationError as error:
        try:
            text = json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError, RecursionError):
            raise error from None
    return validator.validate_json(text)


def problems_in(error: ValidationError) -> list[Problem]:
    return [(each["loc"], each["msg"]) for each in error.errors()]


def summarize(problems: Sequence[Problem]) -> str:
    return "; ".join(f"{'.'.join(map(str, at))}: {why}" if at else why for at, why in problems[:10])
