"""What durability costs: the time to take over from a killed worker, a long thread, waiting jobs, a backlog, an outage.

python -m benchmarks.durability [takeover] [thread] [waiting] [backlog] [outage]

Each part has a Redis of its own that syncs every write, real workers and a model that answers at once.
The exit status is 1 if a target is missed.
"""

import argparse
import os
import shutil
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from deskhand.embedded.redis import bundled_binary
from deskhand.engine import keys
from deskhand.testing.scripted import call, plan
from tests.support.needs import wait_for
from tests.support.stack import Stack

TAKEOVER_SECONDS = 10
BYTES_A_TURN = 7000
CHECKPOINTER = keys.CHECKPOINT_PARTS
ANSWER = (
    "Your order ORD-1001 was delivered, and no refund or ticket is open on it. If anything is wrong with it, "
    "tell me what happened and I will open a ticket or ask for a refund."
)


def takeover(desk, rounds=7, each=10):
    """From SIGKILL until the last of the worker's jobs and slow tools runs again on another."""
    holder, seconds = desk.start_worker(), []
    for number in range(rounds):
        tag = f"round{number}"
        scripts = [plan(call(name, tag=tag, gated=True)) for name in ("look", "pay_once", "crunch") * each]
        jobs = [desk.submit(script) for script in scripts]

        def all_run_on(worker, tag=tag, jobs=jobs):
            wait_for(lambda: sum(pid == worker.pid for *_, pid in desk.effects(tag)) == len(jobs), 60)

        all_run_on(holder)
        heir = desk.start_worker()
        holder.kill()
        killed = time.monotonic()
        all_run_on(heir)
        seconds.append(time.monotonic() - killed)
        desk.open_gate(tag)
        assert {job.wait(timeout=60).status for job in jobs} == {"done"}
        holder = heir
    print(f"  {rounds} kills of a worker that holds {len(jobs)} jobs, until the last goes on at another:")
    print(f"  median {median(seconds):.1f} s, worst {max(seconds):.1f} s")
    yield f"under {TAKEOVER_SECONDS} s", max(seconds) < TAKEOVER_SECONDS


def thread(desk, lengths=(10, 100, 1000)):
    """Each turn is three model calls and two calls of check_order_status, which makes three calls itself."""
    desk.start_worker()
    look_up = call("check_order_status", order_id="ORD-1001")
    seconds, sizes = [], {}
    for turn in range(1, max(lengths) + 1):
        took, result = timed(desk, plan(look_up, look_up, ANSWER), agent="front_desk", user="ada", thread="t")
        assert (result.usage.calls, {each.status for each in result.calls}) == (3, {"ok"})
        seconds.append(took)
        desk.model.requests.clear()  # Its log would hold the whole history of every request.
        if turn in lengths:
            kinds = memory_by_kind(desk.redis.db)
            sizes[turn] = {"all keys": kinds.total(), "checkpointer": sum(map(kinds.get, CHECKPOINTER))}
            parts = ", ".join(f"{kind} {size / 1e6:.3f}" for kind, size in kinds.most_common() if size)
            print(f"  turn {turn:,}: {median(seconds[-5:]) * 1000:.0f} ms (median of the last five)")
            print("   ", ", ".join(f"{name} {size / 1e6:.3f} MB" for name, size in sizes[turn].items()))
            print(f"    by kind: {parts}")
    for turns in lengths[1:]:
        most = turns * BYTES_A_TURN
        yield (
            f"checkpointer under {most / 1e6:g} MB at {turns:,} turns",
            0 < sizes[turns]["checkpointer"] < most,
        )


def memory_by_kind(db):
    kinds = Counter(dict.fromkeys(CHECKPOINTER, 0))
    for key in set(db.scan_iter(count=1000)):
        family, *rest = key.removeprefix("dh:v2:").split(":")
        kind = rest[-1] if family == "thread" else family
        kinds[kind if kind in (*CHECKPOINTER, "events", "job") else "other"] += db.memory_usage(key, 0) or 0
    return kinds


