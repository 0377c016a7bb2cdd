"""Following a run, or every run of a thread, as batches of frames. An empty batch is a moment with no news."""

from collections.abc import AsyncIterator, Collection
from typing import NamedTuple

from deskhand.api.agent_server import views
from deskhand.api.agent_server.access import Access, is_run, no_thread
from deskhand.api.agent_server.modes import Part, RunModes
from deskhand.api.streams import Streams
from deskhand.codec import encode
from deskhand.engine import keys, lookup
from deskhand.engine.part_feed import Cursor, Item, PartFeed
from deskhand.engine.record import JobRecord
from deskhand.engine.run_options import run_id
from deskhand.results import AT_REST

_COMES_TO_REST = ("ended", "interrupt", "approval")


class Frame(NamedTuple):
    id: str
    run_id: str
    name: str
    data: bytes
    """JSON."""


async def follow_run(
    access: Access,
    streams: Streams,
    job: JobRecord,
    start: str,
    after: Cursor | None,
    modes: Collection[str] = (),
) -> AsyncIterator[list[Frame]]:
    """Until it ends or needs a person. `start` is the last event before the run, and `after` the last that was read."""
    job_id, run = job.request.job_id, RunModes(access, job, modes)
    first = Cursor.read(start)
    # The mode `messages` sums a message's chunks, so it reads them all again.
    feed = PartFeed(
        job.thread_id,
        first if after is None or "messages" in run.modes else after,
        with_parts=bool(run.streamed),
    )
    if after is None:
        yield _frames(str(first), job_id, await run.opening())

    is_over = not views.is_at_work(job)
    while True:
        was_over = is_over  # Then this read has all that the job wrote.
        read = feed.read(waits=not is_over, then=("HMGET", keys.job(job_id), "status", "gave_way"))
        items, (status, gave_way) = await streams.connection.run(read)
        is_over = status is None or status.decode() in AT_REST or gave_way is not None
        frames, has_ended = [], False
        for item in (each for each in items if each.job_id == job_id):
            parts = await run.of(item)
            if after is None or Cursor.read(item.cursor).is_past(after):
                frames += _frames(item.cursor, job_id, parts)
            has_ended |= item.type == "ended" and not item.is_part
        if has_ended or (was_over and is_over and not feed.has_more):
            # A stream that has passed on all there is to say needs no more of the job.
            is_whole = status == b"done" and run.modes == run.streamed and run.has_sent_values
            closing = [] if is_whole else await _closing(access, run, job_id, is_from_start=after is None)
            yield frames + _frames(str(feed.cursor), job_id, closing)
            return
        yield frames


async def follow_thread(
    access: Access, streams: Streams, thread_id: str, after: Cursor, modes: Collection[str] = ()
) -> AsyncIterator[list[Frame]]:
    """For ever. The thread need not exist yet. Each run begins and ends with `metadata`."""
    feed, runs = PartFeed(thread_id, after, with_parts=access.is_trusted), dict[str, RunModes | None]()
    while True:
        items, _ = await streams.connection.run(feed.read(waits=True))
        frames = []
        for number, item in enumerate(items):
            if item.job_id not in runs:
                runs[item.job_id] = run = await _modes_of(access, item, modes)
                frames += _frames(item.cursor, item.job_id, await run.opening() if run else [])
            if run := runs[item.job_id]:
                frames += _frames(item.cursor, item.job_id, await run.of(item))
            if _is_rest(item) and not any(
                _is_same_rest(item, each) for each in items[number + 1 : number + 2]
            ):
                del runs[item.job_id]
                if run:
                    done = Part("metadata", encode({"status": "run_done", "run_id": run_id(item.job_id)}))
                    closing = await _closing(access, run, item.job_id, is_from_start=False)
                    frames += _frames(item.cursor, item.job_id, [*closing, done])
        yield frames


async def _modes_of(access: Access, first: Item, modes: Collection[str]) -> RunModes | None:
    """None for what is no run, such as a reply by staff, or the end of a job that had asked and then gave way."""
    for job in await access.caller.run(lookup.records([first.job_id] if first.job_id else [])):
        if not await access.sees_job(job):
            raise no_thread(job.thread_id)
        has_ended_before = "gave_way" in job.row and first.type in ("message", "ended")
        return RunModes(access, job, modes) if is_run(job) and not has_ended_before else None
    return None


async def _closing(access: Access, run: RunModes, job_id: str, *, is_from_start: bool) -> list[Part]:
    for job in await access.caller.run(lookup.records([job_id])):
        return await run.closing(job, is_from_start=is_from_start)
    return []  # Its thread has been deleted.


def _is_rest(item: Item) -> bool:
    return not item.is_part and item.type in _COMES_TO_REST


def _is_same_rest(item: Item, following: Item) -> bool:
    """A job that waits for several things has an event for each."""
    return _is_rest(following) and following.job_id == item.job_id


def _frames(id: str, job_id: str, parts: list[Part]) -> list[Frame]:
    return [Frame(id, run_id(job_id), *part) for part in parts]
