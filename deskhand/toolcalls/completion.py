"""A call whose tool has raised `Pending`: another system will answer it, or its time will run out."""

import time

from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.outcomes import conclude_completed, finish_unrun, give_up_pending
from deskhand.toolcalls.run import Run


async def check_pending(run: Run, entry: Entry, *, job_has_ended: bool = False) -> None:
    """End the call if it can end. A write is waited for even after a cancel, unless its user is being forgotten."""
    if not run.can_wait:
        return give_up_pending(run, entry, "waits for another system, which can answer only a worker's job")
    left = 0 if "forgotten" in run.fields else (entry.deadline or 0) - time.time()
    is_unwanted = not entry.write and (run.stop or job_has_ended)
    if entry.id not in run.completions:
        if left > 0 and not is_unwanted:
            return run.wake_within(left)
        await run.close_to_completion(entry)
    if sealed := run.completions[entry.id].get("sealed"):
        await conclude_completed(run, entry, sealed)
    elif is_unwanted:
        finish_unrun(run, entry)
    else:
        give_up_pending(run, entry, "got no answer in time")