def waiting(desk, jobs=1000, samples=100):
    """Half wait for a slow tool and half for staff, with one worker for both queues."""
    db = desk.redis.db

    def new_job():
        seconds = [timed(desk, plan(call("look", tag="new")))[0] for _ in range(samples)]
        return f"median {median(seconds) * 1000:.0f} ms, worst {max(seconds) * 1000:.0f} ms of {samples}"

    desk.start_worker()
    new_job()  # The first jobs pay for imports and connections.
    print(f"  a new job when idle: {new_job()}")
    calls = [call("ship", tag="slow", gated=True), call("pay_big", tag="big", amount=20)] * (jobs // 2)
    parked = [desk.submit(plan(each)) for each in calls]
    for job in parked:
        wait_for(lambda job=job: job.result().status in ("waiting", "needs_approval"), 120)
    leases = Counter(unit.partition(":")[0] for unit in db.zrange("dh:v2:leases", 0, -1))
    print(f"  a new job with {jobs:,} waiting: {new_job()}")
    print(f"  statuses: {dict(Counter(job.result().status for job in parked))}")
    print(f"  leases: {leases[keys.JOB_QUEUE]} for jobs, {leases[keys.TOOL_QUEUE]} for slow tools that run")
    yield "no lease for a waiting job", leases[keys.JOB_QUEUE] == 0


def backlog(desk, jobs=20_000):
    """Each job is one model call on a thread of its own, and one worker drains them all."""
    db = desk.redis.db
    with ThreadPoolExecutor(8) as pool:
        queued = list(pool.map(desk.submit, (f"Message {number}" for number in range(jobs))))
    started = time.monotonic()
    desk.start_worker()
    wait_for(lambda: db.hget(keys.COUNTS, "open") == "0", 1800)
    seconds, tasks = time.monotonic() - started, int(db.hget(keys.COUNTS, "wake_ups"))
    done = sum(job.result().status == "done" for job in queued)
    print(f"  {done:,} of {jobs:,} jobs done {seconds:.0f} s after the worker began: {jobs / seconds:.0f}/s")
    print(f"  {tasks:,} wake-ups sent, {len(desk.model.requests):,} model calls")
    print(f"  Redis holds {db.info('memory')['used_memory'] / jobs / 1000:.1f} kB a job")
    yield "every job done", done == jobs
    yield "under 1% of model calls repeated", len(desk.model.requests) < jobs * 1.01


def outage(desk, jobs=200, seconds=60):
    """The provider answers 503 for a minute, to two workers that find all the jobs queued at once."""
    usual, desk.model.next_turn = desk.model.next_turn, lambda request: {"status": 503}
    for _ in range(2):
        desk.start_worker()
    with ThreadPoolExecutor(8) as pool:
        sent = list(pool.map(desk.submit, (f"Message {number}" for number in range(jobs))))
    time.sleep(seconds)
    refused, desk.model.next_turn, back = len(desk.model.requests), usual, time.monotonic()
    done = sum(job.wait(timeout=120).status == "done" for job in sent)
    print(
        f"  {refused} requests in {seconds} s; {done} of {jobs} jobs answered {time.monotonic() - back:.1f} s after it"
    )
    yield "under 300 requests", refused < 300
    yield "every job answered", done == jobs


def timed(desk, text, **options):
    started = time.perf_counter()
    result = desk.run(text, **options)
    assert result.status == "done", result
    return time.perf_counter() - started, result


def main():
    parts = {part.__name__: part for part in (takeover, thread, waiting, backlog, outage)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(parts)}")
    binary, missed = shutil.which("redis-server") or bundled_binary(), False
    for name in chosen:
        print(f"{name}: {parts[name].__doc__}")
        with TemporaryDirectory() as folder, closing(Stack(binary, Path(folder))) as desk:
            for target, met in parts[name](desk):
                print(f"  {'met' if met else 'MISSED'}: {target}")
                missed |= not met
        print(f"  load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
