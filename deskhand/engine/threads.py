"""A thread's conversation, and a person taking it over from the agent."""

from collections.abc import Iterable
from datetime import UTC, datetime
from secrets import token_hex

from deskhand.engine import keys, transcript, uploads
from deskhand.engine.archive.requests import on_thread, read_thread
from deskhand.engine.checks import name, sentence
from deskhand.engine.connection import Flow, together
from deskhand.engine.lookup import records
from deskhand.engine.record import pairs, prefixed
from deskhand.engine.scripts import script
from deskhand.engine.vaults import hidden
from deskhand.errors import Conflict, InvalidInput, NotFound
from deskhand.results import Message, SentFile, Thread
from deskhand.toolcalls.ledger import ANONYMOUS, job_of


def id_of(thread: str, user: str) -> str:
    return keys.thread_id(name("user", user), name("thread", thread))


def find(thread: str, *, user: str = ANONYMOUS) -> Flow[Thread]:
    """Whether a thread is with a person, and why."""
    for found in (yield from described([id_of(thread, user)])):
        return found
    raise missing(thread, user)


def described(thread_ids: Iterable[str]) -> Flow[list[Thread]]:
    """Those of the threads that still exist."""
    replies = yield from together(
        read_thread(
            id,
            [
                ("HGETALL", keys.thread(id)),
                ("LINDEX", keys.thread(id, "jobs"), 0),
                ("ZSCORE", keys.HAND_OFFS, id),
            ],
        )
        for id in thread_ids
    )
    rows = [(pairs(fields), first, since) for fields, first, since in replies if first]
    ids = (id for row, first, _ in rows for id in row.get("hand_off", "").split() or [first.decode()])
    jobs = {job.request.job_id: job for job in (yield from records(ids))}
    found = []
    for row, first, since in (each for each in rows if each[0]["graph"] != keys.NO_GRAPH):
        reasons = [jobs[id] for id in row.get("hand_off", "").split() if id in jobs]
        if job := reasons[-1] if reasons else jobs.get(first.decode()):
            found.append(
                Thread(
                    user=job.request.user,
                    thread=job.request.thread,
                    roles=sorted(prefixed(row, "role:")),
                    since=since and datetime.fromtimestamp(float(since) / 1000, UTC),
                    holder=row.get("holder"),
                    summary="\n".join(dict.fromkeys(each.row["hand_off"] for each in reasons))
                    if reasons
                    else None,
                    ticket=job.row.get("ticket") if reasons else None,
                    graph=row["graph"],
                    released_by=row.get("released_by"),
                )
            )
    return found


def messages(thread: str, *, user: str = ANONYMOUS) -> Flow[list[Message]]:
    """What the user, the desk and staff have said on a thread, in order."""
    said = yield from transcript.lines(id_of(thread, user), interim=False)
    return [Message(line.role, line.text, line.job_id, line.files) for line in said]


def file(thread: str, file_id: str, *, user: str = ANONYMOUS) -> Flow[bytes]:
    """The content of a file that was sent on a thread. Its message has its id."""
    if (yield from find_file(thread, file_id, user)) is None:
        raise uploads.missing(file_id)
    return (yield from uploads.content_of(file_id))


def find_file(thread: str, file_id: str, user: str) -> Flow[SentFile | None]:
    thread_id, field = id_of(thread, user), f"{uploads.FIELD}:{job_of(name('file id', file_id))}"
    (stored,) = yield from read_thread(thread_id, [("HGET", keys.thread(thread_id), field)])
    sent = uploads.by_message({field: stored.decode()}) if stored else []
    return next((each for _, each in sent if each.id == file_id), None)


def take_over(thread: str, *, user: str = ANONYMOUS, by: str = "") -> Flow[None]:
    """Hold a thread: the agent says nothing until `release`. Approvals that wait for staff still stand."""
    yield from _hold("take_over", thread, user, by)


def reply(
    thread: str, text: str, *, user: str = ANONYMOUS, by: str = "", key: str | None = None
) -> Flow[None]:
    """Write to the user on a thread that you hold. The same `key` sends it once."""
    if not sentence("text", text).strip():
        raise InvalidInput("The text is empty; write your reply.")
    id = token_hex(10)
    once = keys.submit_key(id_of(thread, user), "reply", id if key is None else name("key", key))
    text, sealed = yield from hidden(user, text)
    yield from _hold("reply", thread, user, by, id, text, once, *sealed)


def release(thread: str, *, user: str = ANONYMOUS, by: str = "") -> Flow[None]:
    """Give a thread back to the agent, which learns what was said, and take it off the list of hand-offs."""
    yield from _hold("release", thread, user, by)


def end_hand_off(user: str, thread: str, ticket: str) -> Flow[None]:
    """Release a thread, if its hand-off is on this ticket."""
    yield [script("end_hand_off", keys.thread_id(user, thread), ticket)]


def missing(thread: str, user: str) -> NotFound:
    return NotFound(f"The user {user!r} has no thread {thread!r}; check both names.")


def _hold(action: str, thread: str, user: str, by: str, *more: str) -> Flow[None]:
    thread_id = id_of(thread, user)
    answer = yield from on_thread(thread_id, script("hold", action, thread_id, name("`by`", by), *more))
    match [part.decode() for part in answer]:
        case ["no_thread"]:
            raise missing(thread, user)
        case ["held", holder]:
            raise Conflict(f"{holder} holds this thread; release it first.")
        case ["not_held"]:
            raise Conflict("Nobody holds this thread; take it over first.")
        case ["conflict"]:
            raise Conflict("This key was already used for another text; give each reply a key of its own.")
