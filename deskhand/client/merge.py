"""The flow that gives a guest's conversations to the customer who has signed in."""

from deskhand.engine import keys
from deskhand.engine.checks import amount, name
from deskhand.engine.connection import Flow
from deskhand.engine.credentials import VISITOR_PREFIX
from deskhand.engine.guests import is_guest
from deskhand.engine.jobs import wait
from deskhand.engine.queue import SYSTEM_USER, enqueue
from deskhand.engine.scripts import script
from deskhand.engine.visitors import one_person, user_of
from deskhand.errors import Conflict, InvalidInput, Unavailable


def merge_user(guest: str, *, into: str, timeout: float | None = 60) -> Flow[None]:
    """Give a guest's threads and tickets to a customer, and revoke its tokens. `guest` is its token or its name.

    A worker does it, and goes on if `timeout` passes first.
    """
    if timeout is not None:
        amount("timeout", timeout, 0)
    guest = yield from guest_named(guest)
    if is_guest(one_person("into", into)):
        raise InvalidInput("`into` is a guest too; name the customer who has signed in.")
    (is_theirs,) = yield [script("begin_merge", guest, keys.user_id(guest), keys.user_id(into))]
    if not is_theirs:
        raise Conflict("This guest was already merged into another user, and the first merge stands.")
    request = {"user": SYSTEM_USER, "roles": [], "graph": "", "merge": {"guest": guest, "user": into}}
    result = yield from wait((yield from enqueue(request, text="Merge a guest.")), timeout)
    if result.status != "done":
        raise Unavailable(result.error or "The merge was cancelled; call it again.")


def guest_named(token_or_name: str) -> Flow[str]:
    is_token = name("guest", token_or_name).startswith(VISITOR_PREFIX)
    user = (yield from user_of(token_or_name)) if is_token else token_or_name
    if not is_guest(user):
        raise InvalidInput("Only a guest can be merged; pass what `visitor_token()` gave, or its `user`.")
    return user
