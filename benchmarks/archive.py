"""Many jobs through a small Redis.

python -m benchmarks.archive [JOBS [MEGABYTES]]

It runs 200,000 of the peers' jobs, each with a user, a thread and a `key` of its own, at most 1,000 at a time, on a
Redis capped at 100 MB. Archiving has its default settings, and the database is SQLite. Then it has the rest archived,
measures what Redis still holds, and reads 1,000 random jobs back.
"""

import asyncio
import random
import sys
import time
from collections import Counter

from benchmarks.peers import job
from benchmarks.peers.systems.deskhand import Deskhand
from deskhand import AsyncClient, DeskhandError
from deskhand.engine import keys
from tests.support.needs import wait_for

IN_FLIGHT, SAMPLE = 1000, 1000


async def as_read(client, id, user):
    found = await client.job(id)
    events = [each async for each in found.events() if each.type != "token"]
    return await found.result(), await found.trace(), events, await client.messages("main", user=user)


async def submit(client, number):
    return await client.submit(job.question(number), user=f"user-{number}", thread="main", key="first")


async def run_jobs(client, count, db):
    numbers, sampled = iter(range(count)), set(random.sample(range(count), min(SAMPLE, count)))
    outcomes, before, began = Counter(), {}, time.monotonic()

    async def caller():
        for number in numbers:
            try:
                result = await (await submit(client, number)).wait(300)
                outcomes["right" if result.answer == job.expected(number, 1) else "wrong"] += 1
                if number in sampled:
                    before[number] = await as_read(client, result.job_id, result.user)
            except DeskhandError as error:
                outcomes[error.code] += 1
            if outcomes.total() % 20_000 == 0:
                print(
                    f"{outcomes.total():,} jobs, {time.monotonic() - began:.0f} s, {used(db) / 1e6:.0f} MB",
                    flush=True,
                )

    await asyncio.gather(*(caller() for _ in range(IN_FLIGHT)))
    peak = db.info("memory")["used_memory_peak"]
    print(
        f"{dict(outcomes)}, {count / (time.monotonic() - began):.0f} a second; Redis peaked at {peak / 1e6:.0f} MB"
    )
    return outcomes["right"] == count, before


def archive_the_rest(db):
    """As if their time had come."""
    if idle := db.zrange("dh:v2:idle", 0, -1):
        db.zadd("dh:v2:idle", dict.fromkeys(idle, 1000 * (time.time() - 3600)), xx=True)
    wait_for(lambda: not db.exists("dh:v2:idle", keys.LEAVING), 600)


def used(db):
    return db.info("memory")["used_memory"]


async def main(count=200_000, megabytes=100):
    async with Deskhand.running({"workers": 2, "concurrency": 256}, 0) as system:
        db = system.redis.db
        db.config_set("maxmemory", megabytes * 10**6)
        async with AsyncClient(system.redis.url) as client:
            all_right, before = await run_jobs(client, count, db)
        archive_the_rest(db)
        held = system.redis.stored_bytes()
        print(
            f"Redis's keys then take {held / count:.0f} bytes a thread, and the server {used(db) / 1e6:.0f} MB in all"
        )

        async with AsyncClient(system.redis.url) as client:
            same = 0
            for number, read in before.items():
                id, user = read[0].job_id, read[0].user
                same += await as_read(client, id, user) == read and (await submit(client, number)).id == id
        print(
            f"{same:,} of {len(before):,} read back the same: result, trace, events, messages, and job by `key`"
        )
        if not (all_right and held < 100 * count and same == len(before)):
            sys.exit("Failed.")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
