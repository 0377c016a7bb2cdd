"""The people: they decide as the seed says, answer interrupts, and settle unknown writes by the record."""

import time
from contextlib import suppress

from deskhand import NotFound

SETTLE_AFTER_SECONDS = 4
"""Long enough for a frozen worker's write to land, and for later jobs to find the tool closed."""


class Staff:
    def __init__(self, client, record, orders):
        self._client, self._record = client, record
        self._steps = {step.tag: step for order in orders for step in order.steps}
        self._first_seen = {}

    def work(self):
        for approval in self._client.approvals():
            with suppress(NotFound):  # A parallel branch has failed its job meanwhile.
                self._decide(approval.id, self._steps[approval.arguments["tag"]])
        for job in self._client.jobs(status="needs_input"):
            for interrupt in job.interrupts:
                self._client.job(job.job_id).resume(interrupt.value, interrupt.id)
        for call in self._client.unsettled():
            since = self._first_seen.setdefault(call.id, time.monotonic())
            if call.parent is None and time.monotonic() > since + SETTLE_AFTER_SECONDS:
                self._settle(call)

    def _decide(self, id, step):
        amount = {"granted": step.amount, "edited": step.amount // 2, "rejected": None}[step.verdict]
        # Written first, so that an effect which stands before it in the record had no approval.
        self._record.add("decision", key=id, verdict=step.verdict, amount=amount)
        if step.verdict == "rejected":
            self._client.reject(id, by="sam", reason="No.")
        else:
            self._client.approve(
                id, by="sam", arguments=None if amount == step.amount else {"amount": amount}
            )

    def _settle(self, call):
        self._record.catch_up()
        tag = call.arguments["tag"]
        tries = [
            each for part in ("", ".charge", ".credit") for each in self._record.attempts.get(tag + part, ())
        ]
        # With no fence, a thawed worker may have overwritten the outcome. The audit tells what came of that.
        with suppress(NotFound):
            self._client.settle(call.id, by="sam", happened=any(each.effects for each in tries))
