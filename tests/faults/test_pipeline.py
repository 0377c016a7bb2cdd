"""What one caller puts in its batch is no other caller's trouble."""

import asyncio
from contextlib import closing

import pytest
import redis

from deskhand.engine import packing
from deskhand.engine.connection import Connection, SharedConnection, replies_to
from deskhand.engine.refusals import passing_state
from deskhand.engine.scripts import source
from deskhand.errors import TooLarge, Unavailable


@pytest.mark.parametrize(
    ("command", "error"),
    [
        (("SET", "bad", None), TypeError),
        (("SET", "bad", ["\ud83d"]), TypeError),
        (("SET", "\ud83d", object()), TypeError),
        (("SET", "bad", 10**5000), ValueError),
        (("SET", "bad", b"x" * 2**21), TooLarge),
        (("NO-SUCH-COMMAND",), Unavailable),
    ],
    ids=["none", "list", "object", "endless number", "too large", "refused"],
)
def test_a_bad_batch_fails_alone(redis_server, monkeypatch, command, error):
    monkeypatch.setattr(packing, "_MOST_BYTES", 2**20)

    async def together():
        shared = SharedConnection(redis_server.url, 5)
        await shared.run(replies_to())
        batches = [("INCR", "count"), command, ("INCR", "count")]
        try:
            return await asyncio.gather(
                *(shared.run(replies_to(each)) for each in batches), return_exceptions=True
            )
        finally:
            await shared.close()

    before, bad, after = asyncio.run(together())
    assert (before, type(bad), after) == ([1], error, [2])


def test_half_a_surrogate_pair_is_stored_as_a_replacement_character(redis_server):
    with closing(Connection(redis_server.url)) as connection:
        connection.run(replies_to(("HSET", "row", "a\udc00", "好\ud83d!😀", "n", 7, "raw", b"ok")))
    assert redis_server.db.hgetall("row") == {"a\ufffd": "好\ufffd!😀", "n": "7", "raw": "ok"}


def test_a_script_does_not_run_without_the_writes_before_it(redis_server):
    unit, db = "jobs:thread", redis_server.db
    db.hset(f"dh:v2:work:{unit}", mapping={"token": "abc", "writes": 1})
    with pytest.raises(redis.ResponseError, match="not stored") as refusal:
        db.eval(source("hand_back"), 0, unit, "abc/2", "job")
    assert passing_state(refusal.value)
    assert (db.eval(source("hand_back"), 0, unit, "abc/1", "job"), db.exists(f"dh:v2:work:{unit}")) == ("", 0)
