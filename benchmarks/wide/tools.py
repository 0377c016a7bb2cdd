"""Copied into the desk's project. Each agent has a role of its own, which is how the CLI can choose it."""

from deskhand import Agent, HandOff, Tool, context, tool


@tool(read_only=True)
def fetch_rows(size: int) -> list[dict[str, object]]:
    """About this many bytes of rows, each with an address to mask."""
    return [
        {
            "order": f"ORD-{n:06}",
            "total": n / 4,
            "note": f"Left at the door, 已签收. Write to c{n}@example.com",
        }
        for n in range(size // 100)
    ]


@tool(read_only=True, slow=True)
def slow_echo(text: str) -> str:
    """Give the text back, from the queue of slow tools."""
    return text


@tool
def echo(text: str) -> str:
    """Give the text back, as a write."""
    return text


@tool(approval="staff")
def approved_echo(text: str) -> str:
    """Give the text back, once staff agree."""
    return text


@tool(read_only=True)
def make_file(size: int) -> str:
    """Attach a file of this many bytes."""
    context().attach("file.bin", bytes(size))
    return "Attached."


@tool
def break_off() -> None:
    """Leave the outcome unknown."""
    raise ConnectionError


@tool(read_only=True)
def give_up() -> None:
    """Pass the thread to a person."""
    raise HandOff("Wants a person.")


def _many(count):
    schema = {"type": "object", "properties": {"text": {"type": "string", "description": "What to look up."}}}
    tools = [
        Tool(
            name=f"look_up_{count}_{n}",
            description=f"Look a thing up in system {n}.",
            func=lambda text: text,
            parameters=schema,
            read_only=True,
        )
        for n in range(count)
    ]
    return Agent(f"many_{count}", "Help.", tools, description="Many systems.", roles=[f"many_{count}"])


_TOOLS = [fetch_rows, echo, slow_echo, approved_echo, make_file, break_off, give_up]
wide = Agent("wide", "Help.", _TOOLS, description="Sizes and waits.", roles=["wide", "customer"])
many_20, many_200 = _many(20), _many(200)
