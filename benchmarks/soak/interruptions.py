"""What people do to a conversation in the middle of its jobs: withdraw, cancel, answer and take over."""

import time
from contextlib import suppress
from dataclasses import dataclass

from deskhand import Conflict, NotFound
from deskhand.results import ENDED
from deskhand.testing.scripted import call, plan

WEIGHTS = {"withdraw": 6, "cancel": 2, "take over": 1, "yes": 1, "Yes, that would be lovely.": 1, "Hello?": 2}
PATIENT_SHARE = 0.3
"""Of withdrawals: those that wait for the request, and keep staff waiting, so that some win on a slow machine too."""


@dataclass
class Interruption:
    user: str
    thread: str
    kind: str
    """One of the first three in WEIGHTS, or a message."""
    pick: float
    """Which of the thread's open jobs it is aimed at."""

    def submit(self, client):
        place = {"user": self.user, "thread": self.thread}
        open_jobs = [each for each in client.jobs(user=self.user) if each.status not in ENDED]
        aimed_at = open_jobs[int(self.pick * len(open_jobs))] if open_jobs else None
        if self.kind == "take over":
            with suppress(NotFound, Conflict):
                client.take_over(**place, by="sam")
        elif self.kind == "cancel":
            if aimed_at:
                client.job(aimed_at.job_id).cancel()
        elif self.kind == "withdraw":
            is_patient = aimed_at and self.pick < PATIENT_SHARE
            if is_patient:
                aimed_at = _when_at_rest(client.job(aimed_at.job_id))
            id = aimed_at and (aimed_at.approvals[0].id if aimed_at.approvals else f"{aimed_at.job_id}-1")
            job = client.submit(plan(call("withdraw_request", request_id=id)), agent="soak", **place)
            if is_patient and aimed_at.approvals:
                _when_at_rest(job)
        else:
            client.submit(self.kind, agent="soak", **place)


def _when_at_rest(job):
    """The job's result once it has stopped running, or after a few seconds, as when its worker is frozen."""
    deadline = time.monotonic() + 3
    while (result := job.result()).status in ("queued", "running") and time.monotonic() < deadline:
        time.sleep(0.01)
    return result


def after(random, order):
    kinds = random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=random.choice((0, 1, 1, 2)))
    return [Interruption(order.user, order.thread, kind, random.random()) for kind in kinds]
