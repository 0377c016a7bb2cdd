"""The config that a job's graph is run with."""

from typing import Any
from uuid import UUID

from deskhand.engine import langgraph_internals
from deskhand.engine.graphs.graph import Compiled, Graph
from deskhand.engine.graphs.starting import Launch
from deskhand.engine.run_options import RunOptions, run_id
from deskhand.toolcalls.ledger import JobRequest

_USUAL_RECURSION_LIMIT = 10_000


def run_config(graph: Graph, request: JobRequest, launch: Launch, options: RunOptions) -> Any:
    configurable = {"thread_id": launch.thread_id, langgraph_internals.CONFIG_KEY_CHECKPOINTER: launch.saver}
    config: dict[str, Any] = {"configurable": configurable, "metadata": {"job_id": request.job_id}}
    if not options.assistant_id:
        return config

    # As on LangGraph's server, a run's context is its `configurable` too.
    ids = {"run_id": run_id(request.job_id), "graph_id": graph.name, "assistant_id": options.assistant_id}
    if request.schedule:
        configurable["cron_id"] = request.schedule
    config["configurable"] = (launch.context or {}) | ids | configurable
    config["metadata"] = (options.metadata if options.is_trusted else {}) | ids | config["metadata"]
    config |= {"run_id": UUID(ids["run_id"]), "run_name": graph.name}
    if options.is_trusted and options.tags:
        config["tags"] = options.tags
    if limit := options.recursion_limit:
        own = ((graph.compiled and graph.compiled.config) or {}).get(
            "recursion_limit", _USUAL_RECURSION_LIMIT
        )
        config["recursion_limit"] = limit if options.is_trusted else min(limit, own)
    return config


def for_state(graph: Compiled, config: Any) -> tuple[Compiled, Any]:
    """To read or update a state. Given its saver in the config, a graph takes a subgraph's checkpoint for its own."""
    configurable = dict(config["configurable"])
    saver = configurable.pop(langgraph_internals.CONFIG_KEY_CHECKPOINTER)
    if not configurable.get("checkpoint_ns"):
        return graph, config
    return graph.copy({"checkpointer": saver}), config | {"configurable": configurable}


def without_private(configurable: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in configurable.items() if not name.startswith("__")}
