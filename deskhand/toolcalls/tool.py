"""Declaring a tool: `@tool` on a typed function, or `Tool(...)` around any callable or LangChain tool."""

import copy
import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, update_wrapper
from types import MethodType
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    ParamSpec,
    Self,
    TypedDict,
    TypeVar,
    Unpack,
    cast,
    overload,
)

from deskhand.codec import SHEET_HINT, dumps
from deskhand.errors import DeclarationError, DeskhandError, suggest
from deskhand.toolcalls.callables import outermost_function, unwrap
from deskhand.toolcalls.context import running_node
from deskhand.toolcalls.from_langchain import adapt, is_langchain_tool
from deskhand.toolcalls.injection import injection_in
from deskhand.toolcalls.iterators import read_whole
from deskhand.toolcalls.signature import Signature

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

P = ParamSpec("P")
R = TypeVar("R")
NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


@dataclass(frozen=True)
class Approval:
    """Who must agree before a call runs, and the sentence that they decide on."""

    approver: str
    """A role, or `user` for the caller's own yes."""
    summary: str

    def __post_init__(self) -> None:
        if not _can_approve(self.approver):
            raise DeclarationError(
                f"An approval is given by 'user' or by a role such as 'staff', not by {self.approver!r}."
            )


class Pending(Exception):
    """Raise it in a tool to say that another system will answer, within `timeout` seconds."""

    def __init__(self, timeout: float = 24 * 3600) -> None:
        if (
            isinstance(timeout, bool)
            or not isinstance(timeout, int | float)
            or not 0 < timeout <= 365 * 86400
        ):
            raise ValueError("`timeout` must be a number of seconds, above 0 and at most a year's.")
        super().__init__(timeout)
        self.timeout = timeout


def _can_approve(name: object) -> bool:
    """With `customer`, any customer could decide another's request."""
    if not isinstance(name, str) or not name.strip() or name != name.strip():
        return False
    return name in ("staff", "user") or name.lower() not in ("staff", "user", "customer", "*")


class Options(TypedDict, total=False):
    name: str
    description: str
    parameters: Mapping[str, Any]
    required: Sequence[str]
    read_only: bool
    idempotent: bool
    slow: bool
    approval: str | Callable[..., Any] | None
    roles: Collection[str] | None
    timeout: float
    retries: int
    examples: Sequence[str]
    counterexamples: Sequence[str]
    unmasked: Collection[str]


inner_call: ContextVar[Callable[["AnyTool", dict[str, Any]], Any]] = ContextVar("deskhand_inner_call")
"""Set while a tool runs in a job: it takes the tools which that tool calls through the call path."""


