"""Holding what Deskhand says against what was asked of it and what the outside record shows."""

from collections import Counter

from benchmarks.soak.workload import COMPOSITES, IDEMPOTENT, READS
from deskhand.toolcalls.outcomes import NOT_RUN

LOST = "jobs lost or stuck"
DOUBLED = "effects doubled"
UNAPPROVED = "effects without their approval"
UNTRUE = "calls whose status is untrue"
DISORDERED = "threads out of order"
BAD_HISTORY = "threads with an invalid history"
NOT_ENDED_ONCE = "jobs without exactly one `ended` event, last"
UNACCOUNTED = "cut-off writes neither rerun nor unknown"
UNDEALT = "faults not dealt"
RULES = (LOST, DOUBLED, UNAPPROVED, UNTRUE, DISORDERED, BAD_HISTORY, NOT_ENDED_ONCE, UNACCOUNTED, UNDEALT)


class Audit:
    def __init__(self, record, threads):
        self._record = record
        self.violations = {rule: [] for rule in RULES}
        self.counts = {
            name: Counter()
            for name in ("faults", "graphs", "jobs", "approvals", "writes", "cut off by", "cut off, then")
        }
        # The ledger's own entries, because a client's view has `settle`'s verdict in place of "unknown".
        self._entries = {
            id: entry
            for thread in threads
            for job in thread.jobs.values()
            for id, entry in job.entries.items()
        }
        for thread in threads:
            self._check_thread(thread)
        for entry in self._entries.values():
            if entry.write:
                self._check_status(entry)
        for tag, attempts in record.attempts.items():
            self._check_attempts(tag, attempts)
        self.counts["approvals"].update(each["verdict"] for each in record.decisions.values())

    @property
    def broken(self):
        return {rule: cases for rule, cases in self.violations.items() if cases}

    def check_faults(self, planned, dealt):
        self.counts["faults"] = dealt
        self.violations[UNDEALT] += (Counter(planned) - dealt).elements()

    def _require(self, holds, rule, case):
        if not holds:
            self.violations[rule].append(case)

    def _check_thread(self, thread):
        notes = [note for job in thread.jobs.values() for note in job.notes]
        ran = []
        for order in thread.orders:
            job = thread.jobs.get(order.job_id)
            status = job.row["status"] if job else "gone"
            if order.text in notes and status == "done" and not job.entries:
                status = "passed to an approver"
            else:
                ran.append(order)
                self._require(job and _is_complete(order, job), LOST, f"job {order.job_id} is {status}")
            self.counts["jobs"][status] += 1
            self.counts["graphs"][order.graph] += 1
            types = [type for id, type in thread.events if id == order.job_id]
            once = types.count("ended") == 1 and types[-1] == "ended"
            self._require(once, NOT_ENDED_ONCE, f"job {order.job_id} has {' '.join(types)}")

        places = {order.job_id: place for place, order in enumerate(ran)}
        spoke = [places[id] for id, _ in thread.events if id in places]
        began = [line for order in ran for turn in order.turns for line in self._first_lines(order, turn)]
        self._require(spoke == sorted(spoke) and began == sorted(began), DISORDERED, thread.name)
        if thread.orders[0].graph == "desk":
            due = [line for order in ran for line in _history_due(order, thread.jobs.get(order.job_id))]
            self._require(_history_held(thread.messages) == due, BAD_HISTORY, thread.name)
        else:
            self._require(_has_true_logs(thread), BAD_HISTORY, thread.name)

    def _first_lines(self, order, turn):
        """Where in the record a turn's writes began. A plain graph makes them side by side, in any order."""
        # A write that is unknown may have been begun late, by a worker that thawed.
        tried = (self._record.attempts.get(step.tag) for step in turn)
        lines = [each[0].line for each in tried if each and self._status(each[0].key) == "ok"]
        return lines if order.graph == "desk" else sorted(lines)

    def _check_status(self, entry):
        attempts = self._record.attempts.get(entry.arguments["tag"], [])
        amounts = {amount for each in attempts for amount in each.effects}
        decision = self._record.decisions.get(entry.id)
        if entry.status == "ok" and entry.name in COMPOSITES:
            true = [each.status for each in self._entries.values() if each.parent == entry.id] == ["ok"] * 2
        elif entry.status == "ok":
            true = amounts == {entry.arguments["amount"]}
        elif entry.status == "error":
            # No tool here refuses, so the only cause is an unsettled call of the same user.
            true = not amounts and "is closed" in entry.error
        elif entry.status == "rejected":
            after_unknown = "taking over" in entry.error or entry.error == NOT_RUN
            true = not attempts and (after_unknown or (decision and decision["amount"] is None))
        else:
            true = entry.status == "unknown"
        self._require(true, UNTRUE, f"{entry.name} {entry.id} is {entry.status}, with {len(attempts)} runs")
        self.counts["writes"]["closed" if entry.status == "error" else entry.status] += 1

    def _check_attempts(self, tag, attempts):
        first, status = attempts[0], self._status(attempts[0].key)
        case = f"{first.tool} {first.key} ran {len(attempts)} times and is {status}"
        own_key = status and self._entries[first.key].arguments["tag"] == tag
        self._require(own_key, UNTRUE, case)
        may_rerun = first.tool in IDEMPOTENT and all(each.key == first.key for each in attempts)
        self._require(len(attempts) == 1 or may_rerun, DOUBLED, case)
        for attempt in attempts:
            if attempt.tool == "payout":
                decision = self._record.decisions.get(attempt.key)
                granted = decision and decision["amount"] and decision["line"] < attempt.line
                self._require(granted and set(attempt.effects) <= {decision["amount"]}, UNAPPROVED, case)
            if attempt.cut_by:
                rerun = may_rerun and status == "ok" and any(not each.cut_by for each in attempts)
                self._require(rerun or status == "unknown", UNACCOUNTED, case)
                self.counts["cut off by"][attempt.cut_by] += 1
                self.counts["cut off, then"]["rerun under its key" if rerun else f"marked {status}"] += 1

    def _status(self, call_id):
        return self._entries[call_id].status if call_id in self._entries else None


