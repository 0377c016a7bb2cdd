"""Giving a composite or a node that runs again the outcome of a call that it has already made.

The ledger holds a result as masked JSON. Code needs the value itself, so that is kept too, sealed by the vault.
"""

import json
from typing import Any

from pydantic import PydanticUserError, ValidationError

from deskhand.codec import dumps
from deskhand.errors import HandOff, SerializationError, ToolError
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.attempt import Outcome
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.serializing import as_json
from deskhand.toolcalls.tool import AnyTool

_PAIR = b"\x92"
"""How a packed pair starts, and JSON never does."""


def seal_outcome(vault: Vault, result: Any, outcome: Outcome) -> str | None:
    """Return None where the masked result says it all."""
    from deskhand.serde.packing import pack  # It imports LangGraph, which `tools call` can do without.

    refusal = str(outcome.error) if isinstance(outcome.error, ToolError) else None
    try:
        packed = pack([outcome.value, refusal])
    except SerializationError:
        return vault.seal(dumps(as_json(outcome.value)).encode())
    return None if packed == pack([result, None]) else vault.seal(packed)


def recorded_outcome(vault: Vault, entry: Entry, tool: AnyTool | None = None) -> Outcome:
    from deskhand.serde.packing import unpack

    if entry.hand_off:
        return Outcome(error=HandOff(vault.reveal(entry.hand_off)))
    opened = vault.open(entry.sealed) if entry.sealed else None
    if opened and opened.startswith(_PAIR):
        value, refusal = unpack(opened)
        return Outcome(value) if refusal is None else Outcome(error=ToolError(refusal))
    if entry.status != "ok":
        return Outcome(error=ToolError(entry.error))
    result = json.loads(opened) if opened else entry.result
    return Outcome(_revived(tool, result) if tool else result)


def _revived(tool: AnyTool, result: Any) -> Any:
    try:
        return tool.signature.revive(result)
    except (ValidationError, PydanticUserError, TypeError):
        # It is not of the type that the tool declares, or that has no schema.
        return result
