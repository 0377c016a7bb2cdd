"""The frames of a thread's runs as the events of the thread-centred protocol."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, NamedTuple

from deskhand.api.agent_server import views
from deskhand.api.agent_server.access import Access, is_run
from deskhand.api.agent_server.following import Frame, follow_thread
from deskhand.api.agent_server.protocol_desk import Turn
from deskhand.api.agent_server.protocol_messages import Message, Object, is_last, is_said
from deskhand.api.streams import Streams
from deskhand.engine import lookup, thread_info
from deskhand.engine.part_feed import Cursor
from deskhand.engine.record import JobRecord
from deskhand.engine.run_options import job_in, options_in, run_id
from deskhand.toolcalls.ledger import DESK_GRAPH

_SEQ_PER_MS = 1000
_MOST_REPLAYED = 50


class Event(NamedTuple):
    method: str
    namespace: list[str]
    data: Any
    node: str | None = None


async def follow_events(
    access: Access, streams: Streams, thread_id: str, since: int | None
) -> AsyncIterator[list[Object]]:
    """For ever, in batches. A run is always read from its start, so that every reader numbers it alike."""
    start, left_out = await _replay(access, thread_id, since)
    runs: dict[str, RunEvents] = {}
    numbering = _Numbering()
    async for frames in follow_thread(access, streams, thread_id, start):
        batch = []
        for frame in (each for each in frames if each.run_id not in left_out):
            if frame.name == "metadata":
                events = await _begin_or_end(access, runs, frame)
            else:
                events = runs[frame.run_id].of(frame) if frame.run_id in runs else ()
            batch += [numbering.wrap(frame, event) for event in events]
        yield [each for each in batch if each["seq"] > (since or 0)]


async def _replay(access: Access, thread_id: str, since: int | None) -> tuple[Cursor, set[str]]:
    """Return where to start, and the earlier runs that may reach past that place.

    The SDKs subscribe after they have started a run, so the newest is replayed, and with an answer its question.
    """
    found = await access.caller.run(thread_info.newest_jobs(thread_id, is_run, _MOST_REPLAYED))
    count = max((n for n, job in enumerate(found, 1) if views.is_at_work(job)), default=1)
    if since:
        count = max(count, 1 + sum(int(job.row["created"]) * _SEQ_PER_MS > since for job in found))
    elif found and options_in(found[count - 1].request.options).command:
        count += 1
    start = found[:count][-1].row["cursor"] if found else "0-0"
    return Cursor.read(start), {run_id(job.request.job_id) for job in found[count:]}


async def _begin_or_end(access: Access, runs: dict[str, "RunEvents"], frame: Frame) -> Iterable[Event]:
    found = await access.caller.run(lookup.records([job_in(frame.run_id)]))
    if run := runs.pop(frame.run_id, None):
        return run.end(*await _ending(access, found[0] if found else None))
    if not found:
        return ()
    run = runs[frame.run_id] = RunEvents(found[0].request.graph, _turn_of(access, found[0]))
    return [run.lifecycle({"event": "running"})]


def _turn_of(access: Access, job: JobRecord) -> Turn | None:
    request = job.request
    sent_id = options_in(request.options).message_id if request.user == access.user else ""
    return Turn(request.job_id, sent_id) if request.graph == DESK_GRAPH else None


async def _ending(access: Access, job: JobRecord | None) -> tuple[Object, list[Object]]:
    """Return how a run has ended, and what it has asked."""
    if job is None:
        return {"event": "interrupted"}, []
    if views.run_status(job) == "error":
        return {"event": "failed", "error": views.shown_error(access, job)["message"]}, []
    if job.row["status"] == "done" and "gave_way" not in job.row:
        return {"event": "completed"}, []
    return {"event": "interrupted"}, await views.asked_by(access, job)


class RunEvents:
    def __init__(self, graph: str, turn: Turn | None = None) -> None:
        self._graph, self._turn = graph, turn
        self._messages: dict[str, Message] = {}
        self._subgraphs: dict[tuple[str, ...], str] = {}
        """The names of those that have started and not finished."""
        self._asked_in: dict[str, list[str]] = {}

    def lifecycle(self, data: Object) -> Event:
        return Event("lifecycle", [], data | {"graph_name": self._graph})

    def of(self, frame: Frame) -> Iterator[Event]:
        (mode, *namespace), data = frame.name.split("|"), json.loads(frame.data)
        if mode in ("values", "updates") and isinstance(data, dict) and views.INTERRUPT in data:
            for each in data.pop(views.INTERRUPT):
                self._asked_in.setdefault(each["id"], namespace)
            if not data:
                return
        if mode == "messages":
            yield from self._message(namespace, *data)
        elif mode == "updates":
            for node, values in data.items():
                yield Event(mode, namespace, {"node": node, "values": values}, node)
        elif mode == "custom":
            is_named = isinstance(data, dict) and data.keys() == {"name", "payload"}
            yield Event(mode, namespace, data if is_named else {"payload": data})
        elif mode == "tasks":
            yield from self._task(namespace, data)
        elif mode == "values" and self._turn and not namespace:
            yield Event(mode, namespace, self._turn.named_values(data))
        elif mode in ("values", "tools"):
            yield Event(mode, namespace, data)

    def end(self, ending: Object, interrupts: list[Object]) -> Iterator[Event]:
        """Interrupts are told only now, when an answer to them would be taken."""
        for message in list(self._messages.values()):
            yield from self._finish(message)
        for each in interrupts:
            # The protocol says `payload`, and the Python SDK reads `value`.
            asked = {"interrupt_id": each["id"], "payload": each["value"], "value": each["value"]}
            yield Event("input.requested", self._asked_in.get(each["id"], []), asked)
        yield self.lifecycle(ending)
        for path, name in reversed(self._subgraphs.items()):
            yield Event("lifecycle", list(path), ending | {"graph_name": name})

    def _task(self, namespace: list[str], task: Object) -> Iterator[Event]:
        """A subgraph starts with its first task, and ends with the task that it is."""
        if namespace and tuple(namespace) not in self._subgraphs:
            node, _, task_id = namespace[-1].partition(":")
            name = self._subgraphs[tuple(namespace)] = task.get("metadata", {}).get("lc_agent_name") or node
            started = {"event": "started", "namespace": namespace, "graph_name": name}
            yield Event("lifecycle", namespace, started | {"trigger_call_id": task_id})
        yield Event("tasks", namespace, task)
        path = (*namespace, f"{task['name']}:{task['id']}")
        if "result" in task and path in self._subgraphs and not task["interrupts"]:
            ending = {"event": "failed" if task["error"] else "completed"}
            yield Event("lifecycle", list(path), ending | {"graph_name": self._subgraphs.pop(path)})

    def _message(self, namespace: list[str], chunk: Object, metadata: Object) -> Iterator[Event]:
        if not is_said(chunk):
            return
        if self._turn:
            chunk = self._turn.named_chunk(chunk)
        if not (message := self._messages.get(chunk["id"])):
            message = self._messages[chunk["id"]] = Message(chunk, namespace, metadata.get("langgraph_node"))
            yield from self._about(message, [message.start()])
        yield from self._about(message, message.add(chunk))
        if is_last(chunk):
            yield from self._finish(message)

    def _finish(self, message: Message) -> Iterator[Event]:
        yield from self._about(message, message.finish())
        del self._messages[message.id]

    def _about(self, message: Message, events: Iterable[Object]) -> Iterator[Event]:
        # Messages that are written at once are told apart by one field in Python's SDK, and the other in JavaScript's.
        whose = {"message_id": message.id, "run_id": message.id} if len(self._messages) > 1 else {}
        return (Event("messages", message.namespace, each | whose, message.node) for each in events)


class _Numbering:
    """Ids come from the time that Redis gave a frame, so they are the same on every connection and every server."""

    def __init__(self) -> None:
        self._ms = self._seq = 0
        self._in_this_ms: Counter[tuple[str, str]] = Counter()

    def wrap(self, frame: Frame, event: Event) -> Object:
        if (ms := Cursor.read(frame.id).ms) != self._ms:
            self._ms, self._in_this_ms = ms, Counter()
        self._seq = max(self._seq + 1, ms * _SEQ_PER_MS)
        kind = (frame.run_id, event.method)
        self._in_this_ms[kind] += 1
        params = {"namespace": event.namespace, "timestamp": ms, "data": event.data}
        return {
            "type": "event",
            # `useStream` reads the run's id from one that starts like this.
            "event_id": f"synth:{frame.run_id}:{event.method}:{ms}-{self._in_this_ms[kind]}",
            "seq": self._seq,
            "method": event.method,
            "params": params | ({"node": event.node} if event.node else {}),
        }
