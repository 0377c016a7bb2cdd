"""A chat-completions server that costs next to nothing, which the tests' scripted model does not.

`python -m benchmarks.peers.model PORT SECONDS` waits that long before each reply.
"""

import asyncio
import json
import re
import sys
from functools import lru_cache

import uvloop
from aiohttp import web

from benchmarks.peers.job import next_step

_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "mock"}
_USAGE = {"prompt_tokens": 500, "completion_tokens": 30, "total_tokens": 530}


def _whole(message, finish):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    return json.dumps(_HEAD | {"object": "chat.completion", "choices": [choice], "usage": _USAGE})


def _event(**fields):
    return f"data: {json.dumps(_HEAD | {'object': 'chat.completion.chunk'} | fields)}\n\n"


def _delta(finish=None, **delta):
    return _event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])


@lru_cache(256)
def _word(word):
    return _delta(content=word)


_OPENING = _delta(role="assistant", content="")
_CLOSING = {
    finish: _delta(finish) + _event(choices=[], usage=_USAGE) + "data: [DONE]\n\n"
    for finish in ("stop", "tool_calls")
}


def _reply(request):
    """A streamed answer comes a word to a chunk."""
    step, streamed = next_step(request["messages"], request["tools"]), request.get("stream")
    if isinstance(step, str):
        if not streamed:
            return _whole({"content": step}, "stop")
        return _OPENING + "".join(map(_word, re.findall(r"\S+ ?", step))) + _CLOSING["stop"]
    function = {"name": step[0], "arguments": json.dumps(step[1])}
    call = {"id": f"call_{len(request['messages'])}", "type": "function", "function": function}
    if not streamed:
        return _whole({"content": None, "tool_calls": [call]}, "tool_calls")
    return _OPENING + _delta(tool_calls=[{"index": 0, **call}]) + _CLOSING["tool_calls"]


async def serve(port, seconds):
    async def complete(request):
        asked = json.loads(await request.content.read())
        if seconds:
            await asyncio.sleep(seconds)
        kind = "text/event-stream" if asked.get("stream") else "application/json"
        return web.Response(text=_reply(asked), content_type=kind)

    server = web.Server(complete, access_log=None)
    listening = await asyncio.get_running_loop().create_server(server, "127.0.0.1", port, backlog=4096)
    await listening.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), float(sys.argv[2])))
