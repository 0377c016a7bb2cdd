"""`ask` and `chat`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from uuid import uuid4

import typer

from deskhand.errors import Busy, InvalidInput
from deskhand.toolcalls.ledger import EVERY_ROLE

if TYPE_CHECKING:
    from deskhand.cli.session import Desk
    from deskhand.results import Result

OWNER = "owner"

Thread = Annotated[str | None, typer.Option(help="Go on with this conversation, or start it.")]
User = Annotated[str | None, typer.Option(help="Ask as this customer, not as the owner who has every role.")]
Roles = Annotated[list[str] | None, typer.Option("--role", help="Ask with only this role. May be repeated.")]
Files = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="Send this file too. May be repeated.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a program to read.")]


def ask(
    text: Annotated[str, typer.Argument(help="What you need, in English or Chinese.")],
    file: Files = None,
    thread: Thread = None,
    user: User = None,
    role: Roles = None,
    as_json: AsJson = False,
) -> None:
    """Send one message, and print the answer."""
    from deskhand.cli.output import note
    from deskhand.cli.session import working
    from deskhand.uploads import read_files

    files = [(each.name, each.content) for each in read_files(file)]  # Before any service is started.
    with working() as desk:
        result = submit_and_follow(
            desk, *caller(user, role), as_json=as_json, text=text, thread=thread, files=files
        )
    if thread is None and not as_json and result.status != "failed":
        note(f"Go on with: --thread {result.thread}")
    if result.status in ("failed", "cancelled"):
        raise typer.Exit(1)


def chat(thread: Thread = None, user: User = None, role: Roles = None) -> None:
    """Talk with the desk until Ctrl-D or `exit`."""
    from deskhand.cli.output import note
    from deskhand.cli.session import working

    thread = thread or uuid4().hex[:12]
    with working() as desk:
        note(f"Thread {thread}. Leave with Ctrl-D or `exit`.")
        while (text := _next_line()) is not None:
            try:
                if text:
                    submit_and_follow(desk, *caller(user, role), as_json=False, text=text, thread=thread)
            except (InvalidInput, Busy) as refusal:
                note(str(refusal), "red")


def caller(user: str | None, roles: list[str] | None) -> tuple[str, list[str]]:
    """With no options the machine's owner, who has every role. `--user` alone means a customer."""
    return OWNER if user is None else user, roles or [EVERY_ROLE if user is None else "customer"]


def submit_and_follow(
    desk: "Desk", user: str, roles: list[str], *, as_json: bool, **options: Any
) -> "Result":
    from deskhand.cli.follow import follow, stop

    job = desk.client.submit(user=user, roles=roles, **options)
    try:
        return follow(desk, job, as_json=as_json, is_owner=EVERY_ROLE in roles)
    except (KeyboardInterrupt, SystemExit):
        stop(desk, job)
        raise


def _next_line() -> str | None:
    import readline  # noqa: F401  It gives `input` a history, and erases wide characters whole.

    try:
        text = input("\n> " if sys.stdin.isatty() else "").strip()
    except EOFError:
        return None
    return None if text.lower() in ("exit", "quit") else text
