"""Routes: what LangGraph's clients ask of a server before anything else."""

from importlib.metadata import version

from fastapi import Response

from deskhand.api import routing
from deskhand.api.replies import as_json

router = routing.agent_server_router()

_API_VERSION = "0.16.7"
"""The release of LangGraph's server that this API is compared with. Clients choose features by it."""


@router.get("/ok")
async def ok() -> Response:
    return as_json({"ok": True})


@router.get("/info")
async def info() -> Response:
    return as_json(
        {
            "version": _API_VERSION,
            "langgraph_py_version": version("langgraph"),
            "flags": {"assistants": True, "crons": True, "langsmith": False},
            "host": {"kind": "self-hosted"},
        }
    )
