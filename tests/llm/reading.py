"""Feeds a reply's pieces to `ReplyText`, with no server."""

from types import SimpleNamespace

from langchain_core.messages import HumanMessage

from deskhand.errors import ModelError
from deskhand.llm.habits import ModelHabits
from deskhand.llm.listener import Listener
from deskhand.llm.reply_text import ReplyText

PLAIN, UNKNOWN = "gpt-4o", "house-model"


class Everything(Listener):
    """Tokens cannot be taken back, so this one forgets nothing."""

    def __init__(self):
        self.heard = ""

    def hear(self, text):
        self.heard += text


def read(pieces, model=PLAIN, *, cut=False, calls=(), after="Hello", notes=lambda reply: None):
    habits, ears = ModelHabits(model) if isinstance(model, str) else model, Everything()
    reply = ReplyText(habits, ears, [HumanMessage(after) if isinstance(after, str) else after], ["refund"])
    notes(reply)
    for piece in pieces:
        reply.add(piece)
    live, text, error = ears.heard, None, None
    try:
        text, calls = reply.close(list(calls), cut=cut)
    except ModelError as raised:
        error = raised
    return SimpleNamespace(text=text, calls=calls, error=error, live=live, heard=ears.heard)
