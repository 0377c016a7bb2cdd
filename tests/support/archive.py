"""Archiving a desk's idle threads at once, from the test's own process, with the workers' code."""

import os
from contextlib import closing, contextmanager
from unittest.mock import patch

from deskhand.engine import keys
from deskhand.engine.archive import evicting, marks, saving
from deskhand.engine.connection import Connection
from deskhand.settings import settings

_A_YEAR = 365 * 86400


@contextmanager
def as_worker_of(desk):
    """This process has the desk's settings. It gives a connection to its Redis."""
    own = {name: value for name, value in desk.environment.items() if name.startswith("DESKHAND_")}
    with patch.dict(os.environ, own), closing(Connection(desk.redis.url)) as redis:
        settings.cache_clear()
        try:
            yield redis
        finally:
            settings.cache_clear()


def make_due(desk):
    db = desk.redis.db
    a_second_ago = 1000 * db.time()[0] - 1000
    for key in ("dh:v2:idle", keys.LEAVING):
        if threads := db.zrangebyscore(key, a_second_ago, "+inf"):
            db.zadd(key, dict.fromkeys(threads, a_second_ago), xx=True)


def archive_now(desk):
    with as_worker_of(desk) as redis:
        saving.save_all(redis)
        make_due(desk)
        while evicting.evict_due(redis, 0, _A_YEAR).is_more_due:
            pass


def is_archived(desk, user, thread):
    id, db = keys.thread_id(user, thread), desk.redis.db
    return db.hexists(*marks.place(id)) and not db.exists(keys.thread(id))


class Archiving:
    """A client or a job that finds every idle thread in the archive, at each call."""

    def __init__(self, target, desk):
        self._target, self._desk = target, desk

    def __getattr__(self, name):
        member = getattr(self._target, name)

        def run(*args, **kwargs):
            archive_now(self._desk)
            value = member(*args, **kwargs)
            return Archiving(value, self._desk) if name in ("submit", "job", "retry") else value

        return run if callable(member) else member
