"""Routes: submitting, following and cancelling many jobs at once."""

from fastapi import Response

from deskhand.api import routing
from deskhand.api.caller import Caller, Calling
from deskhand.api.replies import Failure, as_json
from deskhand.api.v1.jobs import permitted, quota_for
from deskhand.api.v1.shapes import Accepted, JobIds, Submissions
from deskhand.client.bulk import cancel_all, naming_item, send_all
from deskhand.engine import jobs, lookup
from deskhand.engine.checks import name
from deskhand.results import Status

router = routing.router("Jobs")


@router.post("/jobs/batch", status_code=202, response_model=list[Accepted | Failure])
async def submit_jobs(body: Submissions, caller: Calling) -> Response:
    """Submit each as `POST /jobs` would, but at low priority unless it names another.

    If one is malformed or forbidden, none is submitted. Otherwise the reply has each one's job, or its refusal.
    """
    drafts, open_graphs = [], set[str]()
    for number, each in enumerate(body.jobs, body.offset):
        with naming_item(number):
            if name("graph", each.graph) not in open_graphs:
                await caller.require_graph(each.graph)
                open_graphs.add(each.graph)
            drafts.append(permitted(each, caller, priority="low"))
    quotas = [quota_for(caller, each.request["user"]) for each in drafts]
    outcomes = await caller.run(send_all(drafts, quotas, body.offset))
    replies = [
        Accepted(each.id, each.thread, each.cursor)
        if isinstance(each, jobs.Handle)
        else Failure(each.code, str(each))
        for each in outcomes
    ]
    return as_json(replies, 202)


@router.post("/jobs/statuses", response_model=dict[str, Status])
async def job_statuses(body: JobIds, caller: Calling) -> Response:
    """The status of each of these jobs that the key may see."""
    return as_json(await caller.run(lookup.statuses([each.id for each in await _in_reach(caller, body.ids)])))


@router.post("/jobs/cancel", response_model=int)
async def cancel_jobs(body: JobIds, caller: Calling) -> Response:
    """Stop those of these jobs that the key may see. Returns how many had not ended."""
    return as_json(await caller.run(cancel_all(await _in_reach(caller, body.ids))))


async def _in_reach(caller: Caller, ids: list[str]) -> list[jobs.Handle]:
    found = await caller.run(jobs.find_all_asked(ids))
    seen = [each for each in found if caller.sees(each.user, each.roles)]
    graphs = [graph for graph in {each.graph for each in seen} if await caller.sees_graph(graph)]
    return [each.job for each in seen if each.graph in graphs]
