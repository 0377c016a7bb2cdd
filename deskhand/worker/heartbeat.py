"""A worker's upkeep, on a thread and a connection of its own, where no job's work can delay it."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from deskhand.engine import fleet, versions
from deskhand.engine.address import is_embedded, redis_url
from deskhand.engine.connection import Connection
from deskhand.engine.lease import Lease, renew
from deskhand.errors import ConfigError, DeskhandError
from deskhand.settings import settings

log = logging.getLogger("deskhand.worker")

_WEDGED_SECONDS = 60
"""An event loop that has stood still for this long loses its leases, so that its jobs go on elsewhere."""
_REPUBLISH_SECONDS = 60


class Heartbeat:
    def __init__(
        self,
        name: str,
        description: versions.Description,
        identity: tuple[str, str],
        in_hand: Callable[[], tuple[Sequence[str], Sequence[Lease]]],
        on_loop: Callable[[Callable[[], None]], Any],
        on_news: Callable[[dict[Lease, bytes | None]], None],
    ) -> None:
        """`in_hand` gives the queues that have room, and the leases. `on_news` is called through `on_loop`."""
        self._name, self._description, self._identity = name, description, identity
        self._version = description.id
        self._in_hand, self._on_loop, self._on_news = in_hand, on_loop, on_news
        self._connection = Connection(redis_url(), retry_timeout=float("inf"))
        self._versions, self._published, self._published_at = versions.Versions(), b"", 0.0
        self._unanswered_since: float | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, name="deskhand-heartbeat", daemon=True)

    def join(self) -> None:
        """Raises a ConfigError if the desk is another project's."""
        self._join(None)
        self._publish(None)  # Before its first beat, so that whoever sees the worker can use its graphs.

    def start(self) -> None:
        self._beat(None)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(timeout=10)
        try:
            self._connection.run(fleet.leave(self._name), retry_timeout=0)
        except DeskhandError as error:
            log.warning("Could not sign off: %s", error)

    def setting(self, name: str) -> float:
        """Return one of the settings that the workers share."""
        shared = self._versions.setting(name)
        return float(getattr(settings(), name)) if shared is None else shared

    def _join(self, retry_timeout: float | None) -> None:
        joining = versions.join(
            *self._identity, self._description, adopts_if_idle=is_embedded(self._connection.url)
        )
        self._connection.run(joining, retry_timeout)

    def _keep_beating(self) -> None:
        while not self._stopping.wait(1):
            try:
                self._beat(0)
            except ConfigError as error:  # Its jobs go on elsewhere, as after a crash.
                log.critical("This worker can no longer use its Redis: %s", error)
                os._exit(1)
            except DeskhandError as error:
                log.error("The heartbeat failed: %s", error)
            except Exception:
                log.exception("The heartbeat failed")

    def _beat(self, retry_timeout: float | None) -> None:
        run = partial(self._connection.run, retry_timeout=retry_timeout)
        if self._loop_is_wedged():
            log.error("This worker's event loop is blocked; its jobs go on elsewhere")
            return
        room, leases = self._in_hand()
        news, roster = run(renew(self._name, self._version, room, leases))
        self._on_loop(partial(self._on_news, news))

        if roster != self._published or time.monotonic() > self._published_at + _REPUBLISH_SECONDS:
            self._publish(retry_timeout)
            self._published, self._published_at = roster, time.monotonic()
        run(fleet.sweep(3600 * self.setting("approval_hours")))

    def _publish(self, retry_timeout: float | None) -> None:
        run = partial(self._connection.run, retry_timeout=retry_timeout)
        if self._version not in (known := run(versions.read())).known:  # Redis was restored, or emptied.
            self._join(retry_timeout)
            known = run(versions.read())
        run(known.publish(settings().max_queue, settings().retention_days))
        self._versions = known

    def _loop_is_wedged(self) -> bool:
        if (since := self._unanswered_since) is None:
            since = self._unanswered_since = time.monotonic()
            self._on_loop(partial(setattr, self, "_unanswered_since", None))
        return time.monotonic() - since > _WEDGED_SECONDS
