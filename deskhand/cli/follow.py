"""Following a job from a terminal, until it ends or needs a person who is not here."""

import contextlib
import getpass
import sys

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from deskhand.cli.output import note, plain, print_result, stderr
from deskhand.cli.session import Desk
from deskhand.client import Job
from deskhand.embedded.worker import log_path
from deskhand.errors import DeskhandError, WaitTimeout
from deskhand.language import plain_answer
from deskhand.results import AT_REST, Result

_MARKS = {"ok": "✓", "error": "✗", "rejected": "–", "unknown": "?"}


def follow(desk: Desk, job: Job, *, as_json: bool = False, is_staff: bool = False) -> Result:
    """Show its progress and its result. At a terminal, ask for the approvals that this person may give."""
    after = None
    while True:
        result, after = _watch(desk, job, after, quiet=as_json)
        mine = [each for each in result.approvals if is_staff or each.approver == "user"]
        if as_json or not mine or not (sys.stdin.isatty() and stderr.is_terminal):
            break
        note(
            f"{'Approve as staff' if mine[0].approver == 'staff' else 'Confirm'}: {mine[0].summary}", "yellow"
        )
        agrees = plain_answer(stderr.input("Go ahead? yes, no, or Enter for later: "))
        if agrees is None:
            break
        (desk.client.approve if agrees else desk.client.reject)(mine[0].id, by=getpass.getuser())

    print_result(result, as_json=as_json)
    if not as_json:
        _hint_at_next_step(desk, result)
    return result


def _watch(desk: Desk, job: Job, after: str | None, *, quiet: bool) -> tuple[Result, str | None]:
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn())
    with Progress(
        *columns, console=stderr, transient=True, disable=quiet or not stderr.is_terminal
    ) as progress:
        line, warned = progress.add_task("thinking", total=None), False
        while True:
            try:
                for event in job.events(after, timeout=1):
                    after, data = event.id, event.data
                    if event.type == "progress":
                        doing = plain(f"{data['name']}: {data['note']}")
                        progress.update(line, description=doing, total=1, completed=data["fraction"])
                    elif event.type == "call" and data["parent"] is None:
                        progress.remove_task(line)
                        line = progress.add_task(
                            plain(data["name"]) if data["status"] == "running" else "thinking", total=None
                        )
                        if data["status"] in _MARKS and not quiet:
                            note(f"{_MARKS[data['status']]} {data['name']}")
                    elif event.type == "approval" and (result := job.result()).status in AT_REST:
                        return result, after
                return job.result(), after
            except WaitTimeout:
                if desk.worker:
                    desk.worker.revive()
                elif not warned and (warned := desk.lacks_worker()):
                    note(
                        "No worker is running for this job, so it waits; `deskhand worker` starts one.",
                        "yellow",
                    )


def stop(desk: Desk, job: Job) -> None:
    """Cancel a job whose command was interrupted. Our own worker must not be stopped in the middle of a write."""
    with contextlib.suppress(DeskhandError):
        if job.result().status not in AT_REST and job.cancel() and desk.worker:
            try:
                job.wait(timeout=2)
            except WaitTimeout:
                note("Waiting for a write that is under way. Ctrl-C again would leave its outcome unknown.")
                _watch(desk, job, None, quiet=True)


def _hint_at_next_step(desk: Desk, result: Result) -> None:
    for approval in result.approvals:
        who = "Staff decide" if approval.approver == "staff" else "Answer on this thread, or"
        note(f"{who} with: deskhand approve {approval.id}  (or reject)")
    if desk.worker and any(
        call.error and call.error.startswith(f"{call.name} failed") for call in result.calls
    ):
        note(f"The cause is in {log_path()}")
