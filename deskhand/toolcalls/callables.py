"""Looking through `functools.partial`, decorators and callable objects, to the function that a tool runs."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints


@dataclass(frozen=True)
class Unwrapped:
    function: Callable[..., Any]
    parameters: list[inspect.Parameter]
    """Those that are left for the caller."""
    bound: dict[str, Any]
    """What `partial` has fixed, by name."""
    name: str
    doc: str

    def type_hints(self) -> dict[str, Any]:
        """Leave out bound parameters, whose types may be imported for the type checker alone."""
        if not inspect.isroutine(self.function):
            return {}
        if not self.bound:
            return get_type_hints(self.function, include_extras=True)
        written = getattr(self.function, "__annotations__", {})
        unbound = {name: hint for name, hint in written.items() if name not in self.bound}
        names = getattr(inspect.unwrap(self.function), "__globals__", {})
        return get_type_hints(SimpleNamespace(__annotations__=unbound), names, include_extras=True)


def unwrap(func: Callable[..., Any]) -> Unwrapped:
    layers = [func]
    while (inner := _inside(layers[-1])) is not None:
        layers.append(inner)
    parameters = list(inspect.signature(layers[-1]).parameters.values())
    bound: dict[str, Any] = {}
    for layer in reversed(layers):
        if isinstance(layer, partial):
            by_position = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
            bound |= dict(zip(by_position, layer.args, strict=False)) | layer.keywords
            parameters = [each for each in parameters if each.name not in bound or _is_starred(each)]
    name = next(filter(None, map(_own_name, layers)), "")
    return Unwrapped(layers[-1], parameters, bound, name, next(filter(None, map(_own_doc, layers)), ""))


def outermost_function(func: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function that a call enters first. Unlike one that it wraps, it says if the call is async."""
    while isinstance(func, partial):
        func = func.func
    return func.__call__ if _is_object(func) else func  # type: ignore[operator]


def _inside(func: Any) -> Callable[..., Any] | None:
    inner: Callable[..., Any] | None = None
    if isinstance(func, partial):  # Before `__wrapped__`, which would pass over what it binds.
        inner = func.func
    elif _is_object(func):
        inner = func.__call__
    elif not (inspect.ismethod(func) or hasattr(func, "__signature__")):
        inner = getattr(func, "__wrapped__", None)
    return inner


def _is_object(func: Any) -> bool:
    """Whether it is an object with a `__call__` of its own, and no wrapper of a function."""
    is_wrapper = hasattr(func, "__wrapped__") or hasattr(func, "__signature__")
    return not (is_wrapper or inspect.isclass(func)) and inspect.isfunction(type(func).__call__)


def _is_starred(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


def _own_name(layer: Any) -> str:
    name = getattr(layer, "__name__", "")
    wraps_nameless = not hasattr(getattr(layer, "__wrapped__", layer), "__name__")
    if wraps_nameless and inspect.isfunction(layer) and name == layer.__code__.co_name:
        return ""  # A decorator's `wrapper`, which had no name to copy.
    if not name and _is_object(layer):
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", type(layer).__name__).lower()
    return str(name)


def _own_doc(layer: Any) -> str | None:
    if layer.__doc__ == partial.__doc__:  # A decorator copies it too.
        return None
    if _is_object(layer) and layer.__call__.__doc__:
        return inspect.getdoc(layer.__call__)
    return inspect.getdoc(layer)
