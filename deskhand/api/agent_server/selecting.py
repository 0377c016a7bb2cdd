"""The options `select` and `extract`, which cut an answer down to some of its parts."""

import re
from collections.abc import Collection
from typing import Any

from deskhand.errors import InvalidInput, suggest

_PATH = re.compile(r"\w+(\.[\w-]+|\[-?\d{1,9}\])*")


def check_fields(select: Collection[str] | None, known: Collection[str]) -> None:
    for field in select or ():
        if field not in known and not (field.startswith("values.") and "values" in known):
            raise InvalidInput(f"`select` has no field {field[:60]!r}. {suggest(field, known)}")


def selected(whole: dict[str, Any], select: Collection[str] | None) -> dict[str, Any]:
    """`values.KEY` selects one key of the values."""
    if not select:
        return whole
    part = {field: whole.get(field) for field in select if not field.startswith("values.")}
    wanted = {field.removeprefix("values.") for field in select} - part.keys()
    if wanted and "values" not in part and isinstance(whole["values"], dict):
        part["values"] = {key: value for key, value in whole["values"].items() if key in wanted}
    return part


def steps_of(path: str) -> list[str | int]:
    """Read a path such as `values.messages[-1].content`."""
    if len(path) > 1000 or not _PATH.fullmatch(path):
        raise InvalidInput(
            f"`extract` cannot read the path {path[:60]!r}; write it as in values.messages[-1]."
        )
    return [int(step[1:-1]) if step[0] == "[" else step for step in re.findall(r"\[.*?\]|[\w-]+", path)]


def extracted(value: Any, steps: list[str | int]) -> Any:
    """None where the path leads nowhere."""
    for step in steps:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            value = value[step] if isinstance(value, list) and -len(value) <= step < len(value) else None
    return value
