"""Tools that hand Deskhand what is hard to store, and tools whose system is down until their gate opens."""

import itertools
import pickle
from dataclasses import dataclass

from pydantic import BaseModel, computed_field
from tools.lab import LAB, is_open, mark, pass_gate, pay

from deskhand import Approval, HandOff, ToolError, TryLater, context, tool


class Unprintable:
    def __str__(self):
        raise RuntimeError("no text")

    __repr__ = __str__


class Unreadable(BaseModel):
    @computed_field
    def total(self) -> int:
        raise RuntimeError("no total")


@dataclass
class Rows:
    rows: object


def value_for(tag):
    """What the test has left for this call."""
    value = pickle.loads((LAB / f"value-{tag}").read_bytes())
    cycle = []
    cycle.append(cycle)
    made = {
        "unprintable": Unprintable(),
        "unreadable": Unreadable(),
        "cycle": cycle,
        "endless": itertools.count(),
    }
    return made.get(value, value) if isinstance(value, str) else value


@tool
def hand_over(tag: str, place: str) -> object:
    """Write, and hand the value over in this place."""
    value = value_for(tag)
    mark(tag, "wrote")
    match place:
        case "refusal":
            raise ToolError(value)
        case "hand_off":
            raise HandOff(value)
        case "exception":
            raise RuntimeError(value)
        case "state_key":
            context().state[value] = 1
        case "state":
            context().state["value"] = value
        case "progress":
            context().progress(0.5, value)
        case "file_name":
            context().attach(value, b"")
        case "file":
            context().attach("a.txt", value)
        case "inner":
            return echo(value)
    return {"result": value, "key": {str(value): 1}, "error": {"error": value}}.get(place)


@tool(read_only=True)
def echo(value: object) -> object:
    """Give it back."""
    return value


def check(tag, place):
    if place == "check_refusal":
        raise ToolError(value_for(tag))
    return Approval("staff", value_for(tag))


@tool(approval=check)
def check_over(tag: str, place: str) -> None:
    """Write, after a check that hands the value over."""
    mark(tag, "wrote")


@tool(read_only=True, timeout=0.5, retries=0)
def lazy_rows(tag: str, how: str) -> object:
    """Return rows that are made as they are read."""

    def rows():
        yield 1
        if how == "raises":
            raise OSError("connection reset")
        pass_gate(tag, how == "hangs")
        yield 2

    return {"page": Rows(rows())}


@tool
def pay_unreadably(tag: str) -> Unreadable:
    """Write, and return what cannot be read."""
    mark(tag, "paid")
    return Unreadable()


@tool(read_only=True, timeout=120)
def many_rows(tag: str, megabytes: float) -> list:
    """Return many rows, each with an address to mask."""
    mark(tag, "rows")
    return [
        {"note": f"Left at the door, by the blue gate, in the rain. Write to c{n}@example.com"}
        for n in range(int(megabytes * 11_000))
    ]


def write_if_up(tag):
    if not is_open(tag):
        mark(tag, "down")
        raise TryLater("The bank is closed.")
    mark(tag, "paid")
    return "paid"


@tool
def busy_pay(tag: str) -> str:
    """Write, once the system is up."""
    return write_if_up(tag)


@tool(slow=True)
def busy_pay_slowly(tag: str) -> str:
    """The same, slowly."""
    return write_if_up(tag)


@tool(approval="staff")
def busy_pay_approved(tag: str) -> str:
    """The same, if staff agree."""
    return write_if_up(tag)


@tool(approval="staff", read_only=True)
def busy_read_approved(tag: str) -> str:
    """Read, if staff agree, once the system is up."""
    return write_if_up(tag)


@tool(approval="staff")
def break_once_approved(tag: str) -> None:
    """Write, or break in the middle."""
    if tag.startswith("broken"):
        raise OSError("connection reset")
    mark(tag, "paid")


def check_slowly(tag):
    mark(tag, "checking")
    pass_gate(tag)


@tool(approval=check_slowly)
def slow_check(tag: str) -> None:
    """Write, after a check that takes long."""
    mark(tag, "paid")


def check_if_up(tag):
    if is_open(f"broken-{tag}"):
        raise OSError("connection reset")
    return Approval("staff", "Pay")


@tool(approval=check_if_up)
def busy_check(tag: str) -> None:
    """Write, after a check that may break."""
    mark(tag, "paid")


@tool
def busy_inside(tag: str) -> str:
    """Write, then call a tool whose system is down."""
    mark(tag, "own")
    return busy_pay(tag)


@tool(idempotent=True)
def busy_inside_once(tag: str) -> str:
    """Call a write, then one whose system is down."""
    pay(tag)
    return busy_pay(tag)


def check_first_free(tag):
    has_paid = f"{tag} paid" in (LAB / "effects").read_text()
    return Approval("staff", "Pay again") if has_paid else None


@tool(approval=check_first_free)
def busy_first_free(tag: str, amount: int) -> str:
    """Write, once the system is up. Only the first needs no approval."""
    return write_if_up(tag)
