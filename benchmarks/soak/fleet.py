"""The workers, and what is done to them and to the services around them."""

import os
import signal
import time
from collections import Counter

from deskhand.engine import keys

LEASE_SECONDS = 5
POSTGRES_DOWN_SECONDS = 3.5


class Fleet:
    def __init__(self, desk, record, random, size, postgres, outage_seconds):
        self._postgres, self._outage_seconds = postgres, outage_seconds
        self._answer, self._provider_back = desk.model.next_turn, 0
        self._desk, self._record, self._random = desk, record, random
        self.starting = [desk.start_worker(wait=False) for _ in range(size)]
        self.working = []
        self.frozen = {}
        """For each worker, when it was frozen and for how long at least."""
        self.faults = Counter()

    @property
    def provider_is_down(self):
        return time.time() < self._provider_back

    def tend(self):
        """Enlist the workers that have started, and end the faults whose time is up."""
        self._desk.model.requests.clear()
        if not self.provider_is_down:
            self._desk.model.next_turn = self._answer
        db, now = self._desk.redis.db, time.time()
        for worker in [*self.starting, *self.working]:
            if worker.poll() is not None:
                raise RuntimeError(f"A worker ended by itself. Its log ends:\n{self._desk.log()[-2000:]}")
        beating = {int(name.rpartition(":")[2]) for name in db.zrange(keys.WORKERS, 0, -1)}
        self.working += [worker for worker in self.starting if worker.pid in beating]
        self.starting = [worker for worker in self.starting if worker.pid not in beating]
        for worker, (since, seconds) in list(self.frozen.items()):
            # An outage of Redis extends every lease, and a freeze counts only if its leases are taken away.
            if now > since + seconds and not db.zcount("dh:v2:leases", 0, (since + LEASE_SECONDS + 1) * 1000):
                worker.send_signal(signal.SIGCONT)
                del self.frozen[worker]
                self.working.append(worker)

    def can_take(self, fault):
        # A worker that finds no Redis or database as it starts says so and exits, which is not what is tested here.
        return len(self.working) > 1 if fault in ("kill", "freeze") else not self.starting

    def strike(self, fault):
        """Deal the fault if a worker is in the middle of a write. Returns whether it hit one."""
        self._record.catch_up()
        busy = [worker for worker in self.working if self._record.under_way[worker.pid]]
        if not busy or not self.can_take(fault):
            return False
        if fault == "redis":
            self._desk.redis.kill()
            time.sleep(self._random.uniform(0.2, LEASE_SECONDS + 2))
            self._desk.redis.start()
        elif fault == "failover":
            self._desk.redis.fail_over()
        elif fault == "postgres":
            self._postgres.stop(signal.SIGINT)
            time.sleep(POSTGRES_DOWN_SECONDS)
            self._postgres.start()
        elif fault == "provider":
            self._desk.model.next_turn = lambda request: {"status": 503}
            self._provider_back = time.time() + self._outage_seconds
        else:
            victim = self._random.choice(busy)
            self.working.remove(victim)
            {"kill": self._kill, "freeze": self._freeze}[fault](victim)
            self._record.add(fault, pid=victim.pid)
            self._record.catch_up()
            # A worker that has just thawed may hold only writes that the freeze had already cut off.
            under_way = self._record.under_way[victim.pid].values()
            if not any(each.cut_by == fault for attempts in under_way for each in attempts):
                return False
        self.faults[fault] += 1
        return True

    def _kill(self, worker):
        worker.kill()
        worker.wait()
        self.starting.append(self._desk.start_worker(wait=False))

    def _freeze(self, worker):
        worker.send_signal(signal.SIGSTOP)
        os.waitpid(worker.pid, os.WUNTRACED)
        self.frozen[worker] = time.time(), LEASE_SECONDS + self._random.uniform(1, 3)
