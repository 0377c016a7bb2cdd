"""Following a job from a terminal, until it ends or needs a person who is not here."""

import contextlib
import getpass
import json
import sys
from typing import Any

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from deskhand.cli.output import note, plain, pretty, print_result, stderr
from deskhand.cli.session import Desk
from deskhand.client import Job
from deskhand.embedded.worker import log_path
from deskhand.errors import DeskhandError, InvalidInput, WaitTimeout
from deskhand.language import plain_answer
from deskhand.results import AT_REST, Result
from deskhand.toolcalls.ledger import USER

_MARKS = {"ok": "✓", "error": "✗", "rejected": "–", "withdrawn": "–", "expired": "–", "unknown": "?"}


def follow(desk: Desk, job: Job, *, as_json: bool = False, is_owner: bool = False) -> Result:
    """Show its progress and its result. At a terminal, ask for the approvals and input that this person may give."""
    after = None
    while True:
        result, after = _watch(desk, job, after, quiet=as_json)
        if as_json or not (sys.stdin.isatty() and stderr.is_terminal):
            break
        if not (_ask_for_approval(desk, result, is_owner) or _ask_for_input(job, result)):
            break

    print_result(result, as_json=as_json)
    if not as_json:
        _hint_at_next_step(desk, result)
    return result


def typed_answer(text: str) -> Any:
    """Return it as JSON, or else as the words that it is."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.lstrip().startswith(("{", "[")):
            raise InvalidInput(
                f"The answer starts like JSON but is not ({error}); check its quotes."
            ) from None
        return text


def _ask_for_approval(desk: Desk, result: Result, is_owner: bool) -> bool:
    """Return whether one was decided."""
    mine = next((each for each in result.approvals if is_owner or each.approver == USER), None)
    if mine is None:
        return False
    note(f"{'Confirm' if mine.approver == USER else f'Approve as {mine.approver}'}: {mine.summary}", "yellow")
    agrees = plain_answer(stderr.input("Go ahead? yes, no, or Enter for later: "))
    if agrees is not None:
        (desk.client.approve if agrees else desk.client.reject)(mine.id, by=getpass.getuser())
    return agrees is not None


def _ask_for_input(job: Job, result: Result) -> bool:
    """Return whether an interrupt was answered. In a conversation, the next message does that."""
    if not result.interrupts or result.text:
        return False
    note(result.error or pretty(result.interrupts[0].value), "yellow")
    while typed := stderr.input("Your answer, as words or JSON, or Enter for later: ").strip():
        try:
            job.resume(typed_answer(typed), result.interrupts[0].id)
        except InvalidInput as error:
            note(str(error), "red")
        else:
            return True
    return False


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
                    elif event.type == "delayed" and not quiet:
                        note(f"{plain(data['name'])} is unavailable, so the job waits for it.", "yellow")
                    elif event.type == "call" and data["parent"] is None:
                        progress.remove_task(line)
                        line = progress.add_task(
                            plain(data["name"]) if data["status"] == "running" else "thinking", total=None
                        )
                        if data["status"] in _MARKS and not quiet:
                            note(f"{_MARKS[data['status']]} {data['name']}")
                    elif (
                        event.type in ("approval", "interrupt") and (result := job.result()).status in AT_REST
                    ):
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
        if approval.refusal:
            note(f"It waits for approval again: {approval.refusal}", "red")
        who = {USER: "Answer on this thread, or", "staff": "Staff decide"}.get(
            approval.approver, f"The role {approval.approver} decides"
        )
        note(f"{who} with: deskhand approve {approval.id}  (or reject)")
    for each in result.interrupts:
        which = f" --interrupt {each.id}" if len(result.interrupts) > 1 else ""
        note(f"Answer with: deskhand resume {result.job_id} JSON{which}")
    crashed = any(call.error and call.error.startswith(f"{call.name} failed") for call in result.calls)
    if desk.worker and (crashed or "worker's log" in (result.error or "")):
        note(f"The cause is in {log_path()}")
