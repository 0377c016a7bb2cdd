"""Which models, dataclasses and enums may be stored: the project's, its graphs', and those of a few libraries."""

import sys
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import is_typeddict

_LIBRARIES = ("deskhand", "langchain", "langchain_core", "langgraph")
_INSTALLED = {"site-packages", "dist-packages"}

Name = tuple[str, str]
"""A class's module and qualified name."""

_roots: set[Path] = set()
_classes: dict[Name, type] = {}


def allow_project(root: Path) -> None:
    _roots.add(root.resolve())


def allow_declared(annotation: Any, seen: set[type] | None = None) -> None:
    """Allow every class that this annotation names, and those that their fields name."""
    seen = set() if seen is None else seen
    for inner in filter(None, (get_origin(annotation), *get_args(annotation))):
        allow_declared(inner, seen)
    if not isinstance(annotation, type) or annotation in seen:
        return
    seen.add(annotation)
    if is_record(annotation):
        _classes[name_of(annotation)] = annotation
    for field in _field_types(annotation):
        allow_declared(field, seen)


def is_record(kind: type) -> bool:
    """Whether its instances can be rebuilt from their fields alone."""
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    return issubclass(kind, BaseModel | Enum) or is_dataclass(kind) or is_named_tuple


def is_from_library(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in _LIBRARIES


def name_of(kind: type) -> Name:
    return kind.__module__, kind.__qualname__


def find(name: Name) -> type | None:
    """The class of this name, if it is allowed."""
    if name not in _classes:
        module, qualified = name
        if module.partition(".")[0] in _LIBRARIES or _is_in_project(module):
            with suppress(ImportError, AttributeError):
                found: Any = reduce(getattr, qualified.split("."), import_module(module))
                if isinstance(found, type) and is_record(found) and name_of(found) == name:
                    _classes[name] = found
    return _classes.get(name)


def is_own_file(file: Path, root: Path) -> bool:
    """Whether it is in the project's folder, and not in a virtual environment there."""
    return file.is_relative_to(root) and _INSTALLED.isdisjoint(file.relative_to(root).parts)


def _is_in_project(module: str) -> bool:
    """By its file, so that nothing is imported to find out. A node may import it only later."""
    if loaded := sys.modules.get(module):
        files = [Path(file)] if (file := getattr(loaded, "__file__", None)) else []
    else:
        stems = [Path(folder, *module.split(".")) for folder in sys.path]
        files = [each for stem in stems for each in (stem.with_suffix(".py"), stem / "__init__.py")]
    return any(is_own_file(file.resolve(), root) for file in files if file.is_file() for root in _roots)


def _field_types(kind: type) -> list[Any]:
    if issubclass(kind, BaseModel):
        return [field.annotation for field in kind.model_fields.values()]
    if is_record(kind) or is_typeddict(kind):
        with suppress(NameError):  # A type that is imported only for the type checker.
            return list(get_type_hints(kind).values())
    return []
