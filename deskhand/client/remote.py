"""What a client sends over HTTP: for each of the store's flows, the request that makes the API run it."""

import inspect
import json
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from secrets import token_hex
from typing import Any, TypeVar, get_args, get_type_hints
from urllib.parse import quote, urlencode

from pydantic import TypeAdapter

from deskhand.client import bulk
from deskhand.client.hand_offs import finish, settle
from deskhand.client.merge import merge_user
from deskhand.client.retry import retry
from deskhand.client.schedules import schedule, schedules
from deskhand.client.submit import forget, resume, submit
from deskhand.codec import dumps
from deskhand.engine import decisions, jobs, lists, lookup, threads
from deskhand.engine.checks import (
    MAX_INPUT_BYTES,
    amount,
    json_object,
    json_value,
    name,
    names,
    role_names,
    sentence,
)
from deskhand.engine.feed import event_id, timed_out
from deskhand.engine.jobs import Handle
from deskhand.engine.schedules.stored import unschedule
from deskhand.engine.trace import trace
from deskhand.engine.visitors import visitor_token
from deskhand.errors import DeskhandError
from deskhand.results import AT_REST, Event, Result, VisitorToken
from deskhand.uploads import Upload, read_files

T = TypeVar("T")
LONGEST_WAIT = 20.0
"""Seconds that one request may wait for news: under the idle timeout of common proxies."""


@dataclass(frozen=True)
class HttpRequest:
    method: str
    target: str
    body: bytes | None = None
    wait: float = 0
    """How long the server may take before it answers."""
    content_type: str = "application/json"


Exchange = Generator[HttpRequest, bytes, T]

_ROUTES: dict[Callable[..., Any], str] = {
    submit: "POST /jobs",
    lists.jobs: "GET /jobs",
    jobs.find: "GET /jobs/{job_id}",
    jobs.cancel: "POST /jobs/{job}/cancel",
    retry: "POST /jobs/{job_id}/retry",
    resume: "POST /jobs/{job}/resume",
    trace: "GET /jobs/{job}/trace",
    lists.approvals: "GET /approvals",
    decisions.approve: "POST /approvals/{approval_id}/approve",
    decisions.reject: "POST /approvals/{approval_id}/reject",
    lists.unsettled: "GET /unsettled",
    settle: "POST /unsettled/{call_id}/settle",
    decisions.complete: "POST /calls/{call_id}/complete",
    lists.hand_offs: "GET /hand-offs",
    lists.conversations: "GET /threads",
    lists.audit: "GET /audit",
    lists.unanswered: "GET /unanswered",
    threads.find: "GET /thread",
    threads.messages: "GET /thread/messages",
    threads.file: "GET /thread/files/{file_id}",
    threads.take_over: "POST /thread/take-over",
    threads.reply: "POST /thread/reply",
    threads.release: "POST /thread/release",
    finish: "POST /thread/finish",
    forget: "POST /forget",
    schedule: "POST /schedules",
    schedules: "GET /schedules",
    unschedule: "DELETE /schedules/{schedule_id}",
    merge_user: "POST /merge-user",
}
_signature = cache(inspect.signature)


