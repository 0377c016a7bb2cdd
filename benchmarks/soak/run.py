"""One soak, from an empty Redis to the audit."""

import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import get_args

import deskhand
from benchmarks.soak import workload
from benchmarks.soak.audit import Audit
from benchmarks.soak.fleet import Fleet
from benchmarks.soak.record import Record
from benchmarks.soak.staff import Staff
from benchmarks.soak.stored import read_threads
from deskhand import Unavailable
from deskhand.engine import keys
from deskhand.results import ENDED, Status
from tests.support import postgres
from tests.support.archive import is_archived
from tests.support.failover import Failover
from tests.support.graphs import list_graphs
from tests.support.stack import RedisServer, Stack

TICK_SECONDS = 0.03
TIMEOUT_SECONDS = 60
SENT_IN_OUTAGE = 200
_FENCES = {
    "_shared.lua": ("return is_holder()", "return true"),
    "write.lua": ("< tonumber(number)", "~= tonumber(number)"),  # Two holders count their batches apart.
}


@dataclass(frozen=True)
class Scale:
    seed: int = 1
    jobs: int = 2000
    threads: int = 300
    workers: int = 3
    kills: int = 16
    freezes: int = 16
    redis_kills: int = 3
    failovers: int = 3
    postgres_restarts: int = 3
    provider_outage: int = 120
    """In seconds."""
    poison_jobs: int = 20
    large_results: int = 3
    archive_seconds: int = 0
    lively_percent: int = 25
    """How many of the jobs are in conversations with withdrawals, cancels and take-overs."""


def soak(binary, folder, scale, *, fencing=True):
    """Run it in an empty folder, and return the audit."""
    random = Random(scale.seed)
    healthy = scale.jobs - scale.poison_jobs - scale.large_results
    orders = workload.orders(random, healthy, scale.threads, scale.lively_percent / 100)
    workload.add_hazards(random, orders, "poison", scale.poison_jobs)
    workload.add_hazards(random, orders, "bulk", scale.large_results)
    counts = {
        "kill": scale.kills,
        "freeze": scale.freezes,
        "redis": scale.redis_kills,
        "failover": scale.failovers,
    }
    counts |= {"postgres": scale.postgres_restarts, "provider": int(scale.provider_outage > 0)}
    faults = list(Counter(counts).elements())
    random.shuffle(faults)
    with ExitStack() as stack:
        database = stack.enter_context(postgres.running()) if scale.postgres_restarts else None
        given = {"DESKHAND_ARCHIVE_SECONDS": str(scale.archive_seconds)}
        if database:
            given["DESKHAND_DATABASE_URL"] = database.url("postgres")
        desk = stack.enter_context(
            closing(Stack(binary, folder, Failover if scale.failovers else RedisServer, **given))
        )
        subprocess.run(
            [sys.executable, "-m", "deskhand", "migrate"],
            cwd=desk.project,
            env=desk.environment,
            check=True,
            capture_output=True,
        )
        shutil.copytree(Path(__file__).with_name("project"), desk.project, dirs_exist_ok=True)
        list_graphs(desk.project, "soak", workload.PLAIN_GRAPHS)
        if not fencing:
            _unfence(desk.project)
        record = Record(folder / "record")
        fleet = Fleet(desk, record, random, scale.workers, database, scale.provider_outage)
        driver = _Driver(desk, record, fleet, orders)
        driver.drive(faults, random)
        if not scale.archive_seconds:
            driver.wait_until_archived()
        audit = Audit(record, read_threads(desk.redis.url, desk.client, orders))
        audit.counts["sent to a thread that was"] = driver.found
        audit.check_faults(faults, fleet.faults)
        return audit


def _unfence(project):
    """Workers start in the project's folder, so they import this copy of the library."""
    library = shutil.copytree(Path(deskhand.__file__).parent, project / "deskhand")
    for name, (fenced, unfenced) in _FENCES.items():
        script = library / "engine" / "lua" / name
        if fenced not in script.read_text():
            raise RuntimeError(f"{name} has changed; update _FENCES in the soak to match it.")
        script.write_text(script.read_text().replace(fenced, unfenced))


class _Driver:
    def __init__(self, desk, record, fleet, orders):
        self._desk, self._record, self._fleet, self._orders = desk, record, fleet, orders
        self._staff = Staff(desk.client, record, orders)
        self.found = Counter()

    def drive(self, faults, random):
        """Each fault has its share of the jobs, so that a fast machine cannot finish them before it."""
        fleet, due, in_outage = self._fleet, [], 0
        self._until(lambda: not fleet.starting)
        moves = workload.with_interruptions(random, self._orders)
        share = len(moves) / (len(faults) + 1)
        moments = [(number + random.uniform(0.5, 1)) * share for number in range(len(faults))]
        coming = list(zip(moments, faults, strict=True))
        for number, move in enumerate(moves):
            while coming and coming[0][0] <= number:
                due.append(coming.pop(0)[1])
            if due and not fleet.provider_is_down:  # Few writes are under way then.
                self._until(lambda: fleet.can_take(due[0]))
                if fleet.strike(due[0]):
                    del due[0]
            self.found["archived" if is_archived(self._desk, move.user, move.thread) else "live or new"] += 1
            self._until(partial(self._make, move))
            in_outage = in_outage + 1 if fleet.provider_is_down else 0
            while fleet.provider_is_down and (in_outage >= SENT_IN_OUTAGE or number == len(moves) - 1):
                self._tick()
            self._tick()
        self._until(self._at_rest)
        self._record.catch_up()

    def wait_until_archived(self):
        """So that the audit reads what has been through SQL."""
        self._until(lambda: not self._desk.redis.db.exists("dh:v2:idle", keys.UNSAVED))

    def _make(self, move):
        try:
            move.submit(self._desk.client)
        except Unavailable:  # It reads the archive, and PostgreSQL is down.
            return False
        return True

    def _at_rest(self):
        self._record.catch_up()
        db, fleet = self._desk.redis.db, self._fleet
        writing = any(self._record.under_way[worker.pid] for worker in fleet.working)
        # Not the count of open jobs, which is itself among the things that could be wrong.
        open_jobs = [keys.jobs_by("status", each) for each in get_args(Status) if each not in ENDED]
        return not (
            fleet.frozen
            or writing
            or db.exists(keys.UNSETTLED, *open_jobs)
            or db.keys("dh:v2:thread:*:inbox")
        )

    def _until(self, condition):
        """Gives up quietly: what never happened is for the audit to find."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition() and time.monotonic() < deadline:
            self._tick()

    def _tick(self):
        self._fleet.tend()
        self._staff.work()
        time.sleep(TICK_SECONDS)
