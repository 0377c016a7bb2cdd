"""The case of the CLI alone."""

from benchmarks.wide.desk import timed
from benchmarks.wide.jobs import submit


def start(desk):
    """each common command, with little to do"""
    job = submit(desk.client, "Hello")
    job.wait(60)
    for line in (
        "--help",
        "ask Hello",
        "jobs --limit 1",
        "approvals",
        f"trace {job.id}",
        "keys list",
        "migrate",
        "doctor",
        "tools list",
        'tools call get_order {"order_id":"ORD-1001"}',
        "metrics query revenue",
    ):
        yield line.replace(job.id, "JOB"), {"CLI": timed(desk.command, *line.split(), runs=1)}
