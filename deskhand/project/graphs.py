"""Loading the graphs that langgraph.json names."""

import asyncio
import logging
from importlib import import_module
from pathlib import Path

from deskhand.engine.graphs.graph import Graph
from deskhand.errors import ConfigError, suggest
from deskhand.layout import MARKER
from deskhand.project.imports import blaming, import_file, put_on_path
from deskhand.project.manifest import Manifest, read_manifest
from deskhand.toolcalls.ledger import DESK_GRAPH
from deskhand.toolcalls.loops import ASYNC_CODE, shared_loop

log = logging.getLogger("deskhand.worker")


def load_graphs(root: Path) -> dict[str, Graph]:
    manifest = read_manifest(root)
    if not manifest.graphs:
        raise ConfigError(
            f'{root / MARKER} must be JSON with "graphs": {{"desk": "./graphs/desk.py:graph"}}; '
            "fix it, or start a project with `deskhand init`."
        )
    manifest.check_supported()
    put_on_path(manifest.folders)
    graphs = {}
    for name in manifest.graphs:
        try:
            graphs[name] = _load(root, manifest, name)
        except ConfigError as error:
            if name == DESK_GRAPH or len(manifest.graphs) == 1:
                raise
            cause = str(error).rstrip(".")
            raise ConfigError(f"{cause}. If you do not use {name!r}, take it out of {MARKER}.") from None
    return graphs


def graph_named(graphs: dict[str, Graph], name: str) -> Graph:
    if name not in graphs:
        raise ConfigError(f"The project has no graph {name!r}. {suggest(name, graphs)}")
    return graphs[name]


def _load(root: Path, manifest: Manifest, name: str) -> Graph:
    place, _, variable = manifest.graphs[name].rpartition(":")
    if not (place and variable):
        raise ConfigError(
            f"{MARKER} must name the graph {name!r} as FILE:VARIABLE, as in ./graphs/{name}.py:graph."
        )
    is_file = place.endswith(".py") or "/" in place
    path = (root / place).resolve() if is_file else root / MARKER
    if not path.is_file():
        raise ConfigError(f"{MARKER} names {place} for the graph {name!r}, and there is no such file.")
    with blaming(root, path):
        module = import_file(path, manifest.folders) if is_file else import_module(place)
        if not hasattr(module, variable):
            raise ConfigError(f"It has no {variable!r}, which {MARKER} names for the graph {name!r}.")
        graph = Graph(name, getattr(module, variable))
    graph.description = manifest.descriptions.get(name)
    if graph.compiled is None:
        _inspect_factory(graph)
    return graph


def _inspect_factory(graph: Graph) -> None:
    try:
        # On the loop that its runs will use, in case it keeps a client.
        asyncio.run_coroutine_threadsafe(graph.inspect_factory(), shared_loop(ASYNC_CODE)).result()
    except ConfigError:
        raise
    except Exception as error:  # It may need a job's context.
        log.warning(
            "The graph %r could not be built without a job (%r), so its `roles` and `timeout` are not known",
            graph.name,
            error,
        )
