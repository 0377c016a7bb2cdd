"""Holding a thread's stored state against its jobs' ledgers."""

import json
from collections import Counter

from langchain_core.messages import convert_to_openai_messages

from deskhand.llm import notes
from deskhand.testing.wire import fault_in


def outer_calls(job):
    made = (each for each in job.entries.values() if each.parent is None and each.status != "put_off")
    return {entry.arguments["tag"]: entry for entry in made}


def fault_in_logs(thread):
    """Each output of a plain graph must list the calls of the jobs that were done by then, once each."""
    due = {}
    for order in thread.orders:
        job = thread.jobs.get(order.job_id)
        if job and job.row["status"] == "done":
            succeeded = {tag for tag, entry in outer_calls(job).items() if entry.status == "ok"}
            due |= {step.tag: step.tag in succeeded for step in order.steps}
            log = thread.outputs[order.job_id]["log"]
            if [(tag, ok) for tag, ok in log if tag in due] != list(due.items()):
                return f"job {order.job_id} has the log {log}, for {due}"
    return None


def fault_in_history(thread):
    """A provider must take it, and it must hold each message, each call's outcome and each answer once."""
    said = [each for each in convert_to_openai_messages(thread.messages) if each["role"] != "system"]
    ran = [job for job in thread.jobs.values() if "started" in job.row]
    asked = [each.id for each in thread.messages if each.type == "human"]
    ids = [job.request.job_id for job in ran]
    calls = [each for job in ran for each in outer_calls(job).items()]
    # The model has read of a withdrawal in the result of its own call to withdraw.
    withdrawn = {tag for tag, entry in calls if entry.status == "withdrawn"}
    due = Counter((tag, entry.status == "ok") for tag, entry in calls if tag not in withdrawn)
    replies = [each.text for each in thread.messages if each.type == "ai"]
    answers = [job.row["answer"] for job in ran if job.row["status"] == "done" and "answered" in job.row]
    if fault := fault_in([{"role": "system"}, *said]):
        return fault
    if [id for id in asked if id in ids] != ids:
        return f"it has the messages {asked}, for the jobs {ids}"
    told = Counter(each for each in _outcomes(thread.messages) if each[0] not in withdrawn)
    if told != due:
        return f"it lacks the outcomes {list(due - told)}, and has too many of {list(told - due)}"
    if missing := [each for each in answers if each not in replies]:
        return f"it lacks the answers {missing}"
    return None


def _outcomes(messages):
    calls = {}
    for message in messages:
        results = [message] if message.type == "tool" else []
        if message.type == "ai":
            calls = {each["id"]: each["args"] for each in message.tool_calls}
        elif notes.kind_of(message) == notes.OUTCOMES:
            _, made, results = notes.outcomes_in(message)
            calls = {each["id"]: each["args"] for each in made}
        for result in results:
            tag = calls[result.tool_call_id].get("tag")
            if tag and not notes.is_put_off(result) and not _is_pending(result):
                yield tag, result.status == "success"


def _is_pending(result):
    return result.text.startswith("{") and json.loads(result.text).get("status") == "pending"
