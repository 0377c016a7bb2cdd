"""How a call ends: the checks that refuse it, and what its function's outcome means for the ledger."""

import json
import logging
from collections.abc import Mapping
from typing import Any, Literal

from pydantic_core import PydanticSerializationError, to_json

from deskhand.codec import digest
from deskhand.errors import DeskhandError, HandOff, ToolError
from deskhand.ledger import Entry
from deskhand.tooling.attempt import Outcome
from deskhand.tooling.frame import Frame
from deskhand.tooling.run import Run
from deskhand.tooling.tool import AnyTool

log = logging.getLogger("deskhand.tools")

NOT_RUN = "Not run: the job was stopped."


def as_json(value: Any) -> Any:
    """Money becomes an exact string and a date its ISO form. What has no JSON form shows its type."""
    try:
        return json.loads(to_json(value, inf_nan_mode="strings", bytes_mode="base64", fallback=_type_only))
    except (PydanticSerializationError, RecursionError):
        return _type_only(value)


def _type_only(value: Any) -> str:
    log.error(
        "A tool gave a %s, which has no JSON form; return a dict, dataclass or model", type(value).__name__
    )
    return f"<{type(value).__name__} that cannot be shown>"


def fingerprint(tool: AnyTool, arguments: Mapping[str, Any]) -> str:
    return digest(tool.name, as_json(arguments))[:16]


async def permit(run: Run, entry: Entry, tool: AnyTool) -> dict[str, Any]:
    """The function's keywords, if the caller may make this call; else a ToolError."""
    if not tool.allows(run.request.roles):
        raise ToolError(
            f"{tool.name} needs one of these roles, which the user lacks: {', '.join(sorted(tool.roles))}."
        )
    arguments = tool.signature.validate(entry.arguments)
    if entry.write and entry.status != "running" and await run.is_closed(tool.name):
        raise ToolError(
            f"{tool.name} is closed to this user until staff have checked an earlier call. Do not retry."
        )
    return arguments


def finish(
    run: Run, entry: Entry, status: Literal["ok", "error", "rejected", "unknown"], error: str | None = None
) -> Outcome:
    """End a call without running it. If it is a write that was cut off, it may have happened all the same."""
    return _close(run, entry, "unknown" if entry.status == "running" else status, error)


def conclude(frame: Frame, outcome: Outcome | None, timeout: float) -> Outcome:
    """End a call by what its function did; None means that it was given up."""
    run, entry = frame.run, frame.entry
    if frame.inner_unknown:
        return _close(run, entry, "unknown", f"A step of {entry.name} may or may not have happened.")
    if outcome is None or not isinstance(outcome.error, ToolError | HandOff | None):
        what = "failed" if outcome else f"did not finish within {timeout:g} s"
        if entry.write:
            return _close(run, entry, "unknown", f"{entry.name} {what}, and may or may not have happened.")
        if run.stop and not outcome:
            return _close(run, entry, "rejected", NOT_RUN)
        closed = _close(run, entry, "error", f"{entry.name} {what}.")
        return outcome or closed

    if isinstance(outcome.error, ToolError):
        _close(run, entry, "error", str(outcome.error) or f"{entry.name} refused.")
    elif isinstance(outcome.value, Mapping) and outcome.value.get("error"):
        _close(run, entry, "error", str(outcome.value["error"]))
    else:
        entry.result = as_json(outcome.value)
        entry.hand_off = (str(outcome.error) or entry.name) if outcome.error else None
        try:
            frame.keep_changes()
        except (TypeError, ValueError):
            log.exception(
                "%s left something in context().state that is not JSON, so none of it was kept", entry.name
            )
        _close(run, entry, "ok", None)
    return Outcome(error=DeskhandError(entry.error)) if entry.status == "unknown" else outcome


def _close(
    run: Run, entry: Entry, status: Literal["ok", "error", "rejected", "unknown"], error: str | None
) -> Outcome:
    entry.status, entry.error = status, error
    if entry.parent is None and entry.write:
        _account_for_steps(run, entry)
    run.record(entry)
    run.emit("call", id=entry.id, parent=entry.parent, name=entry.name, status=entry.status)
    return Outcome(error=(DeskhandError if entry.status == "unknown" else ToolError)(entry.error))


def _account_for_steps(run: Run, entry: Entry) -> None:
    """A composite's outcome must not hide the writes inside it, those from before a crash included."""
    steps = [each for each in run.entries.values() if each.write and each.id.startswith(entry.scope)]
    for step in steps:
        if step.status == "running":
            _close(run, step, "unknown", f"{step.name} was cut off, and may or may not have happened.")
    if entry.status != "unknown" and any(step.status == "unknown" for step in steps):
        entry.status, entry.error = "unknown", f"A step of {entry.name} may or may not have happened."
    if entry.status != "ok" and (done := [step.name for step in steps if step.status == "ok"]):
        entry.error = f"{entry.error} These steps did happen: {', '.join(done)}."
