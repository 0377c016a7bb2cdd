"""Two kinds of work: a job's graph until it ends or waits, and a slow call."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from langchain_core.messages import BaseMessage
from langgraph.store.base import BaseStore

from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import PAUSED, Standing, advance, end, fail
from deskhand.engine.graphs.starting import Launch
from deskhand.engine.lease import LeaseLost
from deskhand.engine.leased_job import LeasedJob
from deskhand.engine.leased_run import LeasedRun
from deskhand.errors import Busy, Unavailable
from deskhand.nodes import conversation, files, pending
from deskhand.nodes.endings import what_happened
from deskhand.project import Project
from deskhand.toolcalls.ledger import DESK_GRAPH
from deskhand.toolcalls.outcomes import finish
from deskhand.toolcalls.tool import AnyTool
from deskhand.toolcalls.turn import Turn
from deskhand.worker.late_tickets import ask_for_ticket

log = logging.getLogger("deskhand.worker")


async def run_job(project: Project, graph: Graph, job: LeasedJob, store: BaseStore) -> bool:
    """Return whether the job has ended."""
    try:
        standing = await _advance(project, graph, job, store)
        if (output := conversation.output_for(graph, job, standing)) is not None:
            await job.keep_output(output)
        answer = conversation.answer_for(graph, job, standing)
    except (LeaseLost, Unavailable, Busy):
        raise
    except Exception as error:  # It would come again on the next worker, and pass for a crash.
        standing = await fail(job, error)
        answer = conversation.answer_for(graph, job, standing)
    if standing.status == PAUSED:
        job.may_park = pending.may_park(graph, job, standing)
        await job.pause(answer, standing.error)
        return False
    await ask_for_ticket(job)
    await job.finish(standing.status, answer, standing.error, conversation.told_for(graph, job, standing))
    log.info("The job ended as %s", standing.status)
    return True


async def _advance(project: Project, graph: Graph, job: LeasedJob, store: BaseStore) -> Standing:
    job.check_going_back()
    missed, launch = job.missed_messages(), job.launch(graph, store)
    conversation.follow_language(job, missed)
    job.may_read_ahead = not graph.guards_input
    others, has_waited = (
        await job.meet_other_jobs(),
        bool(pending.awaited(job)) and "graph_ended" not in job.fields,
    )
    last_job, messages = await job.last_turn() if others or has_waited else (None, [])

    closing = []
    if other := others.get(last_job or ""):
        closing = pending.close_turn(
            messages, [*other.entries.values()], other.row, other.decisions, job.language
        )
    if has_waited:
        known = {getattr(each, "id", None) for each in messages}
        has_missed = any(
            each.role != "assistant" and each.job_id not in known for each in job.all_missed_messages()
        )
        if has_missed and last_job == job.request.job_id:
            closing = pending.close_turn(
                messages, [*job.entries.values()], job.fields, job.decisions, job.language
            )
        conversation_has_moved_on = last_job != job.request.job_id or bool(closing)
        if conversation_has_moved_on:
            return await _go_on_at_the_end(project, graph, job, launch, closing, has_missed)
    launch = conversation.prepare(graph, job, launch, missed, closing=closing)
    if graph.name != DESK_GRAPH:
        launch = await files.into_input(job, launch)
    return await advance(graph, job, launch, await job.inherited_calls())


async def _go_on_at_the_end(
    project: Project,
    graph: Graph,
    job: LeasedJob,
    launch: Launch,
    closing: list[BaseMessage],
    has_missed: bool,
) -> Standing:
    outcomes = await pending.take_up(project, job, has_missed=has_missed)
    if outcomes is None:
        job.may_park = True
        return Standing(PAUSED)
    if all(each.status == "withdrawn" for each in pending.awaited(job)) and not job.stop:
        return await end(job)  # The model has said so already, in the job that withdrew them.
    if not (job.has_all_roles_of_thread or job.stop or outcomes[0].additional_kwargs["hand_off"]):
        if not what_happened(job, "done"):
            job.end_as("failed", "The thread has since been used with more roles; ask again with those.")
        return await end(job)
    job.take_all_missed()
    afresh = replace(launch, has_run=False)
    launch = conversation.prepare(
        graph, job, afresh, job.missed_messages(), closing=closing, outcomes=outcomes
    )
    return await advance(graph, job, launch)


async def run_slow_call(tools: Mapping[str, AnyTool], run: LeasedRun, call_id: str) -> None:
    entry = run.entries[call_id]
    try:
        await Turn(run, tools).run_sent(entry)
    except (LeaseLost, Unavailable, Busy):
        raise
    except Exception:  # It would come again on the next worker, and pass for a crash.
        log.exception("Call %s could not be recorded", call_id)
        entry.result = None
        finish(run, entry, "unknown" if entry.write else "error", f"{entry.name} failed.")
    await run.let_go("hand_back", int(not entry.finished))
