"""A program for release 0.1.0, by its manual. It also runs on later ones, to show that they read the same.

scene.py make     fill a desk with one of everything, and print the jobs' ids
scene.py read     print all that a client can see
scene.py linger   connect, wait for a line, then try every change and print what each raised
"""

import json
import os
import sys
import time
from dataclasses import asdict
from pathlib import Path

from deskhand import Client, DeskhandError
from deskhand.testing import call, plan

client = Client()
LAB = Path(os.environ["LAB"])


def submit(name, text, **options):
    return client.submit(text, user=name, thread="t", **{"agent": "lab"} | options)


def make():
    def ended(name, *turns, **options):
        job = submit(name, plan(*turns), **options)
        job.wait(60)
        return job

    submit("finished", "My number is +1 415 555 2671", key="first").wait(60)
    jobs = {
        "finished": ended("finished", call("remember", word="tea"), call("odd_results", tag="files")),
        "approval": ended(
            "approval", call("pay", tag="approval"), call("pay_big", tag="approval", amount=50)
        ),
        "confirmation": ended("confirmation", call("send_mail", tag="confirmation")),
        "refund": ended(
            "ada", call("request_refund", order_id="ORD-1001", reason="Broken"), agent="front_desk"
        ),
        "unknown": ended("unknown", call("break_down", tag="unknown")),
        "held": ended("held", "Hello."),
        "slow": submit("slow", plan(call("look", tag="slow"), call("ship", tag="slow"))),
        "retry": submit(
            "retry", plan({"tries": [{"status": 429, "headers": {"retry-after": "600"}}, "Back."]})
        ),
        "running": submit(
            "running", plan(call("combine_once", tag="running", steps=["pay:5", "gate", "pay:6"]))
        ),
        "queued": submit("running", "Next"),
    }
    submit("approval", "Please hurry")
    while jobs["slow"].result().status != "waiting":
        time.sleep(0.05)
    jobs["behind"] = submit("slow", "Meanwhile")
    for said in ("told", "untold"):
        client.take_over("t", user="held", by="sam")
        submit("held", f"Anyone, {said}?")
        client.reply("t", f"Sam here, {said}.", user="held", by="sam")
        if said == "told":
            client.release("t", user="held", by="sam")
            ended("held", "Thanks.")
    while {jobs[name].result().status for name in ("slow", "retry")} != {
        "waiting"
    } or "pay:5" not in effects():
        time.sleep(0.05)
    return {name: job.id for name, job in jobs.items()}


def effects():
    return (LAB / "effects").read_text()


def read():
    results = [client.job(each.job_id).result() for each in client.jobs(100)]
    users = sorted({each.user for each in results})
    over = [each.job_id for each in results if each.status in ("done", "handed_off")]
    return {
        "results": results,
        "traces": [client.job(each.job_id).trace() for each in results],
        "events": [list(client.job(id).events()) for id in over],
        "messages": [client.messages("t", user=user) for user in users],
        "threads": [client.thread("t", user=user) for user in users],
        "by tool": client.jobs(tool="break_down"),
        "lists": [client.approvals(), client.unsettled(), client.hand_offs()],
    }


def linger():
    (unknown,), approval = client.unsettled(), client.approvals()[0]
    job = client.job(approval.job_id)
    print("connected", flush=True)
    input()
    changes = [
        lambda: submit("late", "Hello"),
        lambda: submit("late", "I am bo@example.org"),
        lambda: submit("confirmation", "yes", agent=None),
        lambda: client.approve(approval.id, by="sam"),
        lambda: client.settle(unknown.id, by="sam", happened=True),
        lambda: client.release("t", user="held", by="sam"),
        job.cancel,
        client.approvals,
    ]
    refusals = []
    for change in changes:
        try:
            change()
        except DeskhandError as error:
            refusals.append(error.code)
        else:
            refusals.append(None)
    return refusals


if __name__ == "__main__":
    found = {"make": make, "read": read, "linger": linger}[sys.argv[1]]()
    print(
        json.dumps(
            found, default=lambda each: asdict(each) if hasattr(each, "__dataclass_fields__") else repr(each)
        )
    )
