"""Turning what a tool gave into what the ledger keeps.

That may run the project's code, such as a generator or a `__str__`, and masking takes long for a large result. So it
is done in the tool's thread, under its deadline, and whatever it raises counts as raised by the tool.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from deskhand.errors import HandOff, ToolError, TryLater
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.attempt import Outcome, Rendered
from deskhand.toolcalls.iterators import read_whole
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.recorded_outcomes import seal_outcome
from deskhand.toolcalls.serializing import as_json, result_for_model
from deskhand.toolcalls.tables import is_a
from deskhand.toolcalls.tool import Approval

MAX_MESSAGE = 20_000


def render_result(vault: Vault, entry: Entry, unmasked: Collection[str], outcome: Outcome) -> Outcome:
    if not isinstance(outcome.error, ToolError | HandOff | TryLater | None):
        return outcome
    outcome = replace(outcome, value=read_whole(outcome.value))
    message = _error_in(outcome.value) if outcome.error is None else plain_text(outcome.error)
    is_refusal = isinstance(outcome.error, ToolError) or (outcome.error is None and bool(message))
    plain = None
    if not is_refusal and (entry.is_models or entry.read_for_model):
        try:
            plain = result_for_model(entry.name, outcome.value, is_write=entry.write)
        except ToolError as unusable:
            outcome, is_refusal, message = Outcome(error=unusable), True, str(unusable)
    elif not is_refusal:  # A composite or a node gets the value itself.
        plain = as_json(outcome.value)
    result = vault.redact(plain, unmasked)
    vault.leave_unmasked(plain, unmasked)
    is_read_again = entry.task or (entry.parent and entry.write and not is_refusal)
    rendered = Rendered(
        result,
        message,
        (message or "The tool refused.") if is_refusal else None,
        seal_outcome(vault, result, outcome) if is_read_again else None,
    )
    return replace(outcome, rendered=rendered)


def _error_in(value: object) -> str:
    """Return a dict's `error`. In a database's row, that is only a column."""
    if not isinstance(value, Mapping) or is_a(value, "sqlalchemy.engine", "RowMapping"):
        return ""
    said = value.get("error")
    return plain_text(said) if said else ""


def render_approval(outcome: Outcome) -> Outcome:
    """The same for an approval function."""
    if isinstance(outcome.error, ToolError | HandOff | TryLater):
        return replace(outcome, rendered=Rendered(message=plain_text(outcome.error)))
    if isinstance(outcome.value, Approval):
        return replace(outcome, value=Approval(outcome.value.approver, plain_text(outcome.value.summary)))
    return outcome


def plain_text(value: object) -> str:
    """Text that can be stored and sent: half an emoji cannot."""
    return str(value)[:MAX_MESSAGE].encode(errors="replace").decode()
