"""Tools that wait for a role or for another system, and reads that race for the state."""

from tools.lab import LAB, mark, pass_gate

from deskhand import Approval, Pending, ToolError, context, tool


def tier(amount):
    if amount > 1000:
        raise ToolError("That is too much.")
    return Approval("manager" if amount > 500 else "staff", f"Pay {amount}")


@tool(approval=tier)
def pay_tiered(tag: str, amount: int, reason: str = "") -> str:
    """Write, if staff or a manager agree."""
    mark(tag, f"pay:{amount}")
    return f"approved by {context().approved_by}"


@tool(approval="staff", slow=True)
def pay_capped(tag: str, amount: int) -> str:
    """Write slowly, and check the amount only then."""
    if amount > 1000:
        raise ToolError("That is too much.")
    mark(tag, f"pay:{amount}")
    return "paid"


@tool(approval="user")
def change_phone(tag: str, phone: str = "unlisted") -> str:
    """Write, if the user confirms."""
    mark(tag, f"phone:{phone}")
    return "changed"


@tool(unmasked=["branch"])
def ask_bank(tag: str, timeout: float = 600, gated: bool = False) -> None:
    """Write, and let another system say how it went."""
    (LAB / f"url-{tag}").write_text(context().callback_url)
    mark(tag, "bank")
    pass_gate(tag, gated)
    raise Pending(timeout=timeout)


@tool(read_only=True)
def ask_depot(tag: str, timeout: float = 600) -> None:
    """Read, from another system."""
    mark(tag, "depot")
    raise Pending(timeout=timeout)


@tool(slow=True)
def ask_bank_slowly(tag: str) -> None:
    """The same as `ask_bank`, on the queue for slow tools."""
    mark(tag, "bank")
    raise Pending


@tool
def ask_bank_inside(tag: str) -> None:
    """Call a tool that cannot wait there."""
    ask_bank(tag)


def serve_one(tag, customer):
    known = context().state.setdefault("customer", customer)
    mark(tag, customer)
    pass_gate(tag)
    if known != customer:
        raise ToolError("One customer a conversation.")
    return customer


@tool(read_only=True)
def serve(tag: str, customer: str) -> str:
    """Read for the conversation's one customer."""
    return serve_one(tag, customer)


@tool(read_only=True, slow=True)
def serve_slowly(tag: str, customer: str) -> str:
    """The same, slowly."""
    return serve_one(tag, customer)
