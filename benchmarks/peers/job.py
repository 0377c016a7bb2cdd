"""The job: three model calls, around one read and one write."""

import re

from benchmarks.peers.shop import TOOLS

_QUESTION = re.compile(r"(ORD-\d+).* open a (\w+)")


def question(number, kind="ticket"):
    return f"My order ORD-{number} has not come yet. Please open a {kind} for it."


def expected(number, turn):
    return _answer(f"PCL-{number}", f"REF-{number}", turn, len(TOOLS))


def next_step(messages, tools):
    """The model's part: a tool's name and arguments, or the answer.

    The answer comes out right only if both tools ran, and the whole thread and every tool were sent.
    """
    turns = [index for index, message in enumerate(messages) if message["role"] == "user"]
    asked, *since = messages[turns[-1] :]
    order, kind = _QUESTION.search(asked["content"]).groups()
    results = [message["content"] for message in since if message["role"] == "tool"]
    if not results:
        return "find_order", {"order_id": order}
    parcel = re.search(r"PCL-\d+", results[0])[0]
    if len(results) == 1:
        return f"open_{kind}", {"parcel": parcel, "summary": "The parcel is late."}
    return _answer(parcel, re.search(r"REF-\d+", results[1])[0], len(turns), len(tools))


def _answer(parcel, reference, turn, tools):
    return (
        f"Your parcel {parcel} is late, so I have opened {reference} and our staff will write to you soon. "
        f"That was request {turn} here, and I had {tools} tools."
    )
