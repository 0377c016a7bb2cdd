"""An OpenAI-compatible server that does what the user's message says. It keeps no state but a log."""

import json
import threading
import time
from base64 import b32decode, b32encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

KEY = "test-key"
USAGE = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}


def call(name, /, **arguments):
    return {"name": name, "arguments": json.dumps(arguments)}


def plan(*turns, forever=False, **by_agent):
    """A message that scripts the model, a turn at a time, for any agent or for those named.

    A turn is one of these. After the last, the model repeats what its tools told it, as a JSON list.
      a text, a call, or a list of calls
      {"hold": path, "after": text}    say the text, if any, then wait for the file
      {"status": 500, "headers": …, "error": …}
      {"message": …, "finish": …}      a message as it stands, not streamed
      {"tries": [turn, …]}             a turn for each time that the same thing is asked
      hidden(turn)                     any of these, where masking cannot read it
    """
    return json.dumps({"turns": turns, "forever": forever, "agents": by_agent, "id": uuid4().hex[:8]})


def hidden(turn):
    return {"hidden": b32encode(json.dumps(turn).encode()).decode()}


def told(result):
    """What the model was told by its tools, read from its last answer."""
    return json.loads(result.answer)


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.requests = []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.key = KEY
        self.next_turn = lambda request: _next_turn(request["messages"])
        """A test may replace it. It may also give {"raw": {"status", "headers", "body"}}."""
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def requests_for(self, text):
        return [each for each in list(self.requests) if _last_turn(each["messages"])[0]["content"] == text]

    def handle_error(self, request, client_address):
        """Workers are killed in the middle of requests."""


def _last_turn(messages):
    asked = (n for n, each in enumerate(messages) if each["role"] == "user")
    return messages[
        max(n for n in asked if not messages[n]["content"].startswith(("[From the", "<tool_response"))) :
    ]


def _fault_in(messages):
    """What real providers refuse."""
    if [each["role"] for each in messages].count("system") != 1 or messages[0]["role"] != "system":
        return "There must be one system message, first."
    unanswered = []
    for message in [*messages, {"role": "end"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return "A tool message answers no call."
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            return "A tool call has no answer."
        else:
            unanswered = [each["id"] for each in message.get("tool_calls", ())]
    return None


def _next_turn(messages):
    asked, *since = _last_turn(messages)
    if not asked["content"].startswith("{"):
        return f"You said: {asked['content']}"
    script = json.loads(asked["content"])
    agent = messages[0]["content"].split()[0]
    turns = script["agents"].get(agent, script["turns"])
    done = sum(each["role"] == "assistant" for each in since)
    if done < len(turns) or script["forever"]:
        return turns[done % len(turns)]
    return json.dumps([each["content"] for each in since if each["role"] == "tool"])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        if self.headers["Authorization"] != f"Bearer {self.server.key}":
            return self._send(401, {"error": {"message": "Incorrect API key."}})
        if fault := _fault_in(request["messages"]):
            return self._send(400, {"error": {"message": fault}})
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
                    {"error": turn.get("error", {"message": "Scripted failure."})},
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
            case str():
                self._start_stream()
                self._stream(events(*text_deltas(turn)), last=True)
            case _:
                self._start_stream()
                self._stream(
                    events(*call_deltas(turn if isinstance(turn, list) else [turn]), finish="tool_calls"),
                    last=True,
                )

    def _send(self, status, body, headers=()):
        payload = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in ({"content-type": "application/json"} | dict(headers)).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def _start_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def _stream(self, text, last=False):
        payload = f": piece\n\n{text}".encode()
        self.wfile.write(b"%x\r\n%b\r\n%b" % (len(payload), payload, b"0\r\n\r\n" * last))

    def log_message(self, *args):
        pass


def text_deltas(text):
    size = max(4, len(text) // 20)
    return [{"content": text[start : start + size]} for start in range(0, len(text), size)]


def call_deltas(functions):
    """With the same ids in every turn, as some servers give: nothing may rest on them."""
    for index, function in enumerate(functions):
        yield {
            "tool_calls": [{"index": index, "id": f"call_{index}", "function": {"name": function["name"]}}]
        }
        for piece in text_deltas(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece["content"]}}]}


def events(*deltas, finish="stop"):
    """A stream's text; with no `finish`, only its start."""
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    if finish:
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": USAGE})
    lines = [json.dumps(chunk, ensure_ascii=False) for chunk in chunks] + ["[DONE]"] * bool(finish)
    return "".join(f"data: {line}\n\n" for line in lines)
