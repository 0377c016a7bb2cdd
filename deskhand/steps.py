"""Runs sans-I/O generators ("steps"), so that sync and async callers can share their logic.

A generator yields a request and is sent the reply, or the error raised instead. Or it yields seconds to sleep.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar

T = TypeVar("T")
Steps = Generator[Any, Any, T]
Errors = tuple[type[Exception], ...]


def replacing(steps: Steps[T], replacement: Callable[[Any], Steps[Any]]) -> Steps[T]:
    """The same steps, with each request replaced by steps that return its reply."""
    reply = None
    while True:
        try:
            request = steps.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        reply = yield from replacement(request)


def drive(steps: Steps[T], exchange: Callable[[Any], Any], caught: Errors) -> T:
    reply = None
    while True:
        try:
            step = steps.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            if isinstance(step, float):
                time.sleep(step)
                reply = None
            else:
                reply = exchange(step)
        except caught as error:
            reply = error


async def drive_async(steps: Steps[T], exchange: Callable[[Any], Awaitable[Any]], caught: Errors) -> T:
    reply = None
    while True:
        try:
            step = steps.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            reply = await (asyncio.sleep(step) if isinstance(step, float) else exchange(step))
        except caught as error:
            reply = error
