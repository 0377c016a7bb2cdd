"""Reads the fields of the classes in a tool's type hints."""

import sys
from collections.abc import Callable
from dataclasses import is_dataclass
from types import new_class
from typing import Any, Generic, NotRequired, Required, get_args, get_origin, get_type_hints, is_typeddict

import typing_extensions
from pydantic import BaseModel, GetCoreSchemaHandler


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


def accept_typed_dicts(hint: Any, seen: set[type] | None = None) -> None:
    """Teach pydantic each `typing.TypedDict` in a type. Before Python 3.12 it takes only `typing_extensions`' own."""
    if sys.version_info >= (3, 12):
        return
    kind, seen = get_origin(hint) or hint, set() if seen is None else seen
    inside = list(get_args(hint))
    if isinstance(kind, type) and kind not in seen:
        seen.add(kind)
        inside += fields_of(kind).values()
        if is_typeddict(kind) and not hasattr(kind, "__get_pydantic_core_schema__"):
            kind.__get_pydantic_core_schema__ = _schema_hook(kind)  # type: ignore[attr-defined]
    for each in inside:
        accept_typed_dicts(each, seen)


def _schema_hook(kind: Any) -> Callable[[Any, GetCoreSchemaHandler], Any]:
    """Return a hook that gives the schema of the same class, made with `typing_extensions`."""
    fields = get_type_hints(kind, include_extras=True)
    for name in kind.__optional_keys__:
        if get_origin(fields[name]) not in (Required, NotRequired):
            fields[name] = NotRequired[fields[name]]
    body = {"__annotations__": fields, "__module__": kind.__module__, "__doc__": kind.__doc__}
    variables = getattr(kind, "__parameters__", ())
    bases = (typing_extensions.TypedDict, *([Generic[variables]] if variables else ()))  # type: ignore[index]
    twin: Any = new_class(kind.__name__, bases, exec_body=lambda namespace: namespace.update(body))
    if config := getattr(kind, "__pydantic_config__", None):
        twin.__pydantic_config__ = config
    return lambda source, handler: handler.generate_schema(
        twin[get_args(source)] if get_args(source) else twin
    )
