"""A graph's drawing and schemas, as LangGraph's clients read them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.utils.pydantic import create_model_v2
from langgraph.pregel import Pregel

from deskhand.engine.graphs.graph import Compiled

Schema = dict[str, Any]


def drawing(graph: Compiled, xray: bool | int) -> dict[str, Any]:
    """`xray` is how many levels of subgraphs to open, or True for all."""
    drawn = graph.get_graph(xray=xray).to_json()
    for node in drawn["nodes"]:
        if isinstance(node.get("data"), dict):
            node["data"].pop("id", None)  # The path of its Python class.
    return drawn


def schemas(graph: Compiled) -> dict[str, Any]:
    return {"graph_id": graph.name, **_schemas(graph)}


def _schemas(graph: Compiled) -> dict[str, Schema | None]:
    context = _or_none(graph.get_context_jsonschema)
    return {
        "input_schema": _or_none(graph.get_input_jsonschema),
        "output_schema": _or_none(graph.get_output_jsonschema),
        "state_schema": _or_none(lambda: _state_schema(graph)),
        "config_schema": context or {},
        "context_schema": context,
    }


def subgraphs(graph: Compiled, namespace: str | None, recurse: bool) -> dict[str, Any]:
    """Remote ones are left out: their schemas are another server's to tell."""
    found = graph.get_subgraphs(namespace=namespace, recurse=recurse)
    return {name: _schemas(each) for name, each in found if isinstance(each, Pregel)}


def _state_schema(graph: Compiled) -> Schema:
    fields: dict[str, Any] = {}
    for name in graph.stream_channels_list:
        field = {name: (getattr(graph.channels[name], "UpdateType", Any), None)}
        fields |= field if _or_none(partial(_schema_of, name, field)) else {name: (Any, None)}
    return _schema_of(graph.get_name("State"), fields)


def _schema_of(title: str, fields: dict[str, Any]) -> Schema:
    return create_model_v2(title, field_definitions=fields).model_json_schema()


def _or_none(make: Callable[[], Schema | None]) -> Schema | None:
    try:
        return make()
    except Exception:  # A state may hold any type, and not each has a JSON Schema.
        return None
