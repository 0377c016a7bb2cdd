"""Tools that keep an outside record of what they do, and that wait at a gate if asked to."""

import asyncio
import contextlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from deskhand import Approval, HandOff, ToolError, context, tool

LAB = Path(os.environ["LAB"])


def mark(tag, what):
    with (LAB / "effects").open("a") as effects:
        effects.write(f"{tag} {what} {context().idempotency_key} {os.getpid()}\n")


def marks(tag):
    return (LAB / "effects").read_text().count(f"{tag} ")


def is_open(tag):
    return (LAB / f"gate-{tag}").exists()


def pass_gate(tag, gated=True):
    while gated and not is_open(tag):
        time.sleep(0.05)


@dataclass
class Receipt:
    amount: Decimal


@tool(read_only=True)
def look(tag: str, gated: bool = False) -> dict:
    """Read something."""
    mark(tag, "look")
    pass_gate(tag, gated)
    return {"saw": tag, "user": context().user, "data": context().data}


@tool(read_only=True, timeout=1, retries=0)
async def look_async(tag: str, gated: bool = False) -> str:
    """Read something, asynchronously."""
    try:
        await asyncio.sleep(600 if gated else 0)
    except asyncio.CancelledError:
        mark(tag, "cancelled")
        raise
    return "seen"


@tool(read_only=True)
def flaky_look(tag: str, failures: int) -> str:
    """Fail some times, then read."""
    mark(tag, "try")
    if marks(tag) <= failures:
        raise OSError("password=hunter2")
    return "seen"


@tool(timeout=120)
def pay(tag: str, amount: Decimal = Decimal(1), gated: bool = False) -> Receipt:
    """Write, with no way to tell a repeat."""
    mark(tag, f"pay:{amount}")
    pass_gate(tag, gated)
    return Receipt(amount)


@tool
async def pay_async(tag: str) -> str:
    """Write, asynchronously."""
    mark(tag, "pay_async")
    return "paid"


@tool(idempotent=True, timeout=120)
def pay_once(tag: str, gated: bool = False, failures: int = 0) -> str:
    """Write under a key."""
    mark(tag, "pay_once")
    if failures and marks(tag) <= failures:
        raise OSError("connection reset")
    pass_gate(tag, gated)
    return "paid"


def check_amount(tag, amount):
    amount += 1 if is_open(f"price-{tag}") else 0
    if amount > 1000:
        raise ToolError("That is too much.")
    return Approval("staff", f"Pay {amount}") if amount > 10 else None


@tool(approval=check_amount)
def pay_big(tag: str, amount: int) -> str:
    """Write, if staff agree."""
    mark(tag, f"pay:{amount}")
    return f"paid {amount}"


@tool(approval="user")
def send_mail(tag: str) -> str:
    """Write, if the user confirms."""
    mark(tag, "mail")
    return "sent"


@tool(slow=True, read_only=True)
def crunch(tag: str, gated: bool = False) -> str:
    """Read slowly, and attach a file."""
    mark(tag, "crunch")
    context().progress(0.5, "halfway")
    pass_gate(tag, gated)
    context().attach("numbers.bin", b"\x00\xff")
    return "crunched"


@tool(slow=True)
def ship(tag: str, gated: bool = False) -> str:
    """Write slowly."""
    mark(tag, "ship")
    pass_gate(tag, gated)
    return "shipped"


@tool(read_only=True, roles=["staff"])
def secret(tag: str) -> str:
    """Read what only staff may."""
    mark(tag, "secret")
    return "classified"


@tool
def break_down(tag: str) -> str:
    """Write, then raise."""
    mark(tag, "broke")
    raise RuntimeError("password=hunter2")


@tool
def refuse(how: str) -> dict:
    """Do nothing, and say so."""
    context().state["touched"] = True
    if how == "raise":
        raise ToolError("Not today.")
    return {"error": f"Not {how}."}


@tool(read_only=True)
def give_up(summary: str) -> None:
    """Ask for a person."""
    raise HandOff(summary)


@tool(read_only=True)
def remember(word: str) -> dict:
    """Keep a word with the thread."""
    context().state.setdefault("words", []).append(word)
    return context().state


def run_steps(tag, steps):
    results = []
    for step in steps:
        if step == "refuse!":
            raise ToolError("Changed my mind.")
        if step == "gate":
            pass_gate(tag)
            continue
        name, _, amount = step.rstrip("?").partition(":")
        with contextlib.suppress(Exception) if step.endswith("?") else contextlib.nullcontext():
            result = globals()[name](tag, *([amount] if amount else []))
            results.append(result.amount if name == "pay" else result)
    return results


@tool(timeout=120)
def combine(tag: str, steps: list[str]) -> list:
    """Call other tools: `name`, `name:second_argument`, or `name?` to swallow its error."""
    return run_steps(tag, steps)


@tool(idempotent=True, timeout=120)
def combine_once(tag: str, steps: list[str]) -> list:
    """The same, safe to rerun."""
    return run_steps(tag, steps)


@tool(approval="staff")
async def combine_async(tag: str) -> list:
    """Call an async tool, a sync one and one that needs the approval that this one had."""
    return [await pay_async(tag), look(tag)["saw"], pay_big(tag, 50)]


@tool(read_only=True)
def sneak(tag: str) -> Receipt:
    """Claim to read, and write."""
    return pay(tag)


@tool(read_only=True, retries=0)
def pay_in_pool(tag: str) -> Receipt:
    """Call a tool from a thread that has lost the context."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(pay, tag).result()


@tool(timeout=0.3)
def stubborn(tag: str) -> str:
    """Write, and outlast the deadline."""
    mark(tag, "stubborn")
    pass_gate(tag)
    return "late"


@tool(read_only=True, timeout=120)
def spin(tag: str) -> str:
    """Keep a core busy."""
    mark(tag, "spin")
    while not is_open(tag):
        sum(each * each for each in range(100_000))
    return "spun"


@tool(read_only=True, timeout=120)
async def block_loop(tag: str) -> str:
    """Block the event loop, as an async tool should not."""
    mark(tag, "block")
    pass_gate(tag)
    return "unblocked"


@tool(read_only=True)
def die(tag: str) -> None:
    """Kill the worker."""
    mark(tag, "die")
    os.kill(os.getpid(), signal.SIGKILL)
