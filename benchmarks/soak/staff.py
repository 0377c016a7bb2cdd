"""The people: they decide as the seed says, answer interrupts and for the bank, and settle by the record."""

import time
from contextlib import suppress

from deskhand import Conflict, NotFound

SETTLE_AFTER_SECONDS = 4
"""Long enough for a frozen worker's write to land, and for later jobs to find the tool closed."""
LINGER_SECONDS = 0.3
"""How long a lively thread waits for a decision, the bank or its release: long enough to be interrupted."""


class Staff:
    def __init__(self, client, record, orders):
        self._client, self._record = client, record
        self._steps = {step.tag: step for order in orders for step in order.steps}
        self._lively = {order.user for order in orders if order.is_lively}
        self._first_seen, self._answered = {}, set()

    def work(self):
        for approval in self._client.approvals():
            if approval.user not in self._lively or self._has_waited(approval.id, LINGER_SECONDS):
                with suppress(NotFound, Conflict):  # It has been withdrawn, or its job has failed, meanwhile.
                    self._decide(approval.id, self._steps[approval.arguments["tag"]])
        for thread in self._client.hand_offs():
            if thread.holder and self._has_waited((thread.user, thread.since), LINGER_SECONDS):
                self._client.release(thread.thread, user=thread.user, by="sam")
        self._answer_for_the_bank()
        for job in self._client.jobs(status="needs_input"):
            for interrupt in job.interrupts:
                self._client.job(job.job_id).resume(interrupt.value, interrupt.id)
        for call in self._client.unsettled():
            if call.parent is None and self._has_waited(("unsettled", call.id), SETTLE_AFTER_SECONDS):
                self._settle(call)

    def _has_waited(self, what, seconds):
        return time.monotonic() > self._first_seen.setdefault(what, time.monotonic()) + seconds

    def _answer_for_the_bank(self):
        self._record.catch_up()
        for key, tag in self._record.wires.items():
            if key not in self._answered and self._has_waited(("wire", key), LINGER_SECONDS):
                self._answered.add(key)
                with suppress(NotFound, Conflict):  # It was cut off, and is unknown.
                    self._client.complete(key, result=tag)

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
