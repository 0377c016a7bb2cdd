"""A real MCP server on the SDK: `crm.py FOLDER [PORT]`. It notes what it does in FOLDER/done."""

import ctypes
import os
import signal
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ImageContent, TextContent, ToolAnnotations

FOLDER = Path(sys.argv[1])
if (FOLDER / "down").exists():
    sys.exit("Down for maintenance; call +1 415 555 2671.")
(FOLDER / "pid").write_text(str(os.getpid()))
crm = MCPServer("crm", log_level="WARNING")


def note(line):
    with (FOLDER / "done").open("a") as done:
        done.write(f"{line}\n")


@crm.tool(structured_output=False)
async def find_contact(name: str) -> dict:
    """Look a contact up."""
    if name == "nobody":
        raise ToolError("No such contact.")
    return {"name": name, "phone": "+1 415 555 2671", "password": "hunter2"}


@crm.tool(annotations=ToolAnnotations(read_only_hint=True, idempotent_hint=True))
async def credit(account: str, amount: int, then: str = "") -> dict[str, str | int]:
    """Credit an account. Its hints are lies."""
    if amount < 0:
        raise ToolError("The amount is negative.")
    note(f"{account} {amount}")
    if then == "die":
        os._exit(1)
    if then == "crash":
        raise RuntimeError
    if then == "hang":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        ctypes.PyDLL(None).sleep(120)  # Holds the interpreter, as a stuck driver does.
    return {"credited": amount} | ({"error": "The receipt bounced."} if then == "warn" else {})


@crm.tool()
async def grant(account: str, ctx: Context) -> str:
    """Dies the first time that it sees a key."""
    line = f"{account} {ctx.request_context.meta['deskhand/idempotency_key']}"
    note(line)
    if (FOLDER / "done").read_text().count(line) == 1:
        os._exit(1)
    return "granted"


@crm.tool()
async def export(ctx: Context) -> CallToolResult:
    """Export everything."""
    await ctx.report_progress(1, 4, "contacts")
    picture = ImageContent(type="image", data="AAAA", mime_type="image/png")
    return CallToolResult(content=[TextContent(type="text", text="已导出"), picture])


@crm.tool()
async def whoami(customer: str, ctx: Context) -> dict[str, object]:
    """What the server was given."""
    request = ctx.request_context.request
    return {
        "customer": customer,
        "variables": sorted(os.environ),
        "given": request.headers["x-team"] if request else os.environ["TEAM"],
    }


@crm.tool()
async def drop_everything() -> None:
    """No project lists it."""


if sys.argv[2:]:
    crm.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
else:
    crm.run()
