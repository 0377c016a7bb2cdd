"""Commands for staff: see jobs, decide on approvals, settle unknown outcomes."""

import getpass
import json
from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from deskhand.cli.converse import AsJson
from deskhand.errors import InvalidInput
from deskhand.results import Status
from deskhand.toolcalls.ledger import job_of

if TYPE_CHECKING:
    from deskhand.client import Client

T = TypeVar("T")
By = Annotated[
    str, typer.Option(default_factory=getpass.getuser, show_default="your login", help="Who decides.")
]
ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="As `deskhand approvals` lists it.")]


def jobs(
    status: Annotated[
        Status | None, typer.Option(case_sensitive=False, help="Only those in this state.")
    ] = None,
    user: Annotated[str | None, typer.Option(help="Only this user's.")] = None,
    tool: Annotated[str | None, typer.Option(help="Only those that ran this tool.")] = None,
    period: Annotated[str | None, typer.Option(help="Such as today, 'past 7 days' or 2026-03-01.")] = None,
    before: Annotated[str | None, typer.Option(metavar="JOB", help="Go on after this one.")] = None,
    limit: Annotated[int, typer.Option(help="How many.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs."""
    from deskhand.settings import settings

    since, until = time_span(period) if period else (None, None)
    found = _read(
        lambda client: client.jobs(
            limit, status=status, user=user, tool=tool, since=since, until=until, before=before
        )
    )
    rows = [
        (
            job.job_id,
            f"{job.created.astimezone(settings().timezone):%m-%d %H:%M}",
            job.status,
            job.user,
            _clip(job.text or f"({job.graph})"),
        )
        for job in found
    ]
    if_empty = (
        "No job fits." if status or user or tool or period or before else "No jobs yet; try `deskhand ask`."
    )
    _show(found, ("id", "sent", "status", "user", "text"), rows, if_empty, as_json)


def approvals(as_json: AsJson = False) -> None:
    """List the calls that wait for a decision."""
    found = _read(lambda client: client.approvals())
    rows = [
        (
            each.id,
            each.approver,
            each.user,
            "\n".join(
                [
                    each.summary,
                    *([f"It has come back: {each.refusal}"] if each.refusal else []),
                    *(f"Then wrote: {note}" for note in each.notes),
                ]
            ),
        )
        for each in found
    ]
    _show(found, ("id", "for", "user", "summary"), rows, "Nothing waits for approval.", as_json)


def approve(
    approval_id: ApprovalId,
    by: By,
    arguments: Annotated[
        str | None, typer.Option(metavar="JSON", help="Change some, as in '{\"amount\": 50}'.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Approve a call, and follow its job."""
    try:
        edits = arguments and json.loads(arguments)
    except ValueError:
        raise InvalidInput("--arguments must be a JSON object, as in '{\"amount\": 50}'.") from None
    act_and_follow(
        job_of(approval_id),
        lambda client: client.approve(approval_id, by=by, arguments=edits or None),
        as_json,
    )


def reject(
    approval_id: ApprovalId,
    by: By,
    reason: Annotated[str, typer.Option(help="The user may be told it.")] = "",
    as_json: AsJson = False,
) -> None:
    """Reject a call, and follow its job."""
    act_and_follow(
        job_of(approval_id), lambda client: client.reject(approval_id, by=by, reason=reason), as_json
    )


def cancel(job_id: Annotated[str, typer.Argument(metavar="JOB")], as_json: AsJson = False) -> None:
    """Cancel a job. A write that is under way is left to finish."""
    act_and_follow(job_id, lambda client: client.job(job_id).cancel(), as_json)


def retry(job_id: Annotated[str, typer.Argument(metavar="JOB")], as_json: AsJson = False) -> None:
    """Try a failed job again, without repeating its writes."""
    from deskhand.cli.follow import follow
    from deskhand.cli.session import working

    with working() as desk:
        result = follow(desk, desk.client.retry(job_id), as_json=as_json)
    if result.status == "failed":
        raise typer.Exit(1)


def unsettled(as_json: AsJson = False) -> None:
    """List the writes that may or may not have happened."""
    found = _read(lambda client: client.unsettled())
    rows = [
        (call.id, call.name, json.dumps(call.arguments, ensure_ascii=False), call.error) for call in found
    ]
    _show(found, ("id", "tool", "arguments", "why"), rows, "Every outcome is known.", as_json)


def unanswered(
    limit: Annotated[int, typer.Option(help="How many.")] = 50,
    before: Annotated[str | None, typer.Option(metavar="ID", help="Go on after this one.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the newest questions for which no help article was found."""
    from deskhand.settings import settings

    found = _read(lambda client: client.unanswered(limit, before=before))
    zone = settings().timezone
    rows = [
        (
            each.call_id,
            f"{each.created.astimezone(zone):%Y-%m-%d %H:%M}",
            each.user,
            _clip(each.text),
            _clip(each.query),
        )
        for each in found
    ]
    _show(
        found,
        ("id", "when", "user", "message", "searched for"),
        rows,
        "No question went unanswered.",
        as_json,
    )


def settle(
    call_id: Annotated[str, typer.Argument(metavar="ID", help="As `deskhand unsettled` lists it.")],
    by: By,
    happened: Annotated[bool, typer.Option("--happened/--did-not-happen", help="What you found.")],
) -> None:
    """Say what came of such a write, which opens its tool to the user again."""
    _read(lambda client: client.settle(call_id, by=by, happened=happened))
    print("Settled.")


def time_span(period: str) -> tuple[datetime, datetime]:
    """Return when the period starts and when the day after it does, in the desk's time zone."""
    from deskhand.periods import resolve
    from deskhand.settings import settings

    zone = settings().timezone
    days = resolve(period, datetime.now(zone).date())
    return datetime.combine(days.start, time.min, zone), datetime.combine(
        days.end + timedelta(1), time.min, zone
    )


def _read(what: "Callable[[Client], T]") -> T:
    from deskhand.cli.session import reading

    with reading() as client:
        return what(client)


def act_and_follow(job_id: str, action: "Callable[[Client], object]", as_json: bool) -> None:
    from deskhand.cli.follow import follow
    from deskhand.cli.session import working

    with working() as desk:
        action(desk.client)
        result = follow(desk, desk.client.job(job_id), as_json=as_json)
    if result.status == "failed":
        raise typer.Exit(1)


def _show(
    found: object, columns: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str, as_json: bool
) -> None:
    from deskhand.cli.output import print_json, print_table

    if as_json:
        print_json(found)
    elif rows:
        print_table(columns, rows)
    else:
        print(if_empty)


def _clip(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 60 else f"{line[:59]}…"
