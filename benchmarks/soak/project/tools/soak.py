"""Writes that take a while, have their effect in the middle, and tell the outside record of each stage."""

import itertools
import json
import os
import time
from contextlib import contextmanager
from pathlib import Path

from deskhand import Approval, HandOff, Pending, context, tool
from deskhand.records import database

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


def reach_records():
    with database.or_try_later():
        database.reading().close()


def write(name, tag, amount, seconds):
    if "." not in tag:  # A composite that is no longer at its start cannot say that nothing has happened.
        reach_records()
    with running(name, tag):
        time.sleep(seconds / 2)
        note("effect", name, tag, amount)
        time.sleep(seconds / 2)
    return tag


def two_steps(name, tag, amount, seconds):
    reach_records()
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


def check_payout(amount):
    reach_records()
    return Approval("staff", f"Pay out {amount}")


@tool(approval=check_payout)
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


@tool(read_only=True, retries=0)
def poison(tag: str) -> dict:
    """Hand over what is hard to store."""
    half_an_emoji, kind = "\ud83d", sum(map(ord, tag)) % 4
    context().state[half_an_emoji] = half_an_emoji
    context().progress(0.5, half_an_emoji)
    if kind == 0:
        raise HandOff(half_an_emoji)
    rows = [itertools.count(), (1 / 0 for _ in "a"), [half_an_emoji, float("nan")]]
    return {half_an_emoji: rows[kind - 1]}


@tool(read_only=True, timeout=300)
def bulk(tag: str) -> list:
    """Return 15 MB, with an address to mask in each row."""
    return [
        f"Left at the door, by the blue gate, in the rain, on a Monday. Write to c{n}@example.com"
        for n in range(160_000)
    ]
