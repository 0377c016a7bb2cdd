"""`schedules add`, `schedules list` and `schedules remove`."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from deskhand.cli.converse import AsJson, Roles, User, caller
from deskhand.cli.workflows import parse_json
from deskhand.toolcalls.ledger import DESK_GRAPH

if TYPE_CHECKING:
    from deskhand.results import Schedule

app = typer.Typer(help="Submit a job at set times.", no_args_is_help=True)


@app.command()
def add(
    cron: Annotated[str, typer.Argument(help="When, in quotes, as in '0 8 * * MON'.")],
    text: Annotated[str | None, typer.Argument(help="The message to send each time.")] = None,
    graph: Annotated[str, typer.Option(help="Its name in langgraph.json.")] = DESK_GRAPH,
    input: Annotated[str | None, typer.Option(metavar="JSON", help="In place of a text.")] = None,
    context: Annotated[str | None, typer.Option(metavar="JSON", help="For `runtime.context`.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as Asia/Shanghai. Default: the desk's.")] = None,
    thread: Annotated[str | None, typer.Option(help="Send each to this thread, not to a new one.")] = None,
    user: User = None,
    role: Roles = None,
    as_json: AsJson = False,
) -> None:
    """Make a schedule, and print its id."""
    from deskhand.cli.output import note, print_json
    from deskhand.cli.session import reading

    user, roles = caller(user, role)
    given = {"input": parse_json("--input", input), "context": parse_json("--context", context)}
    with reading() as client:
        made = client.schedule(
            cron, text, timezone=timezone, graph=graph, thread=thread, user=user, roles=roles, **given
        )
    if as_json:
        return print_json(made)
    print(made.id)
    note(
        f"First due {_when(made.next_run)} ({made.timezone}). It fires while `deskhand up` or a worker runs."
    )


@app.command("list")
def list_schedules(
    user: Annotated[str | None, typer.Option(help="Only this user's.")] = None, as_json: AsJson = False
) -> None:
    """List the schedules, with how each one's last firing went."""
    from deskhand.cli.output import print_json, print_table
    from deskhand.cli.session import reading

    with reading() as client:
        found = client.schedules(user=user, limit=10**9)
    if as_json:
        print_json(found)
    elif found:
        print_table(("id", "when", "user", "text", "next", "last"), map(_row, found))
    else:
        print("No schedules; `deskhand schedules add CRON TEXT` makes one.")


@app.command()
def remove(schedule_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Remove a schedule. The jobs that it has started go on."""
    from deskhand.cli.session import reading

    with reading() as client:
        client.unschedule(schedule_id)
    print(f"Removed {schedule_id}.")


def _row(each: "Schedule") -> tuple[str, ...]:
    outcome = f"refused: {each.error}" if each.error else f"job {each.last_job}"
    last = f"{_when(each.last_run)}, {outcome}" if each.last_run else ""
    what = each.text[:200] or f"({each.graph})"
    return each.id, f"{each.cron} ({each.timezone})", each.user, what, _when(each.next_run), last


def _when(time: datetime | None) -> str:
    return f"{time:%a %Y-%m-%d %H:%M}" if time else "never"
