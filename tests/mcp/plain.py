"""A quick stdio server of the 2025 protocol, with no SDK. It lists the tools in its argument, one a page."""

import json
import os
import sys
import time

TOOLS = json.loads(sys.argv[1])


def answer(method, params):
    if method == "initialize":
        about = {"name": "plain", "version": "1"}
        return {
            "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        }
    if method == "tools/list":
        page = int(params.get("cursor", 0))
        return {
            "result": {"tools": [TOOLS[page]]} | ({"nextCursor": str(page + 1)} if TOOLS[page + 1 :] else {})
        }
    if method == "tools/call" and "code" not in params["arguments"]:
        texts = params["arguments"].get("blocks") or [json.dumps(params["arguments"] | {"pid": os.getpid()})]
        return {"result": {"content": [{"type": "text", "text": text} for text in texts]}}
    return {"error": {"code": params.get("arguments", {}).get("code", -32601), "message": "No."}}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        params = request.get("params", {})
        print(
            json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer(request["method"], params)),
            flush=True,
        )
        match params.get("arguments", {}).get("then"):
            case "exit":
                break
            case "hang":
                time.sleep(120)
