"""Answers clients' requests for the archive, on threads of its own."""

import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, Self

import ormsgpack

from deskhand.engine import fleet, versions
from deskhand.engine.address import redis_url
from deskhand.engine.archive.requests import KEPT_MS, REQUESTS, STANDBY, reply_key, unpersisted
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.scripts import Command
from deskhand.errors import DeskhandError, Unavailable

log = logging.getLogger("deskhand.archive")

_THREADS = 4
_ON_STANDBY: Command = ("SET", STANDBY, 1, "PX", 4000)


class ArchiveServer:
    """Each worker has one. The API and commands have one on `standby`, which answers while no worker lives."""

    def __init__(
        self, more: Mapping[str, Callable[..., Any]] | None = None, *, standby: bool = False
    ) -> None:
        """`more` are the answers that only a worker can give."""
        self._more = more or {}
        self._standby, self._redis = standby, Connection(redis_url(), retry_timeout=5)
        self._pool = ThreadPoolExecutor(_THREADS, "deskhand-archive")
        self._in_hand: set[str] = set()
        self._stopping = threading.Event()
        self._answers = cache(self._open)

    def __enter__(self) -> Self:
        if self._standby:
            with suppress(DeskhandError):  # Whoever needs Redis reports it.
                self._redis.run(replies_to(unpersisted(_ON_STANDBY)), 0)
        threading.Thread(target=self._keep_serving, name="deskhand-archive-requests", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _keep_serving(self) -> None:
        while not self._stopping.is_set():
            try:
                self._take_request()
            except DeskhandError:  # Redis is away, which others report.
                self._stopping.wait(0.25)
            except Exception:
                if not self._stopping.wait(1):
                    log.exception("Could not take a request for the archive")
        self._redis.close()

    def _take_request(self) -> None:
        if self._standby:
            self._redis.run(replies_to(unpersisted(_ON_STANDBY)), 0)
        if self._leaves_it_to_workers():
            self._stopping.wait(1)
            return
        (taken,) = self._redis.run(replies_to(("BLPOP", REQUESTS, 1)), 0)
        # A worker may have started during the wait, and only it can answer for a graph.
        if taken and (self._stopping.is_set() or self._leaves_it_to_workers()):
            self._redis.run(
                replies_to(unpersisted(("LPUSH", REQUESTS, taken[1]), ("PEXPIRE", REQUESTS, KEPT_MS))), 0
            )
        elif taken:
            id, what, arguments = ormsgpack.unpackb(taken[1])
            if id not in self._in_hand:
                self._in_hand.add(id)
                self._pool.submit(self._answer, id, what, arguments)

    def _leaves_it_to_workers(self) -> bool:
        return self._standby and bool(self._redis.run(fleet.survey(), 0).workers)

    def _answer(self, id: str, what: str, arguments: dict[str, Any]) -> None:
        reply: tuple[str, bytes | str]
        try:
            answer = self._more.get(what) or self._answers().get(what, _needs_worker)
            reply = "ok", ormsgpack.packb(answer(self._redis, **arguments))
        except DeskhandError as error:
            reply = error.code, str(error)
        except Exception:
            log.exception("Could not read the archive")
            reply = Unavailable.code, "The archive could not be read; see the workers' log, and try again."
        with suppress(DeskhandError):  # The client asks again.
            key = reply_key(id)
            self._redis.run(replies_to(unpersisted(("XADD", key, "*", *reply), ("PEXPIRE", key, KEPT_MS))))
        self._in_hand.discard(id)

    def _open(self) -> dict[str, Callable[..., Any]]:
        # Imported here, because most commands never need the database.
        from deskhand.engine.archive import answers
        from deskhand.engine.archive.reconciling import reconcile
        from deskhand.records.identity import database_id

        if self._standby:
            self._redis.run(versions.check_database(database_id()))
            reconcile(self._redis)
        return answers.BY_NAME


def _needs_worker(redis: Connection, **arguments: Any) -> None:
    raise Unavailable(
        "This needs a graph's code, and no worker is running; start one with `deskhand worker`."
    )