def _outer_calls(job):
    return {entry.arguments["tag"]: entry for entry in job.entries.values() if entry.parent is None}


def _turns_due(order, job):
    """All of its turns, or those up to the one with an unknown write."""
    calls = _outer_calls(job)
    for turn in order.turns:
        yield turn
        if any(step.tag in calls and calls[step.tag].status == "unknown" for step in turn):
            return


def _is_complete(order, job):
    calls = _outer_calls(job)
    unknown = any(each.status == "unknown" for each in calls.values())
    due = [step.tag for turn in _turns_due(order, job) for step in turn]
    if order.graph == "desk":
        made_all, status = list(calls) == due, "handed_off" if unknown else "done"
    elif unknown:  # The branches beside it are stopped, perhaps before their calls.
        made_all, status = set(calls) <= set(due), "failed"
    else:
        made_all, status = set(calls) == set(due), "done"
    return (
        job.row["status"] == status
        and made_all
        and len(calls) == sum(each.parent is None for each in job.entries.values())
        and all(each.finished for each in job.entries.values())
        and all(each.status == "ok" or unknown for each in calls.values() if each.name in READS)
    )


def _has_true_logs(thread):
    """Whether each output of a plain graph lists the calls of the jobs that were done by then, once each."""
    due = {}
    for order in thread.orders:
        job = thread.jobs.get(order.job_id)
        if job and job.row["status"] == "done":
            succeeded = {tag for tag, entry in _outer_calls(job).items() if entry.status == "ok"}
            due |= {step.tag: step.tag in succeeded for step in order.steps}
            log = thread.outputs[order.job_id]["log"]
            if [(tag, ok) for tag, ok in log if tag in due] != list(due.items()):
                return False
    return True


def _history_due(order, job):
    yield "asked", order.text
    if job:
        calls = _outer_calls(job)
        for turn in _turns_due(order, job):
            yield "called", [step.tag for step in turn]
            for step in turn:
                yield "told", step.tag, step.tag in calls and calls[step.tag].status == "ok"
        yield "answered", job.row.get("answer")


def _history_held(messages):
    lines, tags = [], {}
    for message in messages:
        if message.type == "tool":
            lines.append(("told", tags.get(message.tool_call_id), message.status == "success"))
        elif message.type == "ai" and message.tool_calls:
            tags = {each["id"]: each["args"]["tag"] for each in message.tool_calls}
            lines.append(("called", list(tags.values())))
        else:
            lines.append(("asked" if message.type == "human" else "answered", message.text))
    return lines
