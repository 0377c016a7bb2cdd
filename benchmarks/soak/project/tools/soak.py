"""Writes that take a while, have their effect in the middle, and tell the outside record of each stage."""

import json
import os
import time
from contextlib import contextmanager
from pathlib import Path

from deskhand import Pending, context, tool

RECORD = Path(os.environ["LAB"]) / "record"


def note(what, name, tag, amount):
    line = {"what": what, "tool": name, "tag": tag, "amount": amount}
    with RECORD.open("a") as record:
        record.write(json.dumps(line | {"key": context().idempotency_key, "pid": os.getpid()}) + "\n")


@contextmanager
def running(name, tag):
    note("begin", name, tag, None)
    try:
        yield
    finally:
        note("end", name, tag, None)


def write(name, tag, amount, seconds):
    with running(name, tag):
        time.sleep(seconds / 2)
        note("effect", name, tag, amount)
        time.sleep(seconds / 2)
    return tag


def two_steps(name, tag, amount, seconds):
    with running(name, tag):
        return [charge(f"{tag}.charge", amount, seconds), credit(f"{tag}.credit", amount, seconds)]


@tool
def charge(tag: str, amount: int, seconds: float) -> str:
    """Write, with no way to tell a repeat."""
    return write("charge", tag, amount, seconds)


@tool(idempotent=True)
def credit(tag: str, amount: int, seconds: float) -> str:
    """Write under a key."""
    return write("credit", tag, amount, seconds)


@tool(slow=True)
def freight(tag: str, amount: int, seconds: float) -> str:
    """Write slowly, with no way to tell a repeat."""
    return write("freight", tag, amount, seconds * 2)


@tool(slow=True, idempotent=True)
def restock(tag: str, amount: int, seconds: float) -> str:
    """Write slowly, under a key."""
    return write("restock", tag, amount, seconds * 2)


@tool(approval="staff")
def payout(tag: str, amount: int, seconds: float) -> str:
    """Write, if staff agree."""
    return write("payout", tag, amount, seconds)


@tool
def checkout(tag: str, amount: int, seconds: float) -> list:
    """Charge, then credit."""
    return two_steps("checkout", tag, amount, seconds)


@tool(idempotent=True)
def renewal(tag: str, amount: int, seconds: float) -> list:
    """The same, safe to rerun."""
    return two_steps("renewal", tag, amount, seconds)


@tool
def wire(tag: str, amount: int, seconds: float) -> None:
    """Write, and let the bank say how it went."""
    write("wire", tag, amount, seconds)
    raise Pending


@tool(approval="user")
def mail(tag: str, amount: int, seconds: float) -> str:
    """Write, if the user confirms."""
    return write("mail", tag, amount, seconds)
