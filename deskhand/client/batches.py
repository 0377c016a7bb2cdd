"""What `submit_many` and a batch's methods do, for both clients.

Each is a generator of steps. It yields a flow with its arguments, for the client to run, or seconds to sleep.
"""

import inspect
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from deskhand.client.bulk import MOST_AT_ONCE, cancel_all, naming_item, submit_all
from deskhand.client.submit import draft_of
from deskhand.codec import dumps
from deskhand.engine import jobs, lookup
from deskhand.engine.checks import name
from deskhand.engine.jobs import Handle
from deskhand.errors import DeskhandError, InvalidInput, WaitTimeout, suggest
from deskhand.results import AT_REST, ENDED, Result, Status
from deskhand.steps import Steps

T = TypeVar("T")
Item = str | Mapping[str, Any]

_OPTIONS = frozenset(inspect.signature(draft_of).parameters)
_CHUNK_BYTES = 2**20
_RESULTS_AT_ONCE = 100
_SHORTEST_PAUSE = 0.1


@dataclass(frozen=True)
class Progress:
    total: int
    counts: dict[Status, int]
    """How many jobs have each status. One that none has is left out."""

    @property
    def ended(self) -> int:
        return sum(count for status, count in self.counts.items() if status in ENDED)


def submit_many(
    items: Iterable[Item], key: str | None, common: Mapping[str, Any], as_batch: Callable[[list[Handle]], T]
) -> Steps[T]:
    """Once the sending has begun, an error has the accepted jobs as `batch`, and the other items as `unsent`."""
    given, chunks = _checked(items, key, common)
    accepted: dict[int, Handle] = {}
    offset = 0
    for chunk in chunks:
        outcomes = yield (submit_all, chunk, offset)
        error = outcomes if isinstance(outcomes, DeskhandError) else None
        for number, outcome in enumerate(() if error else outcomes, offset):
            if isinstance(outcome, Handle):
                accepted[number] = outcome
            elif error is None:
                error = type(outcome)(f"Item {number}: {outcome}")
        if error:
            stopped = type(error)(f"{error} {_how_far(error, len(accepted), len(given), len(chunk), key)}")
            stopped.batch = as_batch(list(accepted.values()))
            stopped.unsent = [item for number, item in enumerate(given) if number not in accepted]
            raise stopped
        offset += len(chunk)
    return as_batch(list(accepted.values()))


def _how_far(error: DeskhandError, accepted: int, total: int, in_flight: int, key: str | None) -> str:
    is_unsure = error.status >= 500 or isinstance(error, WaitTimeout)
    unsure = f", and up to {in_flight:,} more may have been" if is_unsure else ""
    next_step = "submit `unsent` for the rest" if key is None else "the same call again submits only the rest"
    so_far = f"{accepted:,} of {total:,} items were accepted{unsure}"
    return f"{so_far}. This error's `batch` has their jobs; {next_step}."


def _checked(
    items: Iterable[Item], key: str | None, common: Mapping[str, Any]
) -> tuple[list[Item], list[list[dict[str, Any]]]]:
    """Return the items, and the options of each in chunks that fit a request."""
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InvalidInput(
            "Give a list of texts, or of dicts of `submit`'s options; for one job, use `submit`."
        )
    given, shared = list(items), _options(common)
    key = None if key is None else name("key", key)
    chunks: list[list[dict[str, Any]]] = []
    size = 0
    for number, item in enumerate(given):
        with naming_item(number):
            options: dict[str, Any] = (
                shared | ({} if key is None else {"key": f"{key}#{number}"}) | _options(item)
            )
            draft = draft_of(**options)
        # One with files goes alone, in a request of another kind.
        own_size = _CHUNK_BYTES if draft.files else len(dumps(vars(draft)).encode())
        if not chunks or len(chunks[-1]) == MOST_AT_ONCE or size + own_size > _CHUNK_BYTES:
            chunks.append([])
            size = 0
        chunks[-1].append(options)
        size += own_size
    return given, chunks


def _options(item: object) -> dict[str, Any]:
    if isinstance(item, str):
        return {"text": item}
    if not isinstance(item, Mapping):
        raise InvalidInput(f"Give a text or a dict of `submit`'s options, not {type(item).__name__}.")
    for option in item:
        if option not in _OPTIONS:
            raise InvalidInput(f"There is no option {option!r}. {suggest(str(option), _OPTIONS)}")
    # These are read more than once.
    return {
        option: list(value) if option in ("roles", "files") and isinstance(value, Iterator) else value
        for option, value in item.items()
    }


def progress(handles: Sequence[Handle]) -> Steps[Progress]:
    return _progress(handles, (yield from _statuses([each.id for each in handles])))


def wait(
    handles: Sequence[Handle], timeout: float | None, on_progress: Callable[[Progress], object] | None
) -> Steps[list[Result]]:
    deadline, told = jobs.deadline_in(timeout), None
    known: dict[str, Status] = {}
    while True:
        began = time.monotonic()
        open_ids = [each.id for each in handles if known.get(each.id) not in ENDED]
        found = yield from _statuses(open_ids)
        if missing := next((id for id in open_ids if id not in found), None):
            raise lookup.gone(missing)
        known |= found
        current = _progress(handles, known)
        if on_progress and current != told:
            on_progress(told := current)
        if AT_REST.issuperset(current.counts):
            results: list[Result] = []
            for chunk in _chunks(handles, _RESULTS_AT_ONCE):
                results += yield from _run(jobs.results, chunk)
            if all(each.status in AT_REST for each in results):  # One may have been woken since.
                return results
        now = time.monotonic()
        if now >= deadline:
            raise WaitTimeout(
                f"{current.ended:,} of {current.total:,} jobs have ended after {timeout} s; "
                "wait again or cancel the batch."
            )
        # The larger the batch, the less often it is read.
        yield float(min(max(_SHORTEST_PAUSE, 5 * (now - began)), deadline - now))


def cancel(handles: Sequence[Handle]) -> Steps[int]:
    # From the end, or the workers would start the next jobs as fast as those ahead of them are cancelled.
    count = 0
    for chunk in _chunks(handles[::-1], MOST_AT_ONCE):
        count += yield from _run(cancel_all, chunk)
    return count


def _statuses(ids: Sequence[str]) -> Steps[dict[str, Status]]:
    found: dict[str, Status] = {}
    for chunk in _chunks(ids, MOST_AT_ONCE):
        found |= yield from _run(lookup.statuses, chunk)
    return found


def _progress(handles: Sequence[Handle], statuses: Mapping[str, Status]) -> Progress:
    return Progress(len(handles), dict(Counter(statuses[each.id] for each in handles if each.id in statuses)))


def _run(*flow_and_arguments: Any) -> Steps[Any]:
    if isinstance(reply := (yield flow_and_arguments), DeskhandError):
        raise reply
    return reply


def _chunks(values: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (values[at : at + size] for at in range(0, len(values), size))
