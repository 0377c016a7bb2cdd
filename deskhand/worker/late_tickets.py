"""The engine's job that opens a hand-off's ticket, when that could not be done at the time."""

import asyncio

from deskhand.engine import jobs, keys
from deskhand.engine.connection import replies_to
from deskhand.engine.leased_run import LeasedRun
from deskhand.engine.queue import SYSTEM_USER, enqueue
from deskhand.engine.vaults import vault_for
from deskhand.nodes.hand_off import TICKET_OWED, open_ticket_once, openers
from deskhand.records.forgetting import forget
from deskhand.results import ENDED
from deskhand.worker.own_jobs import back_off


async def ask_for_ticket(job: LeasedRun) -> None:
    """Before the job ends, so that a crash cannot come between."""
    if job.fields.get("ticket_state") == TICKET_OWED:
        job_id = job.request.job_id
        request = {"user": SYSTEM_USER, "roles": [], "graph": "", "open_ticket": job_id}
        await job.sync()  # Or after a crash both jobs would open it.
        await job.lease.connection.run(enqueue(request, text=f"Open a ticket for job {job_id}.", key=job_id))


async def run_opening(run: LeasedRun, job_id: str) -> None:
    connection = run.lease.connection
    for job in await connection.run(jobs.records([job_id])):
        (listed,) = await connection.run(replies_to(("HGET", keys.thread(job.thread_id), "hand_off")))
        is_owed = job.row["status"] not in ENDED
        is_wanted = job_id.encode() in (listed or b"").split() and not (job.row.get("ticket") or run.stop)
        if is_wanted and job.row["opener"] not in openers:
            is_owed = True  # Another worker may have it.
        elif is_wanted:
            vault = await connection.run(vault_for(job.thread_id, job.row["hand_off"]))
            ticket = await open_ticket_once(
                run, job.request, vault, job.row["hand_off"], openers[job.row["opener"]]
            )
            is_owed = run.fields.get("ticket_state") == TICKET_OWED
            is_kept = bool(await connection.run(jobs.records([job_id])))
            if ticket and is_kept:
                run.lease.stage("HSET", keys.job(job_id), "ticket", ticket)
            elif ticket:  # Its user was forgotten meanwhile.
                await asyncio.to_thread(forget, job.request.user)
        if is_owed and not run.stop:
            return await back_off(run)
    await run.let_go("finish", "cancelled" if run.stop else "done", "", "", "")
