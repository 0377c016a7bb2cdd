"""An OpenAI-compatible server that does what the user's message says. It keeps no state but a log."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

KEY = "test-key"


def call(name, /, **arguments):
    return {"name": name, "arguments": json.dumps(arguments)}


def plan(*turns, forever=False, **by_agent):
    """A message that scripts the model, a turn at a time, for any agent or for those named.

    A turn is a text, a call, a list of calls, {"hold": path} to wait for that file, {"status": …} for an
    HTTP error, or {"choice": …} for a reply as it stands. After the last, the model repeats what its tools
    told it, as a JSON list.
    """
    return json.dumps({"turns": turns, "forever": forever, "agents": by_agent, "id": uuid4().hex[:8]})


def told(result):
    """What the model was told by its tools, read from its last answer."""
    return json.loads(result.answer)


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def requests_for(self, text):
        return [each for each in list(self.requests) if _last_turn(each["messages"])[0]["content"] == text]

    def handle_error(self, request, client_address):
        """Workers are killed in the middle of requests."""


def _last_turn(messages):
    return messages[max(index for index, each in enumerate(messages) if each["role"] == "user") :]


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
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self._send(401, {"error": {"message": "Incorrect API key."}})
        if fault := _fault_in(request["messages"]):
            return self._send(400, {"error": {"message": fault}})
        turn = _next_turn(request["messages"])
        if isinstance(turn, dict) and "hold" in turn:
            give_up = time.monotonic() + 60
            while not Path(turn["hold"]).exists() and time.monotonic() < give_up:
                time.sleep(0.02)
            turn = "Released."
        if isinstance(turn, dict) and "status" in turn:
            return self._send(turn["status"], {"error": {"message": "Scripted failure."}})
        usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
        self._send(200, {"id": "x", "model": request["model"], "choices": [_choice(turn)], "usage": usage})

    def _send(self, status, body):
        payload = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *args):
        pass


def _choice(turn):
    if isinstance(turn, str):
        return {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": turn}}
    if "choice" in turn:
        return turn["choice"]
    # The same ids in every turn, as some servers give: nothing may rest on them.
    functions = turn if isinstance(turn, list) else [turn]
    calls = [{"id": f"call_{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    return {"index": 0, "finish_reason": "tool_calls", "message": message}
