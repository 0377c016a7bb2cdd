"""Reads the fields of the classes in a tool's type hints."""

from dataclasses import is_dataclass
from typing import Any, get_type_hints

from pydantic import BaseModel


def fields_of(kind: Any) -> dict[str, Any]:
    """Return the type of each serialised field of a model, dataclass, TypedDict or NamedTuple."""
    if not isinstance(kind, type):
        return {}
    if issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items() if not field.exclude}
    if not (is_dataclass(kind) or issubclass(kind, dict | tuple)):
        return {}
    try:
        return get_type_hints(kind)
    except NameError:  # A type that is imported only for the type checker.
        return dict.fromkeys(kind.__annotations__, Any)
