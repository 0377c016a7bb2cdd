"""What a key is shown of threads, their state and their runs.

A trusted key gets the graph's own state. For any other, all is built from what `/v1` shows it: the desk's
conversation, or another graph's output, and what the job waits for.
"""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from deskhand.api.agent_server.access import Access, no_thread
from deskhand.codec import dumps
from deskhand.engine import assistants, jobs, lookup, thread_info, threads
from deskhand.engine.archive.requests import ask
from deskhand.engine.record import JobRecord
from deskhand.engine.run_options import options_in, run_id
from deskhand.engine.thread_info import ThreadInfo
from deskhand.results import BREAKPOINT, Message, Result
from deskhand.toolcalls.ledger import DESK_GRAPH

ONLY_CHECKPOINT = "00000000-0000-8000-8000-000000000000"
"""What a key that sees no checkpoints is told the newest one is called."""
INTERRUPT = "__interrupt__"
Object = dict[str, Any]

_RUN_STATUS = {"failed": "error", "cancelled": "interrupted", "running": "running", "waiting": "running"}


def run_status(job: JobRecord) -> str:
    """As on LangGraph's server, a run that stops to ask is a `success`, and one that is cancelled is `interrupted`."""
    status = job.row["status"]
    if "gave_way" in job.row:
        return "success"
    if status == "queued":
        return "running" if "started" in job.row else "pending"
    return _RUN_STATUS.get(status, "success")


def is_at_work(job: JobRecord) -> bool:
    return run_status(job) in ("pending", "running")


def shown_run(access: Access, job: JobRecord) -> Object:
    request, options, row = job.request, options_in(job.request.options), job.row
    ids = {"graph_id": request.graph, "assistant_id": assistant_of(job)}
    is_own = request.user == access.user and not options.is_trusted
    run = {
        "run_id": run_id(request.job_id),
        "thread_id": access.shown_id(job.thread_id, request.user, request.thread),
        "assistant_id": ids["assistant_id"],
        "created_at": _time(row["created"]),
        "updated_at": _time(row.get("ended") or row.get("started") or row["created"]),
        "status": run_status(job),
        "metadata": (options.metadata if access.is_trusted or is_own else {}) | ids,
        "multitask_strategy": options.multitask_strategy,
        "kwargs": {},
        "langsmith_session_name": None,
    }
    if access.is_trusted:
        text = {"messages": [{"type": "human", "content": request.text}]} if request.text else None
        run["kwargs"] = {
            "input": json.loads(row["input"]) if "input" in row else text,
            "command": options.command,
            "config": _config(job, ids | {"run_id": run["run_id"], "thread_id": run["thread_id"]})
            | {"metadata": run["metadata"]},
            "context": request.context or {},
            "stream_mode": options.stream_mode or ["values"],
            "interrupt_before": options.interrupt_before,
            "interrupt_after": options.interrupt_after,
            "feedback_keys": None,
            "checkpoint_during": True,
            "durability": "sync",
            "temporary": options.temporary,
            "subgraphs": options.subgraphs,
            "resumable": options.resumable,
        }
    return run


def assistant_of(job: JobRecord) -> str:
    return options_in(job.request.options).assistant_id or assistants.default_id(job.request.graph)


async def shown_thread(access: Access, thread: ThreadInfo, *, with_state: bool = True) -> Object:
    job = await current_job(access, thread)
    ids = {"graph_id": thread.graph, "assistant_id": assistant_of(job)} if job else {}
    shown: Object = {
        "thread_id": access.id_of(thread),
        "created_at": _time(thread.created_ms),
        "updated_at": _time(thread.updated_ms),
        "state_updated_at": _time(thread.updated_ms),
        "metadata": thread.metadata | ids,
        "status": thread.activity,
        "config": _config(job, {}) if job and access.is_trusted else {},
        "values": None,
    }
    if with_state and (job or thread.has_checkpoints):
        state = await shown_state(access, thread, job)
        shown["values"] = state["values"] if state["checkpoint"] else None
        shown["interrupts"] = {
            task["id"]: task["interrupts"] for task in state["tasks"] if task["interrupts"]
        }
        shown["error"] = shown_error(access, job) if job and thread.activity == "error" else None
    return shown


async def current_job(access: Access, thread: ThreadInfo) -> JobRecord | None:
    found = await access.caller.run(lookup.records([thread.job_id])) if thread.job_id else []
    return found[0] if found else None


async def shown_state(
    access: Access,
    thread: ThreadInfo,
    job: JobRecord | None,
    place: Object | None = None,
    subgraphs: bool = False,
) -> Object:
    """`job` is the thread's current one, and `place` a checkpoint other than the newest."""
    if not access.is_trusted:
        return await _open_state(access, thread, job)
    if not thread.has_checkpoints:
        return _empty_state()
    state: Object = await ask_graph(
        access, "graph_state", thread, job, checkpoint=place or {}, subgraphs=subgraphs
    )
    if not place:
        await add_approvals(access, state, job)
    return state


def check_place(access: Access, place: Object) -> None:
    if place and place != {"checkpoint_id": ONLY_CHECKPOINT}:
        access.require_trust("Naming a `checkpoint`")


async def add_approvals(access: Access, newest_state: Object, job: JobRecord | None) -> None:
    """They are in the job's ledger, and not in the graph's state."""
    if job and job.row["status"] == "needs_approval":
        approvals = _approvals(await _result_of(access, job))
        newest_state["interrupts"] += approvals
        for task in newest_state["tasks"][:1]:
            task["interrupts"] += approvals


