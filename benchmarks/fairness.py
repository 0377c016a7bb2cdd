"""How long a live job waits to start behind a batch of 10,000.

python -m benchmarks.fairness [--jobs N]

Each case has a Redis of its own that syncs every write, and one real worker with the default settings. A wait runs
from just before `submit` until the worker has claimed the job. The exit status is 1 if one lasts a second.
"""

import argparse
import os
import shutil
import sys
import time
from contextlib import closing
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from deskhand.embedded.redis import bundled_binary
from deskhand.engine import keys
from tests.support.needs import wait_for
from tests.support.stack import Stack

TARGET_SECONDS = 1
SAMPLES = 20
SLOW_SECONDS = 5
BATCHES = {
    "one other user": lambda number: {"user": "batch", "priority": "normal"},
    "low priority, many users": lambda number: {"user": f"user {number}", "priority": "low"},
}
MODELS = {"an instant model": 0, f"a model that takes {SLOW_SECONDS} s": SLOW_SECONDS}


def measure(desk, options_of, model_seconds, jobs):
    """Return the seconds that submitting took, each live job's wait, and the fewest jobs that were queued."""
    db, usual = desk.redis.db, desk.model.next_turn

    def next_turn(request):
        time.sleep(model_seconds)
        return usual(request)

    desk.model.next_turn = next_turn
    items = [{"text": f"Message {number}"} | options_of(number) for number in range(jobs)]
    began = time.monotonic()
    desk.client.submit_many(items, agent="lab")
    submitting = time.monotonic() - began

    desk.start_worker()
    wait_for(lambda: len(desk.model.requests) >= 200 or db.zcard("dh:v2:leases") >= 200, 60)
    waits, fewest = [], jobs
    for number in range(SAMPLES):
        if missing := max(0, jobs - db.zcard("dh:v2:queued:jobs")):
            desk.client.submit_many(items[-missing:], agent="lab")
        fewest = min(fewest, db.zcard("dh:v2:queued:jobs"))
        sent = time.time()
        job = desk.submit("Anyone there?", user=f"live {number}")
        waits.append(int(wait_for(lambda job=job: db.hget(keys.job(job.id), "started"), 600)) / 1000 - sent)
        time.sleep(0.3)
    return submitting, waits, fewest


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=10_000, help="how many are kept queued")
    jobs = parser.parse_args().jobs
    binary, missed = shutil.which("redis-server") or bundled_binary(), False
    for batch, model in product(BATCHES, MODELS):
        with TemporaryDirectory() as folder, closing(Stack(binary, Path(folder))) as desk:
            submitting, waits, fewest = measure(desk, BATCHES[batch], MODELS[model], jobs)
        met = max(waits) < TARGET_SECONDS
        missed |= not met
        print(f"{batch}; {model}: {jobs:,} jobs submitted in {submitting:.1f} s")
        print(f"  behind {fewest:,} or more, {SAMPLES} live jobs started after:")
        print(f"  median {median(waits) * 1000:.0f} ms, worst {max(waits) * 1000:.0f} ms")
        print(f"  {'met' if met else 'MISSED'}: under {TARGET_SECONDS} s")
        print(f"  load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
