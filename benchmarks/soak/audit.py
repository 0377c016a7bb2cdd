"""Holding what Deskhand says against what was asked of it and what the outside record shows."""

import json
from collections import Counter

from benchmarks.soak.history import fault_in_history, fault_in_logs, outer_calls
from benchmarks.soak.workload import COMPOSITES, IDEMPOTENT, READS
from deskhand.engine.record import prefixed
from deskhand.nodes.agent import MAX_PUT_OFF
from deskhand.results import ENDED
from deskhand.toolcalls.outcomes import NOT_RUN

LOST = "jobs lost or stuck"
DOUBLED = "effects doubled"
UNAPPROVED = "effects without their approval"
UNTRUE = "calls whose status is untrue"
DISORDERED = "threads out of order"
BAD_HISTORY = "threads with an invalid history"
NOT_ENDED_ONCE = "jobs without exactly one `ended` event, last"
UNACCOUNTED = "cut-off writes neither rerun nor unknown"
SPENT = "approvals spent without their call"
AFTER_WITHDRAWAL = "writes that ran although they were withdrawn"
UNTOLD = "writes that happened and were not told"
UNDEALT = "faults not dealt"
RULES = (
    LOST,
    DOUBLED,
    UNAPPROVED,
    SPENT,
    AFTER_WITHDRAWAL,
    UNTOLD,
    UNTRUE,
    DISORDERED,
    BAD_HISTORY,
    NOT_ENDED_ONCE,
    UNACCOUNTED,
    UNDEALT,
)


class Audit:
    def __init__(self, record, threads):
        self._record = record
        self.violations = {rule: [] for rule in RULES}
        self.counts = {
            name: Counter()
            for name in (
                "faults",
                "graphs",
                "jobs",
                "approvals",
                "withdrawals",
                "writes",
                "cut off by",
                "cut off, then",
            )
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
            if entry.write and entry.status != "put_off":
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
        for order in thread.orders:
            job = thread.jobs.get(order.job_id)
            status = job.row["status"] if job else "gone"
            self._require(
                job and (order.is_lively or order.is_poison or _is_complete(order, job)),
                LOST,
                f"job {order.job_id} is {status}",
            )
            self.counts["jobs"][status] += 1
            self.counts["graphs"][order.graph] += 1
        for id, job in thread.jobs.items():
            has_ended = job.row["status"] in ENDED and all(each.finished for each in job.entries.values())
            self._require(has_ended, LOST, f"job {id} is {job.row['status']}, or has an open call")
            types = [type for own, type in thread.events if own == id]
            once = types.count("ended") == 1 and types[-1] == "ended"
            self._require(once, NOT_ENDED_ONCE, f"job {id} has {' '.join(types)}")
            if job.request.graph == "desk":
                self._check_what_was_told(job)

        self._require(self._is_in_order(thread), DISORDERED, thread.name)
        fault = fault_in_history(thread) if thread.orders[0].graph == "desk" else fault_in_logs(thread)
        self._require(not fault, BAD_HISTORY, f"{thread.name}: {fault}")

    def _check_what_was_told(self, job):
        for tag, entry in outer_calls(job).items():
            if entry.write and entry.status == "ok":
                self._require(tag in job.row.get("answer", ""), UNTOLD, f"{entry.name} {entry.id}")
        for message in prefixed(job.row, "withdrawal:").values():
            told = json.loads(json.loads(message)["content"])
            for each in told if isinstance(told, list) else ():
                self.counts["withdrawals"][each["outcome"].partition(",")[0].partition(".")[0].lower()] += 1
                if each["outcome"].startswith("Withdrawn") and self._entries[each["request_id"]].write:
                    ran = self._record.attempts.get(self._entries[each["request_id"]].arguments["tag"])
                    self._require(not ran, AFTER_WITHDRAWAL, each["request_id"])

    def _is_in_order(self, thread):
        """Jobs start in order, and only one that has been pending goes on after a later one."""
        ran = [
            each
            for each in thread.orders
            if each.job_id in thread.jobs and "started" in thread.jobs[each.job_id].row
        ]
        places = {order.job_id: place for place, order in enumerate(ran)}
        pending = {id for id in places if {"pending_calls", "graph_ended"} & thread.jobs[id].row.keys()}
        spoke = [id for id, _ in thread.events if id in places]
        sequences = [
            [int(thread.jobs[id].row["started"]) for id in places],
            [places[id] for id in spoke if id not in pending],
            *(self._lines([order]) for order in ran),
            self._lines([order for order in ran if order.job_id not in pending]),
        ]
        return all(each == sorted(each) for each in sequences)

    def _lines(self, orders):
        return [line for order in orders for turn in order.turns for line in self._first_lines(order, turn)]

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
            # No tool here refuses, so the causes are an unsettled call of the same user, and a cancel between steps.
            is_cut_short = entry.name in COMPOSITES and entry.error.startswith(NOT_RUN)
            true = not amounts and ("is closed" in entry.error or is_cut_short)
        elif entry.status == "withdrawn":
            true = not attempts
        elif entry.status == "rejected":
            stopped = entry.error == NOT_RUN or any(
                each in entry.error for each in ("taking over", "taken over")
            )
            declined = entry.approver == "user" or (decision and decision["amount"] is None)
            true = not attempts and (stopped or declined)
        else:
            true = entry.status == "unknown"
        if entry.approved_by and entry.status not in ("ok", "unknown", "withdrawn"):
            is_users_own = entry.approver == "user" and "is closed" in entry.error
            was_stopped = entry.error == NOT_RUN or "taken over" in entry.error or is_users_own
            self._require(was_stopped, SPENT, f"{entry.name} {entry.id}: {entry.error}")
        self._require(
            true,
            UNTRUE,
            f"{entry.name} {entry.id} is {entry.status}, with {len(attempts)} runs: {entry.error}",
        )
        self.counts["writes"][entry.status] += 1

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


def _turns_due(order, job):
    """All of its turns, or those up to the one with an unknown write."""
    calls = outer_calls(job)
    for turn in order.turns:
        yield turn
        if any(step.tag in calls and calls[step.tag].status == "unknown" for step in turn):
            return


def _is_complete(order, job):
    calls = outer_calls(job)
    unknown = any(each.status == "unknown" for each in calls.values())
    due = [step.tag for turn in _turns_due(order, job) for step in turn]
    if int(job.row.get("read_ahead", 0)) > MAX_PUT_OFF:
        made_all, status = set(calls) <= set(due), "done"
    elif order.graph == "desk":
        # A hand-off ends the job before the model can ask again for what was put off.
        put_off = {
            each.arguments["tag"] for each in job.entries.values() if unknown and each.status == "put_off"
        }
        made_all, status = set(calls) | put_off == set(due), "handed_off" if unknown else "done"
    elif unknown:  # The branches beside it are stopped, perhaps before their calls.
        made_all, status = set(calls) <= set(due), "failed"
    else:
        made_all, status = set(calls) == set(due), "done"
    return (
        job.row["status"] == status
        and made_all
        and len(calls)
        == sum(each.parent is None and each.status != "put_off" for each in job.entries.values())
        and all(each.finished for each in job.entries.values())
        and all(each.status == "ok" or unknown for each in calls.values() if each.name in READS)
    )
