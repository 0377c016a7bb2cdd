"""The engine's job that opens a hand-off's ticket, when that could not be done at the time."""

import asyncio

from deskhand.engine import keys, lookup
from deskhand.engine.connection import replies_to
from deskhand.engine.leased_run import LeasedRun
from deskhand.engine.queue import SYSTEM_USER, enqueue
from deskhand.engine.record import JobRecord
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
    found = await run.lease.connection.run(lookup.records([job_id]))
    if found and not run.stop and await _is_still_owed(run, found[0]) and not run.stop:
        await back_off(run)
    else:
        await run.let_go("finish", "cancelled" if run.stop else "done", "", "", "")


async def _is_still_owed(run: LeasedRun, job: JobRecord) -> bool:
    """Open the ticket, if it is wanted and this worker can."""
    connection, job_id = run.lease.connection, job.request.job_id
    (listed,) = await connection.run(replies_to(("HGET", keys.thread(job.thread_id), "hand_off")))
    if job_id.encode() not in (listed or b"").split() or job.row.get("ticket"):
        return job.row["status"] not in ENDED
    if job.row["opener"] not in openers:
        return True  # Another worker may have it.
    vault = await connection.run(vault_for(job.thread_id, job.row["hand_off"]))
    ticket = await open_ticket_once(run, job.request, vault, job.row["hand_off"], openers[job.row["opener"]])
    if ticket and not await connection.run(lookup.add_to_job(job_id, "ticket", ticket)):
        await asyncio.to_thread(forget, job.request.user)  # Its user was forgotten meanwhile.
    return run.fields.get("ticket_state") == TICKET_OWED
