"""Accepting a message as a job."""

from collections.abc import Iterable, Mapping
from secrets import token_hex
from typing import Any

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.checks import json_object, name, role_names, sentence
from deskhand.engine.connection import Flow
from deskhand.engine.jobs import Handle, wait
from deskhand.engine.scripts import script
from deskhand.engine.threads import ANONYMOUS
from deskhand.engine.vaults import hidden
from deskhand.errors import Busy, Conflict, DeskhandError, Forbidden, InvalidInput, Unavailable, suggest
from deskhand.language import plain_answer
from deskhand.toolcalls.ledger import EVERY_ROLE

DESK = "(deskhand)"


def submit(
    text: str,
    *,
    thread: str | None = None,
    user: str = ANONYMOUS,
    roles: Iterable[str] | None = None,
    agent: str | None = None,
    key: str | None = None,
    data: Mapping[str, Any] | None = None,
) -> Flow[Handle]:
    """Send a message, on a new thread unless one is named.

    The same `key` gives the same job. A plain yes or no to a pending confirmation gives the job that asked.
    """
    if not sentence("text", text).strip():
        raise InvalidInput("The text is empty; say what you need.")
    held = role_names(["customer"] if roles is None else roles)
    request: dict[str, Any] = {"user": name("user", user), "roles": held}
    if agent is not None:
        request["agent"] = name("agent", agent)
    if data is not None:
        request["data"] = json_object("data", data)
    named = None if thread is None else name("thread", thread)
    return (
        yield from _accept(
            text, request, named, "" if key is None else keys.submit_key(user, name("key", key))
        )
    )


def forget(user: str, *, timeout: float | None = 60) -> Flow[None]:
    """Cancel a person's open jobs, then remove them from Redis and the records. A worker does it."""
    if name("user", user) == DESK:
        raise InvalidInput(f"{DESK!r} is the desk's own name; give a person's.")
    job = yield from _accept("Forget a user.", {"user": DESK, "roles": [], "forget": user})
    result = yield from wait(job, timeout)
    if result.status != "done":
        raise Unavailable(result.error or "Forgetting was cancelled; call it again.")


def _accept(text: str, request: dict[str, Any], thread: str | None = None, key: str = "") -> Flow[Handle]:
    job_id, user, agent = token_hex(10), request["user"], request.get("agent", "")
    thread = thread or job_id[:12]
    agrees = plain_answer(text)
    confirmation = (
        "" if agrees is None else dumps({"verdict": "approved" if agrees else "rejected", "by": user})
    )
    text, sealed = yield from hidden(user, text)
    message = (job_id, keys.thread_id(user, thread), thread, text, dumps(request), key, confirmation, agent)
    (reply,) = yield [
        script("submit", *message, keys.FORMAT_VERSION, keys.user_id(user), dumps(request["roles"]), *sealed)
    ]
    outcome, *details = (part.decode() for part in reply)
    if outcome != "ok":
        raise _refusal(outcome, details, agent)
    return Handle(*details)


def _refusal(reason: str, details: list[str], agent: str) -> DeskhandError:
    match reason:
        case "conflict":
            return Conflict("This key was already used for another text; give each message a key of its own.")
        case "thread_role":
            role = "every role" if details[0] == EVERY_ROLE else f"the role {details[0]!r}"
            return Forbidden(f"This thread has used {role}, which the caller lacks; start a new thread.")
        case "agent_role":
            return Forbidden(f"The agent {agent!r} needs one of these roles: {', '.join(details)}.")
        case "no_agent":
            return InvalidInput(f"There is no agent {agent!r}. {suggest(agent, details)}")
        case "queue_full":
            return Busy(
                f"{details[0]} jobs are already open; try later, add workers or raise DESKHAND_MAX_QUEUE."
            )
    return Busy("Redis is nearly full; try later, raise its maxmemory or lower DESKHAND_RETENTION_DAYS.")
