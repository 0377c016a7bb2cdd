"""Making a client's method look, to `help()` and editors, like the flow that it carries."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def described_by(flow: Callable[..., Any], method: Method) -> Method:
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.Signature([own, *inspect.signature(flow).parameters.values()])
    method.__name__, method.__doc__ = flow.__name__, flow.__doc__
    vars(method)["__signature__"] = signature
    return method
