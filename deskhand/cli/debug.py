"""`trace`, `replay`, `eval` and `studio`."""

from collections.abc import Callable

COMMANDS: dict[str, Callable[..., None]] = {}