def call(flow: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Exchange[Any]:
    """Only the arguments that were given are sent, so that the key supplies the others."""
    if flow in _EXCHANGES:
        return (yield from _EXCHANGES[flow](*args, **kwargs))
    if flow is submit and (files := read_files(kwargs.pop("files", None))):
        return (yield from _submit_with_files(_given(submit, *args, **kwargs), files))
    given, (method, path) = _given(flow, *args, **kwargs), _ROUTES[flow].split()
    path = path.format_map({key: quote(given.pop(key), safe="") for key in [*given] if f"{{{key}}}" in path})
    if method == "GET":
        query = {key: "" if value == [] else value for key, value in given.items()}
        body = yield HttpRequest(method, f"{path}?{urlencode(query, doseq=True)}")
    else:
        body = yield HttpRequest(
            method, path, dumps(given).encode() if given else None, 60 if flow in (forget, merge_user) else 0
        )
    if flow is threads.file:
        return body
    if flow in (submit, retry, jobs.find):
        return _handle(json.loads(body))
    return _reader(flow).validate_python(json.loads(body)) if body else None


def _given(flow: Callable[..., Any], /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    signature = _signature(flow)
    given = {
        key: _sendable(key, value)
        for key, value in signature.bind(*args, **kwargs).arguments.items()
        if value is not None or signature.parameters[key].default is not None
    }
    if "limit" in signature.parameters:
        given.setdefault("limit", signature.parameters["limit"].default)
    if "key" in signature.parameters:  # A request whose reply is lost is sent again.
        given.setdefault("key", token_hex(16))
    return given


def _handle(job: dict[str, Any]) -> Handle:
    return Handle(job["job_id"], "", job["thread"], job.get("after", ""))


def _sendable(key: str, value: Any) -> Any:
    match key:
        case "job":
            return value.id
        case "data" | "arguments" | "context":
            return json_object(key, value)
        case "input" | "value" | "result":
            return json_value(key, value, MAX_INPUT_BYTES)
        case "graphs" | "approvers":
            return names(key, value)
        case "roles":
            return role_names(value)
        case "timeout" if value is None:
            return 60
        case "limit" | "offset" | "timeout" | "minutes":
            return amount(key, value, 0)
        case "since" | "until" | "before" if isinstance(value, datetime):
            return value.isoformat()
        case "happened":
            return value if isinstance(value, bool) else None
        case "text" | "query" | "reason" | "by" | "error":
            return sentence(key, value)
    return name(key.replace("_", " "), value)


@cache
def _reader(flow: Callable[..., Any]) -> TypeAdapter[Any]:
    return TypeAdapter(get_args(get_type_hints(flow)["return"])[2])


def _result(job: Handle, wait: float = 0) -> Exchange[Result]:
    found = json.loads((yield HttpRequest("GET", f"/jobs/{job.id}?wait={wait:.3f}", wait=wait)))
    if wait and found["status"] not in AT_REST:
        found["files"] = []
    for file in found["files"]:
        file["content"] = yield HttpRequest("GET", f"/jobs/{job.id}/files/{quote(file['name'], safe='')}")
    result: Result = _reader(jobs.result).validate_python(found)
    return result


def _wait(job: Handle, timeout: float | None) -> Exchange[Result]:
    deadline = jobs.deadline_in(timeout)
    while (result := (yield from _result(job, _next_wait(deadline)))).status not in AT_REST:
        if time.monotonic() >= deadline:
            raise jobs.not_yet(job.id, result.status, timeout)
    return result


def _next_wait(deadline: float) -> float:
    return max(0.001, min(LONGEST_WAIT, deadline - time.monotonic()))


def _post(path: str, **body: Any) -> Exchange[Any]:
    return json.loads((yield HttpRequest("POST", path, dumps(body).encode())))


def _submit_with_files(job: dict[str, Any], files: Sequence[Upload]) -> Exchange[Handle]:
    from urllib3 import encode_multipart_formdata

    parts = [("files", (each.name, each.content, each.media_type)) for each in files]
    body, content_type = encode_multipart_formdata([("job", dumps(job)), *parts])
    return _handle(json.loads((yield HttpRequest("POST", "/jobs/with-files", body, 60, content_type))))


def _submit_all(items: Sequence[Mapping[str, Any]], offset: int) -> Exchange[list[Handle | DeskhandError]]:
    if items[0].get("files"):  # It is alone.
        return [(yield from call(submit, **items[0]))]
    given = [_given(submit, **{**each, "files": None}) for each in items]
    replies = yield from _post("/jobs/batch", jobs=given, offset=offset)
    return [_handle(each) if "job_id" in each else error_in(each) for each in replies]


def _results_of(handles: Sequence[Handle]) -> Exchange[list[Result]]:
    results = []
    for job in handles:
        results.append((yield from _result(job)))
    return results


def _visitor_token(*args: Any, **kwargs: Any) -> Exchange[VisitorToken]:
    made = yield from _post("/visitor-tokens", **_given(visitor_token, *args, **kwargs))
    return VisitorToken.of(made["token"], made["user"], datetime.fromisoformat(made["expires"]))


_EXCHANGES: dict[Callable[..., Any], Callable[..., Exchange[Any]]] = {
    jobs.result: _result,
    jobs.wait: _wait,
    visitor_token: _visitor_token,
    lookup.statuses: lambda ids: _post("/jobs/statuses", ids=ids),
    bulk.submit_all: _submit_all,
    jobs.results: _results_of,
    bulk.cancel_all: lambda handles: _post("/jobs/cancel", ids=[each.id for each in handles]),
}
"""The flows that are more than one request with the same arguments."""


def error_in(failure: dict[str, str]) -> DeskhandError:
    """Return the error that the API has described. Raises KeyError if that is none of ours."""
    return {kind.code: kind for kind in reversed([*_error_classes(DeskhandError)])}[failure["code"]](
        failure["message"]
    )


def _error_classes(kind: type[DeskhandError]) -> Iterator[type[DeskhandError]]:
    yield kind
    for each in kind.__subclasses__():
        yield from _error_classes(each)


class Feed:
    """Server-sent events, asked for a batch at a time so that no response is ever left half read."""

    def __init__(self, path: str, query: dict[str, str], after: str | None, timeout: float | None) -> None:
        self._path, self._query, self._deadline = path, query, jobs.deadline_in(timeout)
        self._cursor = None if after is None else event_id(after)
        self.ended = False

    def read(self) -> Exchange[list[Event]]:
        wait = _next_wait(self._deadline)
        query = self._query | {"wait": f"{wait:.3f}"} | ({"after": self._cursor} if self._cursor else {})
        body = yield HttpRequest("GET", f"{self._path}?{urlencode(query)}", wait=wait)
        events = list(self._parse(body.split(b"\n")))
        self.ended = not body or (not self._query and any(event.type == "ended" for event in events))
        if body and not events and time.monotonic() >= self._deadline:
            raise timed_out(self._cursor)
        return events

    def _parse(self, lines: list[bytes]) -> Iterable[Event]:
        for field, _, value in (line.partition(b": ") for line in lines):
            if field == b"id":
                self._cursor = value.decode()
            elif field == b"data":
                event = json.loads(value)
                yield Event(event["id"], event["type"], event["data"], event["job_id"])


def job_feed(job: Handle, after: str | None, timeout: float | None) -> Feed:
    return Feed(f"/jobs/{job.id}/events", {}, job.cursor or None if after is None else after, timeout)


def thread_feed(thread: str, user: str | None, after: str | None, timeout: float | None) -> Feed:
    query = {"thread": name("thread", thread)} | ({} if user is None else {"user": name("user", user)})
    return Feed("/thread/events", query, after, timeout)
