"""What a model's reply says about how its calls may run. `llm/model.py` describes each key.

The job keeps a copy, because a node between the agent and the tools may put a new message in the reply's place.
"""

import json
from typing import Any

from langchain_core.messages import AIMessage

from deskhand.codec import dumps
from deskhand.toolcalls.run import Run

_KEYS = ("confirm_writes", "verbatim", "faults")


def note_call_rules(run: Run, reply: AIMessage) -> None:
    rules = _rules_in(reply)
    if rules or "call_rules" in run.fields:
        run.note(call_rules=dumps(rules))


def call_rules(run: Run, reply: AIMessage) -> dict[str, Any]:
    noted: dict[str, Any] = json.loads(run.fields["call_rules"]) if "call_rules" in run.fields else {}
    return noted | _rules_in(reply)


def _rules_in(reply: AIMessage) -> dict[str, Any]:
    return {key: reply.additional_kwargs[key] for key in _KEYS if key in reply.additional_kwargs}
