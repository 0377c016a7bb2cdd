"""A model's server on a free loopback port, which says and calls what a test tells it to.

It speaks chat completions, the Responses API and Anthropic's protocol, and refuses what their vendors refuse.
"""

import json
import ssl
import sys
import threading
import time
from base64 import b32decode, b32encode
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from uuid import uuid4

from deskhand.results import Result
from deskhand.testing import wire, wire_anthropic, wire_responses
from deskhand.testing.plans import planned, request_in
from deskhand.testing.wire import USAGE, Said, events, text_deltas

KEY = "test-key"

_KEY_HEADERS = ("X-Api-Key", "Api-Key")  # Anthropic's and Azure's.
_PROTOCOLS: dict[str, Any] = {"responses": wire_responses, "messages": wire_anthropic}

Turn = Any
"""One reply of the model, which is one of these:

    a text, a call, or a list of calls
    {"say": {"text": …, "calls": …, "thinking": …, "finish": …}}    any of the fields of `Said`
    {"hold": path, "after": text}    say the text, if any, then wait for the file; chat completions only
    {"status": 500, "headers": …, "error": …}
    {"message": …, "finish": …}      a message as it stands, not streamed; chat completions only
    {"raw": {"status": …, "headers": …, "body": …}}
    {"tries": [turn, …]}             a turn for each time that the same thing is asked
    hidden(turn)                     any of these, where masking cannot read it
"""


def call(name: str, /, **arguments: Any) -> dict[str, str]:
    return {"name": name, "arguments": json.dumps(arguments)}


def plan(*turns: Turn, forever: bool = False, **by_agent: Sequence[Turn]) -> str:
    """A message that carries its own script, so that many jobs can share the server.

    Turns given by name are for the agent whose prompt starts with that word. After the last turn, the model
    repeats what its tools told it, as a JSON list.
    """
    return json.dumps({"turns": turns, "forever": forever, "agents": by_agent, "id": uuid4().hex[:8]})


def hidden(turn: Turn) -> Turn:
    return {"hidden": b32encode(json.dumps(turn).encode()).decode()}


def told(result: Result) -> Any:
    """What the model was told by its tools, read from its last answer."""
    return json.loads(result.answer or "null")


def messages_in(request: dict[str, Any]) -> list[wire.Message]:
    """Return a request's messages in the form of chat completions, whichever protocol it came in."""
    if "input" in request:
        return wire_responses.as_chat(request)
    if "system" in request or any("input_schema" in tool for tool in request.get("tools", ())):
        return wire_anthropic.as_chat(request)
    return wire.as_chat(request)


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.requests: list[dict[str, Any]] = []
        """The body of each request, as a provider would have got it."""
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.key = KEY
        self.next_turn: Callable[[dict[str, Any]], Turn] = self._next_turn
        """A test may replace it, to answer by what is asked."""
        self._script: deque[Turn] = deque()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, *turns: Turn) -> None:
        """Give these replies next, one to each request, whatever it says."""
        self._script.extend(turns)

    def reset(self) -> None:
        self._script.clear()
        self.requests.clear()
        self.next_turn = self._next_turn

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def requests_for(self, text: str) -> list[dict[str, Any]]:
        return [each for each in list(self.requests) if request_in(messages_in(each)) == text]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # Workers are killed in the middle of requests.
            super().handle_error(request, client_address)

    def _next_turn(self, request: dict[str, Any]) -> Turn:
        try:
            return self._script.popleft()
        except IndexError:
            return planned(messages_in(request))


def _said(turn: Turn) -> Said:
    if isinstance(turn, str):
        return Said(turn)
    if isinstance(turn, list):
        return Said(calls=turn)
    return Said(**turn["say"]) if "say" in turn else Said(calls=[turn])


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        protocol = _PROTOCOLS.get(self.path.partition("?")[0].rpartition("/")[2], wire)
        key = self.server.key
        other_keys = map(self.headers.get, _KEY_HEADERS)
        if self.headers["Authorization"] != f"Bearer {key}" and key not in other_keys:
            return self._send(401, protocol.error_body(401, {"message": "Incorrect API key."}))
        if fault := protocol.refusal(request):
            return self._send(400, protocol.error_body(400, {"message": fault}))
        turn = self.server.next_turn(request)
        if isinstance(turn, dict) and "hidden" in turn:
            turn = json.loads(b32decode(turn["hidden"]))
        if isinstance(turn, dict) and "tries" in turn:
            turn = turn["tries"][min(len(turn["tries"]), self.server.requests.count(request)) - 1]

        match turn:
            case {"raw": raw}:
                self._send(raw["status"], raw["body"], raw["headers"])
            case {"status": status}:
                self._send(
                    status,
                    protocol.error_body(status, turn.get("error", {"message": "Scripted failure."})),
                    turn.get("headers", {}),
                )
            case {"message": message}:
                choice = {"index": 0, "message": message, "finish_reason": turn.get("finish", "stop")}
                self._send(200, {"choices": [choice], "usage": USAGE})
            case {"hold": path}:
                self._start_stream()
                self._stream(events(*text_deltas(turn.get("after", "")), finish=None))
                give_up = time.monotonic() + 60
                while not Path(path).exists() and time.monotonic() < give_up:
                    time.sleep(0.02)
                self._stream(events({"content": "Released."}), last=True)
            case _ if protocol is wire and not request.get("stream"):
                self._send(200, wire.whole(_said(turn)))
            case _:
                self._start_stream()
                self._stream(protocol.stream(_said(turn), request), last=True)

    def _send(self, status: int, body: Any, headers: Mapping[str, str] | None = None) -> None:
        payload = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in ({"content-type": "application/json"} | dict(headers or {})).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def _start_stream(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def _stream(self, text: str, last: bool = False) -> None:
        payload = f": piece\n\n{text}".encode()
        self.wfile.write(b"%x\r\n%b\r\n%b" % (len(payload), payload, b"0\r\n\r\n" * last))

    def end_headers(self) -> None:
        # A vendor's SDK would keep the connection in a pool that outlives the test and its event loop.
        if "X-Stainless-Lang" in self.headers:
            self.send_header("Connection", "close")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass
