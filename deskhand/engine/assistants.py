"""Assistants: named settings for a graph, each with its versions. Every graph has a default one.

A default assistant is stored only once it has been changed.
"""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any
from uuid import UUID, uuid5

from deskhand.codec import dumps
from deskhand.engine import fleet, keys
from deskhand.engine.checks import json_value, name
from deskhand.engine.connection import Flow, replies_to, together
from deskhand.engine.queue import refusal
from deskhand.engine.run_options import options_in, own_keys
from deskhand.engine.scripts import script
from deskhand.errors import Busy, Conflict, NotFound

MAX_ASSISTANTS = 10_000
MAX_VERSIONS = 1000
MAX_BYTES = 2**18
_NAMESPACE = UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8")
"""The one that LangGraph's servers use, so a default assistant's id is the same here."""
_ALWAYS = datetime.fromtimestamp(0, UTC).isoformat()


@dataclass(frozen=True)
class Assistant:
    assistant_id: str
    graph_id: str
    config: dict[str, Any] = field(default_factory=dict)
    context: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    name: str = "Untitled"
    description: str | None = None
    version: int = 1
    created_at: str = _ALWAYS
    updated_at: str = _ALWAYS

    @property
    def is_default(self) -> bool:
        return self.assistant_id == default_id(self.graph_id)

    @property
    def settings(self) -> dict[str, Any]:
        """The context of its runs, under their own."""
        return own_keys(self.config.get("configurable")) | own_keys(self.context)

    def added_to(self, request: dict[str, Any]) -> dict[str, Any]:
        """Return a run's request with this assistant's metadata and config, where it has none of its own."""
        own = options_in(request["options"])
        options = replace(
            own,
            metadata=(self.metadata if own.is_trusted else {}) | own.metadata,
            tags=own.tags or self.config.get("tags", []),
            recursion_limit=own.recursion_limit or self.config.get("recursion_limit"),
        )
        return request | {"options": options.stored()}


def default_id(graph: str) -> str:
    return str(uuid5(_NAMESPACE, graph))


def find(id_or_graph: str) -> Flow[Assistant]:
    """A graph's name stands for its default assistant. Before any worker has started, any name is a graph's."""
    ids = as_uuid(name("assistant id", id_or_graph)), default_id(id_or_graph)
    reads: list[Flow[Any]] = [replies_to(("HMGET", keys.ASSISTANTS, ids[0] or "", ids[1])), fleet.graphs()]
    (stored,), graphs = yield from together(reads)
    for each in filter(None, stored):
        return _parsed(each)
    for graph, described in graphs.items():
        if graph == id_or_graph or (ids[0] and default_id(graph) == ids[0]):
            return _default(graph, described)
    if graphs or ids[0]:
        raise missing(id_or_graph)
    return _default(id_or_graph, {})


def every() -> Flow[list[Assistant]]:
    graphs = yield from fleet.graphs()
    found = {default_id(graph): _default(graph, described) for graph, described in graphs.items()}
    cursor = b"0"
    while True:
        ((cursor, page),) = yield [("HSCAN", keys.ASSISTANTS, cursor, "COUNT", 200)]
        found |= {each.assistant_id: each for each in map(_parsed, page[1::2])}
        if cursor == b"0":
            return list(found.values())


def versions(assistant: Assistant) -> Flow[list[Assistant]]:
    """Oldest first. Each one's `updated_at` is when it was made."""
    (stored,) = yield [("LRANGE", keys.assistant_versions(assistant.assistant_id), 0, -1)]
    return [*map(_parsed, stored)] or [assistant]


def create(assistant: Assistant) -> Flow[Assistant]:
    """Raises Conflict if its id is taken."""
    now = datetime.now(UTC).isoformat()
    if assistant.assistant_id in map(default_id, (yield from fleet.graphs())):
        raise _exists(assistant)
    return (yield from _save("create", replace(assistant, created_at=now, updated_at=now)))


def add_version(old: Assistant, **changes: Any) -> Flow[Assistant]:
    new = replace(old, **changes, updated_at=datetime.now(UTC).isoformat())
    if old.is_default and new.graph_id != old.graph_id:
        raise Conflict("A graph's default assistant keeps its graph; create another assistant.")
    return (yield from _save("add_version", new, old))


def use_version(old: Assistant, version: int) -> Flow[Assistant]:
    for each in (yield from versions(old)):
        if each.version == version:
            return (
                yield from _save("use_version", replace(each, updated_at=datetime.now(UTC).isoformat()), old)
            )
    raise NotFound(
        f"Version {version} not found for assistant {old.assistant_id}; its versions list those it has."
    )


def check_deletable(assistant: Assistant) -> Flow[None]:
    if assistant.is_default and assistant.graph_id in (yield from fleet.graphs()):
        raise Conflict("A graph's default assistant stays for as long as the graph is in langgraph.json.")


def delete(assistant: Assistant) -> Flow[None]:
    yield from check_deletable(assistant)
    yield [script("delete_assistant", assistant.assistant_id)]


def missing(id_or_graph: str) -> NotFound:
    return NotFound(f"Assistant {id_or_graph!r} not found; give an assistant's id or a graph's name.")


def as_uuid(text: str) -> str | None:
    try:
        return str(UUID(text))
    except ValueError:
        return None


def _save(action: str, new: Assistant, old: Assistant | None = None) -> Flow[Assistant]:
    # The script puts the version first, since only it knows the next number.
    fields = json_value(
        "assistant", {key: value for key, value in vars(new).items() if key != "version"}, MAX_BYTES
    )
    before = (old.updated_at, dumps(vars(old)) if old.is_default else "") if old else ("", "")
    limits = MAX_ASSISTANTS, MAX_VERSIONS
    arguments = (
        action,
        new.assistant_id,
        dumps(fields | {"write": token_hex(8)}),
        new.version,
        *before,
        *limits,
    )
    ((outcome, *details),) = yield [script("save_assistant", *arguments)]
    match outcome:
        case b"ok":
            return _parsed(details[0])
        case b"exists":
            raise _exists(new)
        case b"missing":
            raise missing(new.assistant_id)
        case b"changed":
            raise Conflict(f"Assistant {new.assistant_id} was changed meanwhile; try again.")
        case b"too_many":
            raise Busy(f"There are {MAX_ASSISTANTS:,} assistants, the most allowed; delete some.")
        case b"too_many_versions":
            raise Conflict(f"This assistant has {MAX_VERSIONS:,} versions, the most allowed; create another.")
    raise refusal(outcome.decode(), [], new.graph_id)


def _exists(assistant: Assistant) -> Conflict:
    return Conflict(f"Assistant {assistant.assistant_id} already exists; update it, or give another id.")


def _default(graph: str, described: dict[str, Any]) -> Assistant:
    metadata = {"created_by": "system"}
    return Assistant(
        default_id(graph), graph, metadata=metadata, name=graph, description=described.get("description")
    )


def _parsed(stored: bytes) -> Assistant:
    fields = json.loads(stored)
    fields.pop("write", None)
    return Assistant(**fields)