async def ask_graph(
    access: Access, what: str, thread: ThreadInfo, job: JobRecord | None, **arguments: Any
) -> Any:
    context = (job and job.request.context) or {}
    named = {"id": thread.id, "name": access.id_of(thread), "graph": thread.graph, "context": context}
    return json.loads(await access.caller.run(ask(what, asked=dumps({"thread": named, **arguments}))))


async def outcome(access: Access, job: JobRecord) -> tuple[Any, list[Object]]:
    """Return the values with which a run has stopped, and what it has asked."""
    result = await _result_of(access, job)
    values = result.output
    if job.request.graph == DESK_GRAPH or (access.is_trusted and result.status == "cancelled"):
        values = await current_values(access, job)
    return {} if values is None else values, _interrupts(job, result)


async def asked_by(access: Access, job: JobRecord) -> list[Object]:
    return _interrupts(job, access.caller.shown(await access.caller.run(jobs.revealed(job))))


def with_interrupts(values: Any, interrupts: list[Object]) -> Any:
    if not interrupts:
        return values
    return (values if isinstance(values, dict) else {}) | {INTERRUPT: interrupts}


async def current_values(access: Access, job: JobRecord) -> Any:
    """Those of the job's thread."""
    thread = await _still_in_reach(access, job.thread_id)
    if access.is_trusted or thread.graph != DESK_GRAPH:
        return (await shown_state(access, thread, job))["values"]
    return await _conversation(access, thread)


def shown_error(access: Access, job: JobRecord) -> Object:
    if access.is_trusted and "exception" in job.row:
        return dict(json.loads(job.row["exception"]))
    message = job.row.get("error") if access.is_trusted else access.caller.shown(job.result()).error
    return {"error": "JobFailed", "message": message}


def shown_message(said: Message, number: int) -> Object:
    message = {
        "type": "human" if said.role == "user" else "ai",
        "content": said.text,
        "id": f"{said.job_id}-{number}",
    }
    return message | ({"name": "staff"} if said.role == "staff" else {})


async def _result_of(access: Access, job: JobRecord) -> Result:
    result = await access.caller.run(jobs.with_output(job) if access.studio else jobs.revealed(job))
    return access.caller.shown(result)


async def _open_state(access: Access, thread: ThreadInfo, job: JobRecord | None) -> Object:
    """One task, named after the graph, stands for whatever waits."""
    if job is None:
        return _empty_state()
    result = await _result_of(access, job)
    values = await (_conversation if thread.graph == DESK_GRAPH else _last_output)(access, thread)
    interrupts = _interrupts(job, result) if thread.activity == "interrupted" else []
    task = {"id": run_id(result.job_id), "name": thread.graph, "interrupts": interrupts}
    return _empty_state() | {
        "values": values,
        "next": [thread.graph] if interrupts else [],
        "tasks": [task | dict.fromkeys(["error", "checkpoint", "state", "result"])] if interrupts else [],
        "metadata": {},
        "created_at": _time(thread.updated_ms),
        "checkpoint": {
            "thread_id": access.id_of(thread),
            "checkpoint_ns": "",
            "checkpoint_id": ONLY_CHECKPOINT,
        },
        "checkpoint_id": ONLY_CHECKPOINT,
        "interrupts": interrupts,
    }


async def _conversation(access: Access, thread: ThreadInfo) -> Object:
    said = await access.caller.run(threads.messages(thread.name, user=thread.user))
    await _still_in_reach(access, thread.id)  # A message that came meanwhile may have added a role.
    return {"messages": [shown_message(each, number) for number, each in enumerate(said)]}


async def _last_output(access: Access, thread: ThreadInfo) -> Any:
    def has_output(job: JobRecord) -> bool:
        return "output" in job.row and "deleted" not in job.row

    for job in await access.caller.run(thread_info.newest_jobs(thread.id, has_output, 1)):
        if await access.sees_job(job):
            return (await _result_of(access, job)).output
    return {}


async def _still_in_reach(access: Access, thread_id: str) -> ThreadInfo:
    thread = await access.caller.run(thread_info.describe(thread_id))
    if thread is None or not await access.sees(thread):
        raise no_thread(thread_id)
    return thread


def _interrupts(job: JobRecord, result: Result) -> list[Object]:
    asked = json.loads(job.row["gave_way"]) if "gave_way" in job.row else map(asdict, result.interrupts)
    return [each for each in asked if not each["id"].startswith(BREAKPOINT)] + _approvals(result)


def _approvals(result: Result) -> list[Object]:
    shown = ("tool", "approver", "summary", "arguments")
    return [
        {"id": each.id, "value": {"approval": {name: getattr(each, name) for name in shown}}}
        for each in result.approvals
    ]


def _config(job: JobRecord, ids: Object) -> Object:
    options = options_in(job.request.options)
    given = {"tags": options.tags, "recursion_limit": options.recursion_limit}
    return {name: value for name, value in given.items() if value} | {
        "configurable": (job.request.context or {}) | ids
    }


def _empty_state() -> Object:
    absent = (
        "metadata",
        "created_at",
        "checkpoint",
        "parent_checkpoint",
        "checkpoint_id",
        "parent_checkpoint_id",
    )
    return {"values": {}, "next": [], "tasks": [], "interrupts": [], **dict.fromkeys(absent)}


def _time(ms: str | int) -> str:
    return datetime.fromtimestamp(int(ms) / 1000, UTC).isoformat(timespec="microseconds")
