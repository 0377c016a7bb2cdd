"""The flows that submit, read or cancel many jobs in a few round trips."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from deskhand.client.submit import Draft, check_agent, draft_of, masked
from deskhand.engine import jobs, lookup
from deskhand.engine.connection import Flow, together
from deskhand.engine.jobs import Handle
from deskhand.engine.queue import enqueue
from deskhand.engine.quotas import NO_QUOTA
from deskhand.errors import DeskhandError, NotFound
from deskhand.results import ENDED

T = TypeVar("T")

MOST_AT_ONCE = 500
"""Jobs in one call of these flows."""


@contextmanager
def naming_item(number: int) -> Iterator[None]:
    try:
        yield
    except DeskhandError as error:
        raise type(error)(f"Item {number}: {error}") from None


def submit_all(items: Sequence[Mapping[str, Any]], offset: int = 0) -> Flow[list[Handle | DeskhandError]]:
    """Submit each dict of `submit`'s options. `offset` is the first one's number, for errors."""
    drafts = []
    for number, options in enumerate(items, offset):
        with naming_item(number):
            drafts.append(draft_of(**options))
    return (yield from send_all(drafts, [NO_QUOTA] * len(drafts), offset))


def send_all(
    drafts: Sequence[Draft], quotas: Sequence[str], offset: int
) -> Flow[list[Handle | DeskhandError]]:
    """Return each one's job, or its refusal. If this raises a refusal, none was submitted."""
    checked = set()
    for number, draft in enumerate(drafts, offset):
        request = draft.request
        if (asked := (request["graph"], request.get("agent"), *request["roles"])) not in checked:
            checked.add(asked)
            with naming_item(number):
                yield from check_agent(draft)
    # In two steps, because masking takes a round trip for some texts only, and a thread's must stay in order.
    ready = yield from together(map(masked, drafts))
    flows = (enqueue(**each, quota=quota) for each, quota in zip(ready, quotas, strict=True))
    return (yield from together(map(or_refusal, flows)))


def cancel_all(handles: Sequence[Handle]) -> Flow[int]:
    """Return how many had not ended."""
    found = yield from lookup.statuses(each.id for each in handles)
    still_open = (each for each in handles if each.id in found and found[each.id] not in ENDED)
    outcomes = yield from together(or_refusal(jobs.cancel(each), NotFound) for each in still_open)
    return outcomes.count(True)


def or_refusal(flow: Flow[T], kind: type[DeskhandError] = DeskhandError) -> Flow[T | DeskhandError]:
    """Return the flow's error in place of raising it, so that the flows beside it go on."""
    try:
        return (yield from flow)
    except kind as error:
        return error
