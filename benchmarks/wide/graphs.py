"""Cases that run graphs other than the desk."""

import csv
import json

from benchmarks.wide.desk import timed


def done(desk, graph, count, runs=3, **more):
    given = {"count": count, **more}

    def through(client):
        return client.submit(graph=graph, input=given, roles=["wide"]).wait(300).output == {"done": count}

    def command():
        return desk.json("run", graph, json.dumps(given))["output"] == {"done": count}

    return desk.times(through, None if more else command, runs)


def graphs(desk):
    """plain graphs of sync nodes"""
    yield "one node", done(desk, "steps", 1, runs=15)
    kinds = {
        "steps": "steps",
        "branches": "parallel branches",
        "tasks": "tasks",
        "calls": "writes from a node",
    }
    for graph, label in kinds.items():
        for count in (100, 1000):
            yield f"{count:,} {label}", done(desk, graph, count)
    for rows in (2000, 20_000):
        load = [{"id": n, "note": "A row of about a hundred bytes. " * 2 + "一行数据"} for n in range(rows)]
        yield (
            f"100 steps, with {rows / 10_000:g} MB of input in the state",
            done(desk, "steps", 100, load=load),
        )

    def ask_and_resume(client):
        job = client.submit(graph="asking", input={}, roles=["wide"])
        job.resume(1, job.wait(60).interrupts[0].id)
        return job.wait(60).output == {"done": 1}

    def commands():
        return desk.json("resume", desk.json("run", "asking")["job_id"], "1")["output"] == {"done": 1}

    yield "an interrupt, there and back", desk.times(ask_and_resume, commands, runs=15)

    def batch(client):
        sent = [client.submit(graph="steps", input={"count": 3}, roles=["wide"]) for _ in range(1000)]
        return all(job.wait(120).output == {"done": 3} for job in sent)

    yield "1,000 jobs of three steps, submitted in a row", desk.times(batch, runs=1)


def backlog(desk):
    """backlog_review, from submit until each ticket's priority is raised"""
    export = desk.folder / "backlog.csv"
    for first, count in ((0, 300), (300, 3000)):
        rows = ([f"B-{n}", "No reply", "open", "low", "2020-01-15", "ada"] for n in range(first, count))
        with export.open("w", newline="") as file:
            csv.writer(file).writerows([["id", "subject", "status", "priority", "created", "user_id"], *rows])
        desk.command("import", export, "--tickets")

        def review(count=count):
            job = desk.client.submit(graph="backlog_review", roles=["staff"])
            job.wait(300)
            job.resume("yes")
            return len(job.wait(300).output["raised"]) == count

        yield f"{count:,} tickets", {"Redis": timed(review, runs=1)}


CASES = (graphs, backlog)