class Tool(Generic[P, R]):
    """A function that agents and nodes may call. Outside a job it stays a plain function."""

    guarded: ClassVar[bool] = False
    """True in a worker, where a call that has lost its context must not skip the guards."""

    def __init__(self, func: "Callable[P, R] | BaseTool", **options: Unpack[Options]) -> None:
        self.origin: Any = func
        """What it was made from."""
        source, bound = func, {}
        if is_langchain_tool(func):
            adapted = adapt(func)
            own = Options(name=adapted.name, description=adapted.description, parameters=adapted.parameters)
            func, source, bound, options = adapted.func, adapted.source, adapted.bound, own | options
        if not callable(func):
            raise DeclarationError(f"A tool needs a function, not {func!r}. Pass options by name: `name=…`.")
        unwrapped = unwrap(func)
        unwrapped = replace(unwrapped, bound=bound | unwrapped.bound)
        self.name: str = options.get("name") or unwrapped.name
        for option in options.keys() - Options.__annotations__.keys():
            raise self._fault(f"has no option {option!r}. {suggest(option, Options.__annotations__)}")
        update_wrapper(self, func, updated=())
        self.func: Callable[..., Any] = func
        self.is_async = inspect.iscoroutinefunction(outermost_function(func))
        self.signature = Signature(self.name, unwrapped, options.get("parameters"), options.get("required"))
        self.parameters = self.signature.schema
        self.description = options.get("description") or self.signature.description
        self.read_only = options.get("read_only", False)
        self.idempotent = options.get("idempotent", False)
        self.slow = options.get("slow", False)
        self.approval = options.get("approval")
        self.timeout = options.get("timeout", 900 if self.slow else 30)
        self.retries = options.get("retries", 2)
        self.roles = frozenset(self._strings("roles", options.get("roles")))
        if options.get("roles") is not None and not self.roles:
            raise self._fault("has an empty `roles`. List who may call it, or leave it out to let anyone.")
        self.examples = self._strings("examples", options.get("examples"))
        self.counterexamples = self._strings("counterexamples", options.get("counterexamples"))
        self.unmasked = frozenset(self._strings("unmasked", options.get("unmasked")))
        self._check(source)

    @cached_property
    def sheet_hints(self) -> set[str]:
        """What its parameters take of a sheet that was sent: `metric`, `dimension`, `group` or `file`."""
        return set(re.findall(rf'"{SHEET_HINT}":"(\w+)"', dumps(self.parameters)))

    @property
    def needs_sheet(self) -> bool:
        """If so, it is offered only on a thread that has one, and the router passes it over."""
        return "file" in self.sheet_hints

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if call := inner_call.get(None):
            return cast(R, call(self, read_whole(self.signature.by_name(args, kwargs))))
        if node := running_node():
            call_from_node = node.call_async if self.is_async else node.call
            return cast(R, call_from_node(self, read_whole(self.signature.by_name(args, kwargs))))
        if Tool.guarded:
            raise DeskhandError(
                f"{self.name} was called outside its job, where roles and approvals cannot be checked. "
                "In a thread of your own, run it with `contextvars.copy_context().run`."
            )
        return cast(R, self.func(*args, **kwargs))

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None or not self.signature.is_method:
            return self
        bound = copy.copy(self)
        bound.func = bound.origin = vars(bound)["__wrapped__"] = MethodType(self.func, instance)
        if callable(self.approval) and "self" in inspect.signature(self.approval).parameters:
            bound.approval = MethodType(self.approval, instance)
        return bound

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    def as_langchain(self) -> "BaseTool":
        """Return this tool for `ToolNode` or `create_agent`, with every guard."""
        from deskhand.toolcalls.as_langchain import GuardedTool

        return GuardedTool.of(self)

    def as_meant(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return a model's arguments without their harmless slips."""
        return self.signature.corrected(arguments, null_means_omitted=self.read_only)

    def allows(self, roles: Collection[str]) -> bool:
        return not self.roles or not self.roles.isdisjoint(roles)

    def _strings(self, option: str, values: Collection[str] | None) -> tuple[str, ...]:
        if values is None:
            return ()
        if isinstance(values, str) or not isinstance(values, Collection):
            raise self._fault(f"needs a list for `{option}`, as in `{option}=[{values!r}]`.")
        if not all(isinstance(value, str) for value in values):
            raise self._fault(f"needs strings in `{option}`.")
        return tuple(values)

    def _check(self, source: object) -> None:
        if not NAME.fullmatch(self.name):
            raise self._fault("needs a `name=` of 1 to 64 letters, digits, `_`, `-` or `.`.")
        if not self.description:
            raise self._fault("has no description. Write a docstring that tells the model when to use it.")
        entered = outermost_function(self.func)
        if inspect.isgeneratorfunction(entered) or inspect.isasyncgenfunction(entered):
            raise self._fault(
                "is a generator. Return one result, and report steps with `context().progress`."
            )
        if not all(isinstance(flag, bool) for flag in (self.read_only, self.idempotent, self.slow)):
            raise self._fault("needs True or False for `read_only`, `idempotent` and `slow`.")
        if not (isinstance(self.timeout, int | float) and self.timeout > 0):
            raise self._fault("needs a `timeout` in seconds, above 0.")
        if not (isinstance(self.retries, int) and self.retries >= 0):
            raise self._fault("needs a whole number of `retries`, 0 or more.")
        if not (self.approval is None or callable(self.approval) or _can_approve(self.approval)):
            raise self._fault(
                f"has `approval={self.approval!r}`. Use 'staff' or another role, 'user', or a function."
            )
        if callable(self.approval):
            self.signature.require_subset(self.approval)
        for func in (source, self.approval):
            if callable(func) and (danger := injection_in(func, self.parameters)):
                raise self._fault(danger)

    def _fault(self, what: str) -> DeclarationError:
        return DeclarationError(f"Tool {self.name!r} {what}")


AnyTool = Tool[..., Any]


@overload
def tool(func: Callable[P, R], /, **options: Unpack[Options]) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(func: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
    """Make a tool of a function. Its signature and docstring are the schema."""
    if func is None:
        return lambda func: Tool(func, **options)
    return Tool(func, **options)
