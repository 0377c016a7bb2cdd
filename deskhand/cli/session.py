"""A command's connection to the desk, with whatever has to be started for it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from deskhand import layout
from deskhand.client import Client
from deskhand.embedded import redis
from deskhand.embedded.worker import ChildWorker, enlisted
from deskhand.engine import fleet, keys
from deskhand.engine.address import redis_url, shown
from deskhand.engine.archive.server import ArchiveServer
from deskhand.engine.connection import Connection, Flow
from deskhand.errors import Unavailable
from deskhand.settings import settings

T = TypeVar("T")


@dataclass
class Desk:
    client: Client
    worker: ChildWorker | None = None

    def lacks_worker(self) -> bool:
        """Whether tasks wait on a queue that no worker takes."""
        with suppress(Unavailable):
            return any(queue.waiting and not queue.workers for queue in _survey().queues.values())
        return False


@contextmanager
def reading() -> Iterator[Client]:
    """For a command that runs no job."""
    with redis.running(), ArchiveServer(standby=True), Client() as client:
        yield client


@contextmanager
def working() -> Iterator[Desk]:
    """For a command that waits on a job, and so needs a worker."""
    with ExitStack() as stack:
        desk = Desk(stack.enter_context(reading()))
        if settings().redis_url:
            _require_worker()
        elif stack.enter_context(enlisted(resident=False)):
            with redis.uninterrupted():
                worker = desk.worker = ChildWorker(layout.root())
                stack.push(lambda error, *_: worker.stop(hurry=error is not None))
            from deskhand.records import database

            database.engine()  # Migrated and seeded here, while the worker is busy with its imports.
            worker.wait_until_ready()
        yield desk


def _require_worker() -> None:
    if not _survey().queues[keys.JOB_QUEUE].workers:
        raise Unavailable(
            f"No worker takes jobs from {shown(redis_url())}; run `deskhand worker` in your project."
        )


def run(flow: Flow[T]) -> T:
    """One of the store's flows that clients do not have."""
    with redis.running(), closing(Connection(redis_url())) as connection:
        return connection.run(flow)


def _survey() -> fleet.Fleet:
    with closing(Connection(redis_url())) as connection:
        return connection.run(fleet.survey())
