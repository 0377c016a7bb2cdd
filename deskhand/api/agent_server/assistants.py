"""Routes: assistants, with their versions and their graphs' drawings and schemas."""

from dataclasses import fields
from typing import Annotated, Any, Literal
from uuid import uuid4

from fastapi import Query, Response

from deskhand.api import routing
from deskhand.api.agent_server.access import Access, Accessing, require_uuid
from deskhand.api.agent_server.bodies import Config, Limit, Object, Offset
from deskhand.api.agent_server.listing import Page, page_of
from deskhand.api.agent_server.threads import delete_matching
from deskhand.api.replies import as_json
from deskhand.api.streams import Streaming, Streams
from deskhand.api.v1.shapes import Body
from deskhand.codec import contains, dumps
from deskhand.engine import assistants, fleet
from deskhand.engine.archive.requests import ask
from deskhand.engine.assistants import Assistant
from deskhand.engine.checks import json_object, name
from deskhand.engine.schedules import stored as schedules
from deskhand.errors import Conflict, InvalidInput, NotFound, suggest
from deskhand.toolcalls.ledger import DESK_GRAPH

router = routing.agent_server_router()

_FIELDS = [field.name for field in fields(Assistant)]


class AssistantPatch(Body):
    graph_id: str | None = None
    config: Config | None = None
    context: Object | None = None
    metadata: Object | None = None
    name: str | None = None
    description: str | None = None


class AssistantCreate(AssistantPatch):
    graph_id: str
    assistant_id: str | None = None
    if_exists: Literal["raise", "do_nothing"] | None = None


class AssistantCount(Body):
    graph_id: str | None = None
    name: str | None = None
    metadata: Object | None = None


class AssistantSearch(AssistantCount, Page):
    sort_by: Literal["assistant_id", "graph_id", "name", "created_at", "updated_at"] | None = None


class VersionSearch(Body):
    metadata: Object | None = None
    limit: Limit = 10
    offset: Offset = 0


class Latest(Body):
    version: int


@router.post("/assistants")
async def create_assistant(body: AssistantCreate, access: Accessing) -> Response:
    access.require_trust("Creating an assistant")
    blank = Assistant(require_uuid("assistant id", body.assistant_id or str(uuid4())), body.graph_id)
    new = Assistant(**vars(blank) | await _changes(access, blank, body))
    try:
        return as_json(await access.caller.run(assistants.create(new)))
    except Conflict:
        if body.if_exists != "do_nothing":
            raise
    return await get_assistant(new.assistant_id, access)


@router.post("/assistants/search")
async def search_assistants(body: AssistantSearch, access: Accessing) -> Response:
    return page_of(await _matching(access, body), body, body.sort_by, _FIELDS)


@router.post("/assistants/count")
async def count_assistants(body: AssistantCount, access: Accessing) -> Response:
    return as_json(len(await _matching(access, body)))


@router.get("/assistants/{assistant_id}")
async def get_assistant(assistant_id: str, access: Accessing) -> Response:
    return as_json(_shown(access, await access.assistant(assistant_id)))


@router.patch("/assistants/{assistant_id}")
async def update_assistant(assistant_id: str, body: AssistantPatch, access: Accessing) -> Response:
    old = await _to_change(access, assistant_id)
    return as_json(await access.caller.run(assistants.add_version(old, **await _changes(access, old, body))))


@router.delete("/assistants/{assistant_id}", status_code=204)
async def delete_assistant(assistant_id: str, access: Accessing, delete_threads: bool = False) -> None:
    """The assistant goes last, so that a request that is cut off can be sent again."""
    found, run = await _to_change(access, assistant_id), access.caller.run
    await run(assistants.check_deletable(found))
    sees = await access.sees_schedule()
    crons = await run(
        schedules.matching(None, lambda each: each.definition.assistant_id == found.assistant_id)
    )
    await run(
        schedules.remove([each.id for each in crons if sees(each)])
    )  # The others will say why they fail.
    if delete_threads:
        await delete_matching(access, {"assistant_id": found.assistant_id})
    await run(assistants.delete(found))


@router.post("/assistants/{assistant_id}/versions")
async def list_versions(assistant_id: str, access: Accessing, body: VersionSearch) -> Response:
    current = await access.assistant(assistant_id)
    access.require_trust("Reading an assistant's versions")
    every = await access.caller.run(assistants.versions(current))
    found = [vars(each) for each in reversed(every) if contains(each.metadata, body.metadata or {})]
    for each in found:
        each["created_at"] = each.pop("updated_at")
    return as_json(found[body.offset : body.offset + body.limit])


