import threading
from concurrent.futures import ThreadPoolExecutor

from deskhand import ToolError, acting_as
from deskhand.records.database import reading

CUSTOMERS = [{"id": "ada", "name": "Ada"}, {"id": "bo", "name": "Bo"}]


def order(order_id, **fields):
    return {"id": order_id, "customer_id": "ada", "status": "delivered", "total": "59.90"} | fields


def rows(table):
    with reading() as connection:
        return connection.execute(table.select().order_by(table.c.id)).all()


def caller(user, roles=("customer",), **fields):
    """Calls a function as this user, each time under a new idempotency key unless one is given."""

    def call(function, *args, **kwargs):
        with acting_as(user, roles, **fields):
            return function(*args, **kwargs)

    return call


ada, bo, staff = caller("ada"), caller("bo"), caller("sam@example.com", ["staff"])


def outcome(call, *args, **kwargs):
    """The result, or the message of the ToolError."""
    try:
        return call(*args, **kwargs)
    except ToolError as error:
        return str(error)


def race(call, *args, threads=12, **kwargs):
    start = threading.Barrier(threads)

    def run(_):
        start.wait()
        return outcome(call, *args, **kwargs)

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(run, range(threads)))
