"""Putting a job in its thread's queue, and answering a job that waits for input."""

from collections.abc import Sequence
from secrets import token_hex
from typing import Any

from deskhand.codec import dumps
from deskhand.engine import keys, uploads
from deskhand.engine.archive.requests import ask, restore_attempts
from deskhand.engine.connection import Flow
from deskhand.engine.jobs import Handle
from deskhand.engine.lookup import on_job
from deskhand.engine.quotas import NO_QUOTA, past_quota
from deskhand.engine.run_options import options_in, would_rerun_write
from deskhand.engine.scripts import TellsRepeats, as_repeated, script
from deskhand.errors import Busy, Conflict, DeskhandError, Forbidden, InvalidInput, NotFound, suggest
from deskhand.toolcalls.ledger import EVERY_ROLE
from deskhand.uploads import Upload

SYSTEM_USER = "(deskhand)"
"""Whose the engine's own jobs are, such as forgetting a person."""


def enqueue(
    request: dict[str, Any],
    *,
    text: str = "",
    input: Any = None,
    thread: str | None = None,
    key: str | None = None,
    confirmation: dict[str, str] | None = None,
    sealed: Sequence[str] = (),
    priority: str = "normal",
    files: Sequence[Upload] = (),
    quota: str = NO_QUOTA,
    firing: Sequence[str | int] = (),
) -> Flow[Handle]:
    """Accept a job. If its text answers what the thread's running job has asked, return that job.

    `confirmation` is the decision that the text would be, and `sealed` is for the thread's vault.
    A schedule's job has `firing`: the last arguments of `fire.lua`.
    """
    job_id, user, graph = token_hex(10), request["user"], request["graph"]
    thread = thread or job_id[:12]
    thread_id, once = keys.thread_id(user, thread), "" if key is None else keys.submit_key(user, key)
    options, has_input = request.get("options"), bool(text) or input is not None
    admission = options_in(options).admission(has_input=has_input) if options else ""
    submit = script(
        "fire" if firing else "submit",
        *(TellsRepeats(job_id), thread_id, thread, graph, text),
        "" if input is None else dumps(input),
        dumps(request),
        once,
        "" if confirmation is None else dumps(confirmation),
        *(dumps(text), keys.user_id(user), dumps(request["roles"]), priority, quota, admission),
        *uploads.as_arguments(files),
        *sealed,
        *firing,
    )
    for _ in restore_attempts():
        (reply,) = yield [submit]
        if reply[0] != b"archived":
            break
        if reply[1] == b"key":
            yield from ask("restore_key", key=keys.digest_in(once))
        else:
            yield from ask("restore", thread_id=thread_id)
            submit = as_repeated(submit)
    outcome, *details = (part.decode() for part in reply)
    if outcome != "ok":
        raise refusal(outcome, details, graph)
    return Handle(*details)


def answer_interrupt(
    job_id: str,
    interrupt: str | None,
    value: Any,
    key: str | None,
    sealed: Sequence[str] = (),
    quota: str = NO_QUOTA,
) -> Flow[None]:
    resume = script("resume", job_id, interrupt or "", dumps(value), key or token_hex(8), quota, *sealed)
    reply = yield from on_job(job_id, resume)
    match [part.decode() for part in reply]:
        case ["quota", *details]:
            raise past_quota(*details)
        case ["several", *ids]:
            raise InvalidInput(
                f"Job {job_id} has several interrupts; name the one to answer: {', '.join(ids)}."
            )
        case ["answered", _]:
            raise Conflict(f"Interrupt {interrupt} already has another answer, and the first one stands.")
        case ["no_interrupt", _]:
            raise NotFound(
                f"Job {job_id} has no interrupt {interrupt!r}; its result lists those that it has."
            )
        case ["not_waiting", "needs_approval"]:
            raise Conflict(
                f"Job {job_id} waits for an approval, which no resume gives; approve or reject it."
            )
        case ["not_waiting", status]:
            raise Conflict(f"Job {job_id} is {status}, and waits for no input.")


def already_merged() -> Conflict:
    return Conflict("This guest was merged into a customer, who has all that it had; name that customer.")


def refusal(reason: str, details: list[str], graph: str) -> DeskhandError:
    match reason:
        case "conflict":
            return Conflict(
                "This key was already used for another text, input or file; give each job a key of its own."
            )
        case "thread_role":
            role = "every role" if details[0] == EVERY_ROLE else f"the role {details[0]!r}"
            return Forbidden(f"This thread has used {role}, which the caller lacks; start a new thread.")
        case "thread_rows":
            return Forbidden(
                "This thread has been used with no row filter, and the caller has one; start a new thread."
            )
        case "no_graph":
            return InvalidInput(f"The workers have no graph {graph!r}. {suggest(graph, details)}")
        case "no_text":
            return InvalidInput(
                f"The graph {graph!r} has no `messages`, so it takes no text; give it `input`."
            )
        case "other_graph":
            return Conflict(
                f"This thread belongs to the graph {details[0]!r}; name that one, or start a new thread."
            )
        case "merged":
            return already_merged()
        case "held":
            return Conflict("A person holds this thread; send text, or wait until it is released.")
        case "thread_waits":
            return Conflict(
                "The thread waits for an answer, which a schedule does not give; resume or cancel its job."
            )
        case "not_due":
            return Conflict("The schedule has been fired, changed or removed meanwhile.")
        case "thread_busy":
            return Conflict(
                "This thread has a run under way; wait for it, or choose another `multitask_strategy`."
            )
        case "many_delayed":
            return Busy(f"This thread has {details[0]} runs that wait; cancel one, or use a schedule.")
        case "wrote":
            return would_rerun_write()
        case "quota":
            return past_quota(*details)
        case "queue_full":
            return Busy(
                f"{details[0]} jobs are already open; try later, add workers or raise DESKHAND_MAX_QUEUE."
            )
    return Busy(
        "Redis is nearly full; try later, raise its maxmemory or see that archiving works, with `deskhand doctor`."
    )