@router.post("/assistants/{assistant_id}/latest")
async def set_latest(assistant_id: str, body: Latest, access: Accessing) -> Response:
    old = await _to_change(access, assistant_id)
    return as_json(await access.caller.run(assistants.use_version(old, body.version)))


@router.get("/assistants/{assistant_id}/graph")
async def get_drawing(
    assistant_id: str,
    access: Accessing,
    streams: Streaming,
    xray: Annotated[str, Query(pattern=r"^(?i:true|false|[0-9]{1,3})$")] = "false",
) -> Response:
    levels = int(xray) if xray.isdigit() else xray.lower() == "true"
    return await _ask_worker(access, streams, assistant_id, "graph_drawing", xray=levels)


@router.get("/assistants/{assistant_id}/schemas")
async def get_schemas(assistant_id: str, access: Accessing, streams: Streaming) -> Response:
    return await _ask_worker(access, streams, assistant_id, "graph_schemas")


@router.get("/assistants/{assistant_id}/subgraphs")
@router.get("/assistants/{assistant_id}/subgraphs/{namespace}", name="get_subgraph")
async def get_subgraphs(
    assistant_id: str,
    access: Accessing,
    streams: Streaming,
    namespace: str | None = None,
    recurse: bool = False,
) -> Response:
    return await _ask_worker(access, streams, assistant_id, "subgraphs", namespace=namespace, recurse=recurse)


async def _ask_worker(
    access: Access, streams: Streams, assistant_id: str, what: str, **options: Any
) -> Response:
    found = await access.assistant(assistant_id)
    if found.graph_id == DESK_GRAPH:
        access.require_trust("Seeing the desk's graph")
    await _check_graph(access, found.graph_id)
    assistant = dumps({"graph": found.graph_id, "context": found.settings})
    answer = await streams.connection.run(ask(what, assistant=assistant, **options))
    return Response(answer, media_type="application/json")


async def _to_change(access: Access, assistant_id: str) -> Assistant:
    found = await access.assistant(assistant_id)
    access.require_trust("Changing an assistant")
    return found


async def _changes(access: Access, old: Assistant, body: AssistantPatch) -> Object:
    """As on LangGraph's server, `context` and `config.configurable` mirror each other, and `metadata` is merged."""
    if body.graph_id is not None:
        await _check_graph(access, body.graph_id)
    if "durable" in (body.metadata or {}):
        raise InvalidInput("The metadata's `durable` is for a node to set; give yours another name.")
    if body.config and body.config.metadata:
        raise InvalidInput("An assistant takes no `config.metadata`; send it as `metadata`.")
    config, context = body.config.model_dump(exclude_none=True) if body.config else {}, body.context
    if configurable := config.get("configurable"):
        if context and context != configurable:
            raise Contradiction(
                "Cannot specify both `config.configurable` and `context`; send only `context`."
            )
        context = configurable
    elif context:
        config["configurable"] = context
    return {
        "graph_id": body.graph_id or old.graph_id,
        "config": config or old.config,
        "context": old.context if context is None else context,
        "metadata": old.metadata | (body.metadata or {}),
        "name": name("name", body.name) if body.name else old.name,
        "description": old.description if body.description is None else body.description,
    }


class Contradiction(InvalidInput):
    status = 400


async def _check_graph(access: Access, graph: str) -> None:
    """Before any worker has started, any name may be a graph's."""
    known = await access.caller.run(fleet.graphs())
    if name("graph id", graph) not in known and known:
        raise NotFound(f"Graph {graph!r} not found. {suggest(graph, known)}")


async def _matching(access: Access, wanted: AssistantCount) -> list[Object]:
    graphs = None if access.is_trusted else await access.caller.open_graphs()
    metadata = json_object("metadata", wanted.metadata or {})
    shown = (_shown(access, each) for each in await access.caller.run(assistants.every()))
    found = [
        each
        for each in shown
        if (graphs is None or each["graph_id"] in graphs)
        and wanted.graph_id in (None, each["graph_id"])
        and (wanted.name or "").casefold() in each["name"].casefold()
        and contains(each["metadata"], metadata)
    ]
    if wanted.graph_id and access.is_trusted and not found:
        await _check_graph(access, wanted.graph_id)
    return found


def _shown(access: Access, assistant: Assistant) -> Object:
    """Its settings may hold prompts and credentials, which are not for every key that may run it."""
    if access.is_trusted:
        return vars(assistant)
    metadata = {"created_by": "system"} if assistant.is_default else {}
    return vars(assistant) | {"config": {}, "context": {}, "metadata": metadata}
