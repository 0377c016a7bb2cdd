"""The scripted model, with the pieces of a stream that tests of the gateway put together themselves."""

from deskhand.testing.scripted import KEY, ScriptedModel, call, hidden, plan, told
from deskhand.testing.wire import USAGE, call_deltas, events, text_deltas

__all__ = [
    "KEY",
    "USAGE",
    "ScriptedModel",
    "call",
    "call_deltas",
    "events",
    "hidden",
    "plan",
    "text_deltas",
    "told",
]
