"""What has been said on a thread, put in order from its jobs' records."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from deskhand.engine import keys, uploads
from deskhand.engine.archive.requests import read_thread
from deskhand.engine.connection import Flow
from deskhand.engine.feed import position
from deskhand.engine.lookup import records
from deskhand.engine.record import JobRecord
from deskhand.engine.vaults import vault_for
from deskhand.results import Message
from deskhand.toolcalls.ledger import USER

_FIELDS = (
    *("text", "answer", "follows", "question", "confirms", "by", "interim", uploads.FIELD),
    *("cursor", "shown", "last_event"),
)
_LAST = [2**63]

Row = dict[str, str]
Place = list[int]
"""An event's position on the thread, which starts with a time in ms."""


@dataclass(frozen=True)
class Confirmation:
    """A call that the user was asked to confirm. It has no `verdict` while it waits."""

    id: str
    arguments: dict[str, Any]
    verdict: str | None


@dataclass(frozen=True)
class Line(Message):
    """A message; or, if `interim`, words before a tool call, or the summary of a `confirmation`."""

    interim: bool = False
    confirmation: Confirmation | None = None


def lines(thread_id: str, *, interim: bool) -> Flow[list[Line]]:
    """Return the thread's messages with their real values, and if asked what came between them."""
    (listed,) = yield from read_thread(thread_id, [("LRANGE", keys.thread(thread_id, "jobs"), 0, -1)])
    ids = [id.decode() for id in listed]
    replies = yield from read_thread(thread_id, (("HMGET", keys.job(id), *_FIELDS) for id in ids))
    rows = {
        id: {name: value.decode() for name, value in zip(_FIELDS, reply, strict=True) if value}
        for id, reply in zip(ids, replies, strict=True)
    }
    said = _in_order(rows, (yield from _interim(rows)) if interim else {})
    vault = yield from vault_for(
        thread_id, [[line.text, line.confirmation and line.confirmation.arguments] for line in said]
    )

    def revealed(line: Line) -> Line:
        asked = line.confirmation
        asked = asked and replace(asked, arguments=vault.reveal(asked.arguments))
        return replace(line, text=vault.reveal(line.text), confirmation=asked)

    return [revealed(line) for line in said]


def _in_order(rows: dict[str, Row], interim: dict[str, list[tuple[Place, Line]]]) -> list[Line]:
    """An answer stands where it was shown. A message stands before its answer, and before any that was sent later."""
    placed: list[tuple[Place, int, Line]] = []
    before = _LAST
    for id, row in reversed(rows.items()):
        own = [(_rested(row), Line("assistant", row["answer"], id))] if "answer" in row else []
        own += interim.get(id, [])[::-1]
        files = uploads.listed_in(id, row[uploads.FIELD]) if uploads.FIELD in row else []
        if follows := row.get("follows"):
            before = min(before, [*position(row["cursor"]), 0])
            own = [
                (before, Line("user", row["text"], follows, files)),
                (before, Line("assistant", row.get("question", ""), follows)),
            ]
        elif "text" in row:
            before = min(before, _rested(row), *(place for place, _ in own))
            own.append((before, Line("staff" if "by" in row else "user", row["text"], id, files)))
        placed += [(place, -len(placed) - number, line) for number, (place, line) in enumerate(own)]
    return [line for *_, line in sorted(placed, key=lambda each: each[:2])]


def _rested(row: Row) -> Place:
    event = row.get("last_event") or row.get("shown")
    return position(event) if event else _LAST


def _interim(rows: dict[str, Row]) -> Flow[dict[str, list[tuple[Place, Line]]]]:
    """Return, by job, the words before its calls and what it asked the user to confirm."""
    found = {
        id: [
            (_place(row, seconds), Line("assistant", text, id, interim=True))
            for seconds, text in json.loads(row.get("interim", "[]"))
        ]
        for id, row in rows.items()
    }
    replies: dict[str, list[Row]] = {}
    for row in rows.values():
        replies.setdefault(row.get("follows", ""), []).append(row)
    for job in (yield from records(id for id, row in rows.items() if "shown" in row)):
        found[job.request.job_id] += _confirmations(job, replies.get(job.request.job_id, []))
    return found


def _confirmations(job: JobRecord, replies: list[Row]) -> Iterator[tuple[Place, Line]]:
    """Not those that were answered in words: the question and the reply are messages."""
    in_words = {id for reply in replies for id in reply.get("confirms", "").split()}
    asked = {*job.decisions, *job.row.get("approvals", "").split()} - in_words
    for entry in job.entries.values():
        if entry.approver != USER or entry.id not in asked:
            continue
        decision, decided = job.decisions.get(entry.id), int(job.row.get(f"decided:{entry.id}", _LAST[0]))
        # A reply that did not decide it has had it asked again.
        again = [[*at, 1] for reply in replies if (at := position(reply["cursor"]))[0] < decided]
        confirmation = Confirmation(entry.id, entry.arguments, decision.verdict if decision else None)
        line = Line("assistant", entry.summary or "", job.request.job_id, [], True, confirmation)
        yield max([_place(job.row, entry.opened or 0), *again]), line


def _place(row: Row, seconds: float) -> Place:
    """The time is by a worker's clock, which may differ from Redis's. So it is held within the job's own events."""
    latest = _rested(row) if "answer" in row or "last_event" in row else _LAST
    return min(max([int(1000 * seconds)], [*position(row.get("cursor", "0-0")), 1]), latest)
