"""Making a schedule's time come."""

from deskhand.engine import keys
from tests.support.needs import wait_for


def make_due(db, *ids, at=1000):
    """As if no worker had run since 1970."""
    with db.pipeline() as both:
        for id in ids:
            both.hset(keys.schedule(id), "next", at).zadd(f"{keys.SCHEDULES}:due", {id: at})
        both.execute()


def fired(desk, id):
    """Have the desk's workers fire it now, and return it as it then stands."""

    def current():
        return next(each for each in desk.client.schedules(limit=10**6) if each.id == id)

    before = current().last_run
    make_due(desk.redis.db, id)
    wait_for(lambda: current().last_run != before)
    return current()
