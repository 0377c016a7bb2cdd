"""One run's events in the stream modes that a reader has asked for."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from deskhand.api.agent_server import views
from deskhand.api.agent_server.access import Access
from deskhand.api.agent_server.starting import OPEN_MODES
from deskhand.codec import encode
from deskhand.engine.part_feed import Item
from deskhand.engine.record import JobRecord
from deskhand.engine.run_options import options_in, run_id
from deskhand.toolcalls.ledger import DESK_GRAPH

_OF_ANY_JOB = ("values", "messages-tuple", "custom")


class Part(NamedTuple):
    name: str
    data: bytes
    """JSON."""


class RunModes:
    """A mode that the worker has streamed is passed on. Any other is made from the job's events and its result."""

    def __init__(self, access: Access, job: JobRecord, asked: Collection[str] = ()) -> None:
        options = options_in(job.request.options)
        self._access, self._job = access, job
        self.modes = set(asked or options.stream_mode or _OF_ANY_JOB)
        self.streamed = self.modes.intersection(options.part_modes) if access.is_trusted else set()
        self._made = (self.modes - self.streamed) & OPEN_MODES
        self._is_desk = job.request.graph == DESK_GRAPH
        self._so_far: dict[str, Any] = {}
        """By message, for the mode `messages`: the sum of its chunks."""
        self._said: dict[str, str] = {}
        self.has_sent_values = False

    async def opening(self) -> list[Part]:
        parts = [Part("metadata", encode({"run_id": run_id(self._job.request.job_id), "attempt": 1}))]
        if self._is_desk and "values" in self._made and views.is_at_work(self._job):
            parts += await self._values()
        return parts

    async def of(self, item: Item) -> list[Part]:
        mode, bar, namespace = item.type.partition("|")
        if item.is_part and mode == "messages":
            return self._messages(self.streamed, item.data, bar + namespace)
        if item.is_part:
            self.has_sent_values |= item.type == "values"
            return [Part(item.type, item.data)] if mode in self.streamed else []
        if mode == "token":
            token = json.loads(item.data)
            self._said[token["reply"]] = self._said.get(token["reply"], "") + token["text"]
            return self._words("AIMessageChunk", token["reply"], token["text"])
        if mode == "custom" and mode in self._made:
            return [Part(mode, item.data)]
        # So that a job which was sent with no modes can be watched.
        if mode == "call" and "values" in self._made and self._access.is_trusted:
            return await self._values()
        return []

    async def closing(self, job: JobRecord, *, is_from_start: bool) -> list[Part]:
        """`job` is as it has come to rest."""
        status = views.run_status(job)
        # Parts expire, and do not outlive Redis. The outcome does.
        lacks_values = "values" in self.streamed and is_from_start and not self.has_sent_values
        made = self._made | ({"values"} if lacks_values else set())
        parts = []
        if status == "success" and (made or job.row["status"] == "needs_approval"):
            parts = await self._outcome(job, made)
        elif self._is_desk and "values" in made:
            parts = await self._values()
        if status == "error":
            parts.append(Part("error", encode(views.shown_error(self._access, job))))
        return parts

    async def _outcome(self, job: JobRecord, made: set[str]) -> list[Part]:
        values, interrupts = await views.outcome(self._access, job)
        if job.row["status"] == "needs_approval":  # No part tells of an approval.
            made = made | (self.streamed & {"values", "updates"})
        parts, answer = [], job.row.get("answer")
        is_told = not answer or any(answer.strip() == each.strip() for each in self._said.values())
        if not is_told and (self._is_desk or not interrupts):
            parts += self._words("ai", "answer", str(answer))
        if "updates" in made:
            update = (
                {views.INTERRUPT: interrupts} if interrupts else {job.request.graph: self._update(values)}
            )
            parts.append(Part("updates", encode(update)))
        if "values" in made:
            parts.append(Part("values", encode(views.with_interrupts(values, interrupts))))
        return parts

    def _update(self, values: Any) -> Any:
        return {"messages": values.get("messages", [])[-1:]} if self._is_desk else values

    async def _values(self) -> list[Part]:
        return [Part("values", encode(await views.current_values(self._access, self._job)))]

    def _words(self, type: str, reply: str, text: str) -> list[Part]:
        request = self._job.request
        message = {"type": type, "content": text, "id": f"{request.job_id}-{reply}"}
        metadata = {"run_id": run_id(request.job_id), "langgraph_node": request.graph}
        return self._messages(self._made, encode([message, metadata]), "")

    def _messages(self, modes: set[str], pair: bytes, namespace: str) -> list[Part]:
        parts = [Part("messages" + namespace, pair)] if "messages-tuple" in modes else []
        if "messages" in modes:
            message, metadata = json.loads(pair)
            id = message["id"]
            if id not in self._so_far:
                parts.append(Part("messages/metadata", encode({id: {"metadata": metadata}})))
            if message["type"] == "AIMessageChunk":
                parts.append(Part("messages/partial", self._add_chunk(id, message)))
            else:
                self._so_far[id] = None
                parts.append(Part("messages/complete", encode([message])))
        return parts

    def _add_chunk(self, id: str, fields: dict[str, Any]) -> bytes:
        """The sum is made here, since in Redis the sums would take room with the square of a message's length."""
        from langchain_core.messages import AIMessageChunk, message_chunk_to_message

        chunk, before = AIMessageChunk(**fields), self._so_far.get(id)
        total = self._so_far[id] = chunk if before is None else before + chunk
        return encode([message_chunk_to_message(total).model_dump(mode="json")])
