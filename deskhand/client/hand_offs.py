"""The flows that end a hand-off: staff finish it, or settle the unknown outcome that it was for."""

import json
import re
import time
from secrets import token_hex

from deskhand.codec import dumps
from deskhand.engine import keys, threads
from deskhand.engine.checks import name
from deskhand.engine.connection import Flow
from deskhand.engine.lookup import on_job, records
from deskhand.engine.queue import SYSTEM_USER, enqueue
from deskhand.engine.record import JobRecord
from deskhand.engine.scripts import script
from deskhand.errors import Conflict, InvalidInput, NotFound
from deskhand.language.sentences import name_call, say
from deskhand.results import Thread
from deskhand.toolcalls.ledger import ANONYMOUS, DESK_GRAPH, job_of


def finish(thread: str, *, user: str = ANONYMOUS, by: str = "") -> Flow[None]:
    """Release a thread, and have a worker resolve the ticket of its hand-off."""
    yield from _resolve_ticket((yield from threads.find(thread, user=user)), name("`by`", by))
    yield from threads.release(thread, user=user, by=by)


def settle(call_id: str, *, by: str = "", happened: bool) -> Flow[None]:
    """Say what came of an unknown call. The user is told, the tool opens to them again, and the hand-off ends.

    The composites around the call, and the calls inside it, are settled with it.
    """
    if not isinstance(happened, bool):
        raise InvalidInput("`happened` must be True or False.")
    verdict = dumps({"happened": happened, "by": name("`by`", by)})
    found = yield from records([job_of(name("call id", call_id))])
    entries = {id: each for job in found for id, each in job.entries.items() if each.status == "unknown"}
    if call_id not in entries:
        raise NotFound(
            f"No call {call_id!r} has an unknown outcome; `deskhand unsettled` lists those that do."
        )

    def lineage(id: str | None) -> list[str]:
        return [id, *lineage(entries[id].parent)] if id in entries else []

    job, outermost = found[0], entries[lineage(call_id)[-1]]
    family = lineage(call_id) + [id for id in entries if call_id in lineage(id)[1:]]
    (language,) = yield [("HGET", keys.thread(job.thread_id), "memory:language")]
    call = name_call(outermost.name, outermost.arguments)
    notice = say("happened" if happened else "did_not_happen", (language or b"").decode(), call=call)
    is_told = job.request.graph == DESK_GRAPH and f"settled:{outermost.id}" not in job.row
    stands = yield from on_job(
        job_of(call_id), script("settle", verdict, token_hex(10), notice if is_told else "", *family)
    )
    if (earlier := json.loads(stands))["happened"] != happened:
        raise Conflict(f"{earlier['by']} has already settled call {call_id} the other way, and that stands.")
    yield from _end_if_all_settled(job, by)


def _end_if_all_settled(job: JobRecord, by: str) -> Flow[None]:
    """Unless the user has also asked for a person. One who holds the thread keeps it."""
    (ids,) = yield [("HGET", keys.thread(job.thread_id), "hand_off")]
    reasons = yield from records((ids or b"").decode().split())
    if reasons and all(map(_is_settled, reasons)):
        found = yield from threads.find(job.request.thread, user=job.request.user)
        yield from _resolve_ticket(found, by)
        if found.ticket and not found.holder:
            yield from threads.end_hand_off(found.user, found.thread, found.ticket)


def _is_settled(job: JobRecord) -> bool:
    unknown = [id for id, each in job.entries.items() if each.status == "unknown"]
    return job.is_handed_off_as_unknown() and all(f"settled:{id}" in job.row for id in unknown)


def _resolve_ticket(thread: Thread, by: str) -> Flow[None]:
    """A client may not reach the records. A ticket in another helpdesk is left as it is."""
    if thread.ticket and re.fullmatch(r"TKT-[0-9]{1,9}", thread.ticket):
        hand_off = {
            "user": thread.user,
            "thread": thread.thread,
            "ticket": thread.ticket,
            "by": by,
            "at": time.time(),
        }
        request = {"user": SYSTEM_USER, "roles": [], "graph": "", "resolve": hand_off}
        yield from enqueue(request, text=f"Resolve ticket {thread.ticket}.")
