"""Tools that keep an outside record of what they do, and that wait at a gate if asked to."""

import asyncio
import contextlib
import functools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from hashlib import sha256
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


PHONE = "+1 415-555-2671"


@tool(read_only=True, unmasked=["office"])
def find_person(tag: str) -> dict:
    """Return personal data."""
    context().progress(0.5, f"Calling {PHONE}")
    return {
        "phone": PHONE,
        "note": "手机13812345678谢谢",
        "password_hash": "x",
        "order_id": "6469567736",
        "office": "a@b.org",
    }


@tool(approval=lambda to: Approval("staff", f"Text {to}"))
def text_person(tag: str, to: str) -> str:
    """Write to a number."""
    mark(tag, to.replace(" ", "_"))
    return f"sent to {to}"


@tool
def assign_number(tag: str) -> str:
    """Write, and return personal data."""
    mark(tag, "assigned")
    return PHONE


@tool(idempotent=True)
def text_owner(tag: str) -> str:
    """Use an inner write's result, on a second attempt."""
    number = assign_number(tag)
    mark(tag, number.replace(" ", "_"))
    if marks(tag) == 2:
        raise OSError(f"no route to {number}")
    return number


@tool(read_only=True, retries=0)
def fail_loudly(how: str) -> None:
    """Put personal data in an error."""
    raise {"refuse": ToolError, "crash": OSError, "hand_off": HandOff}[how](f"Trouble with {PHONE}")


@tool(read_only=True)
def dump(size: int) -> str:
    """Return a lot."""
    return "数据" * (size // 2)


@tool(idempotent=True)
def fickle(tag: str, how: str) -> str:
    """Fail after a write, and behave differently on the retry."""
    first = not marks(tag)
    if how == "refuse" and not first:
        raise ToolError("Busy.")
    pay(tag, {"clock": context().now.microsecond, "counter": marks(tag), "refuse": 1}[how])
    if first:
        raise OSError("connection reset")
    return "done"


def logged(func):
    return functools.wraps(func)(lambda *args, **kwargs: func(*args, **kwargs))


@tool
@logged
async def decorated(tag: str) -> str:
    """Be async behind a sync wrapper."""
    mark(tag, "decorated")
    return "ran"


@tool(timeout=120)
async def outer_async(tag: str) -> str:
    """Wait on a sync tool, then on a decorated one."""
    look(tag, gated=True)
    return await decorated(tag)


@tool(read_only=True)
def take_values(blob: bytes, extra: dict) -> str:
    """Show what arrived."""
    return repr((blob, extra))


@tool(read_only=True)
def pass_values() -> str:
    """Pass what JSON cannot carry."""
    return take_values(b"hello", {"amount": Decimal("1.5")})


@tool(read_only=True, timeout=0.5, retries=0)
def odd_results(tag: str, gated: bool = False):
    """Keep money in the state, and return a lazy result."""
    context().state["owed"] = Decimal("1.50")
    context().attach("a.txt", "a")
    return (pass_gate(tag, gated) or each for each in "ab")


def _files():
    """A digest's digits would be masked now and then, so they are letters."""
    letters = str.maketrans("0123456789", "ghijklmnop")
    return [
        [each.name, each.media_type, sha256(each.content).hexdigest().translate(letters)]
        for each in context().files
    ]


@tool(read_only=True)
def read_files() -> list:
    """Read what the user has sent."""
    return _files()


@tool(read_only=True)
async def read_files_async() -> list:
    """Read what the user has sent, asynchronously."""
    return _files()
