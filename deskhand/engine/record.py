"""A job's hash in Redis, read as plain types."""

import json
from dataclasses import MISSING, fields
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, cast

from deskhand.codec import digest, dumps, encode
from deskhand.privacy.outputs import reveal_output
from deskhand.privacy.vault import Vault
from deskhand.results import ApprovalRequest, Call, Interrupt, Result, Status, Usage
from deskhand.sources import sources_of
from deskhand.toolcalls.ledger import Decision, Entry, JobRequest

_ENTRY_DEFAULTS = {field.name: field.default for field in fields(Entry)}
_COUNTED = ("requests", "input_tokens", "output_tokens")


def pairs(reply: list[bytes]) -> dict[str, str]:
    """The flat reply of HGETALL as a dict."""
    return {name.decode(): value.decode() for name, value in zip(reply[::2], reply[1::2], strict=True)}


def prefixed(row: dict[str, str], prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): value for name, value in row.items() if name.startswith(prefix)}


def encode_entry(entry: Entry) -> bytes:
    return encode(
        {key: value for key, value in vars(entry).items() if value is not _ENTRY_DEFAULTS.get(key, MISSING)}
    )


def encode_step(step: dict[str, Any], created_ms: int) -> bytes:
    times = (step[name] and round(1000 * step[name] - created_ms, 1) for name in ("began", "ended"))
    parent = [] if step["parent"] is None else [step["parent"]]
    return encode([step["kind"], step["name"], step["after"], step["data"], *times, *parent])


def _step(stored: str, created_ms: int) -> dict[str, Any]:
    kind, name, after, data, began, ended, *parent = json.loads(stored)
    return {
        "kind": kind,
        "name": name,
        "after": after,
        "data": data,
        "began": (created_ms + began) / 1000,
        "ended": None if ended is None else (created_ms + ended) / 1000,
        "parent": parent[0] if parent else None,
    }


class JobRecord:
    def __init__(self, job_id: str, reply: list[bytes]) -> None:
        self.row = row = pairs(reply)
        asked = json.loads(row["request"])
        self.request = JobRequest(
            job_id, row["text"], thread=row["thread"], **asked | {"roles": frozenset(asked["roles"])}
        )
        self.thread_id = row["thread_id"]
        self.decisions = {id: Decision(**json.loads(each)) for id, each in prefixed(row, "decision:").items()}
        self.completions = {id: json.loads(each) for id, each in prefixed(row, "completed:").items()}
        self.notes = [row[f"note:{number + 1}"] for number in range(int(row.get("notes", 0)))]

    @cached_property
    def entries(self) -> dict[str, Entry]:
        entries = (Entry(**json.loads(entry)) for entry in prefixed(self.row, "call:").values())
        return {entry.id: entry for entry in sorted(entries, key=lambda entry: entry.order)}

    def steps(self) -> list[dict[str, Any]]:
        stored = prefixed(self.row, "step:")
        return [_step(stored[str(number + 1)], int(self.row["created"])) for number in range(len(stored))]

    def approvals(self) -> list[ApprovalRequest]:
        waiting = (
            self.entries[id] for id in self.row.get("approvals", "").split() if id not in self.decisions
        )
        return [
            ApprovalRequest(
                id=entry.id,
                tool=entry.name,
                arguments=entry.arguments,
                summary=entry.summary or "",
                user=self.request.user,
                thread=self.request.thread,
                approver=entry.approver or "staff",
                job_id=self.request.job_id,
                notes=self.notes,
                omitted=entry.omitted or {},
                refusal=entry.edits[-1].get("refusal") if entry.edits else None,
            )
            for entry in waiting
        ]

    def is_handed_off_as_unknown(self) -> bool:
        """For a job that has handed off: whether unknown outcomes were its only reason."""
        entries = self.entries.values()
        return any(each.status == "unknown" for each in entries) and not any(
            each.hand_off for each in entries
        )

    def interrupts(self) -> list[Interrupt]:
        """Return those that wait for an answer."""
        asked = [] if "stop" in self.row else json.loads(self.row.get("interrupts", "[]"))
        return [Interrupt(**each) for each in asked if f"resume:{each['id']}" not in self.row]

    def output_ranges(self) -> list[list[int]]:
        """Return where in the thread's values a large output is."""
        is_in_row = self.row.get("output") or "output_digest" in self.row
        return [] if is_in_row else list(json.loads(self.row.get("output_ranges", "[]")))

    def output(self) -> Any:
        """An agent's validated output is read from its masked answer, and so is stored only once."""
        if "output_digest" not in self.row:
            return json.loads(self.row.get("output") or "null")
        return json.loads(self.row["answer"]) if self._answer_is_output() else None

    def revealed(self, vault: Vault, output: Any) -> tuple[str | None, Any]:
        """Return the answer and the output with the real values. A graph's own `output` is not masked."""
        if not self._answer_is_output():
            return vault.reveal(self.row.get("answer")), output
        output = reveal_output(vault, output, set(json.loads(self.row["output_numbers"])))
        return dumps(output), output

    def _answer_is_output(self) -> bool:
        row = self.row
        return (
            row["status"] == "done"
            and "output_digest" in row
            and row["output_digest"] == digest(row.get("answer"))
        )

    def call(self, entry: Entry) -> Call:
        status: Any = entry.status
        result, error = entry.result, entry.error
        if late := self.row.get(f"late:{entry.id}"):
            result = json.loads(late) if status == "unknown" else result
        if settled := self.row.get(f"settled:{entry.id}"):
            verdict = json.loads(settled)
            status, error = (
                ("ok", None) if verdict["happened"] else ("error", f"Not done, says {verdict['by']}.")
            )
        return Call(
            entry.id, entry.parent, entry.name, entry.arguments, status, result, error, entry.approved_by
        )

    def result(self) -> Result:
        """Without its files or a large output, which are under other keys."""
        row, request, steps = self.row, self.request, self.steps()
        calls = [
            self.call(each) for each in self.entries.values() if each.finished and each.status != "put_off"
        ]
        return Result(
            job_id=request.job_id,
            thread=request.thread,
            user=request.user,
            text=request.text,
            created=datetime.fromtimestamp(int(row["created"]) / 1000, UTC),
            status=cast(Status, row["status"]),
            answer=row.get("answer"),
            agent=row.get("agent"),
            model=row.get("model"),
            error=row.get("error"),
            calls=calls,
            approvals=self.approvals(),
            files=[],
            usage=Usage(*(sum(step["data"].get(name, 0) for step in steps) for name in _COUNTED)),
            graph=request.graph,
            output=self.output(),
            interrupts=self.interrupts(),
            unsupported=json.loads(row.get("unsupported", "[]")),
            language=row.get("language", "en"),
            sources=sources_of(calls),
        )
