"""Taint analysis: finds tool arguments that reach a shell, `eval` or the text of an SQL statement.

A model writes the arguments, and whoever talks to the model can steer it. The search reads the function's
source, and that of the helpers in its module. It catches mistakes, and is not a sandbox.
"""

import inspect
import linecache
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from deskhand.toolcalls.callables import unwrap
from deskhand.toolcalls.injection import marks
from deskhand.toolcalls.injection.arguments import is_word, safe_arguments
from deskhand.toolcalls.injection.flow import Flow, InjectionFound
from deskhand.toolcalls.injection.module import WAIVER, Module
from deskhand.toolcalls.injection.sinks import REMEDIES, SINK_WORDS


def injection_in(func: Callable[..., Any], schema: Mapping[str, Any]) -> str | None:
    """Describe an injection and its fix, as text to follow the tool's name. None if clean or without source."""
    unwrapped = unwrap(func)
    func = unwrapped.function
    func = inspect.unwrap(func.__func__ if inspect.ismethod(func) else func)
    if not inspect.isfunction(func):
        return None
    code = func.__code__
    module = _read("".join(linecache.getlines(code.co_filename, func.__globals__)))
    if module is None or (node := module.at(code.co_firstlineno, code.co_name)) is None:
        return None
    own = {"self", *unwrapped.bound}
    given = {name: marks.of_argument(name) for name in inspect.signature(func).parameters if name not in own}
    rules = schema.get("properties", {})
    given |= {name: marks.as_word(taint) for name, taint in given.items() if is_word(rules.get(name))}
    try:
        Flow(module, given | dict.fromkeys(safe_arguments(func, schema), marks.CLEAN), {}).run(node)
    except InjectionFound as found:
        where, remedy = REMEDIES[found.danger]
        return (
            f"passes {found.argument!r} to {where} on line {found.line}. {remedy} "
            f"If you have checked that it is safe, end that line with `{WAIVER}`."
        )
    except RecursionError:  # An expression of hundreds of terms is no reason to refuse a tool.
        pass
    return None


@lru_cache(maxsize=32)
def _read(source: str) -> Module | None:
    try:
        return Module(source) if SINK_WORDS.search(source) else None
    except SyntaxError:  # The file has changed since it was imported.
        return None
