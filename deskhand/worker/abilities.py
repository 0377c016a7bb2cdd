"""What a worker has, and what a unit of work needs."""

import inspect
from collections.abc import Iterable, Mapping
from functools import cache
from types import ModuleType
from typing import Any

from deskhand.codec import digest, dumps
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.lease import Claim
from deskhand.engine.versions import SHARED_SETTINGS, Description
from deskhand.llm.model_options import name_of
from deskhand.project import Project
from deskhand.settings import settings
from deskhand.toolcalls.ledger import DESK_GRAPH


def describe(
    project: Project, graphs: Mapping[str, Graph], hooks: dict[str, list[str]], queues: Iterable[str]
) -> Description:
    described: dict[str, dict[str, Any]] = {
        name: {"roles": graph.roles, "takes_text": graph.takes_text, "guards_input": graph.guards_input}
        for name, graph in graphs.items()
    }
    limiting_roles = project.limiting_roles()
    for name, graph in graphs.items():
        described[name] |= {"description": graph.description, "timezone": str(settings().timezone)}
        if limiting_roles:
            described[name]["limiting_roles"] = limiting_roles
    if DESK_GRAPH in described:
        described[DESK_GRAPH]["agents"] = {name: sorted(each.roles) for name, each in project.agents.items()}
    named = {"graph": graphs, "agent": project.agents, "tool": project.all_tools}
    abilities = sorted(f"{kind} {name}" for kind, names in named.items() for name in names)
    given = {
        name: getattr(settings(), name) for name in SHARED_SETTINGS if name in settings().model_fields_set
    }
    return Description(described, abilities, hooks, given, sorted(queues))


def rules_of(project: Project) -> str:
    """Return a digest of the prompts and outputs, and of the tools as they are declared and written."""
    agents = {
        name: [
            each.prompt,
            sorted(each.tools),
            sorted(each.roles),
            each.options.model and name_of(each.options.model),
            each.output and dumps(each.output.schema),
        ]
        for name, each in project.agents.items()
    }
    tools = {
        name: [
            each.description,
            dumps(each.parameters),
            sorted(each.roles),
            _source(inspect.getmodule(each.signature.function)),
        ]
        for name, each in project.all_tools.items()
    }
    return digest(agents, tools)[:16]


@cache
def _source(module: ModuleType | None) -> str:
    try:
        return digest(inspect.getsource(module)) if module else ""
    except (OSError, TypeError):
        return ""


def needs_of(claim: Claim) -> set[str]:
    job = claim.job
    open_calls = {f"tool {each.name}" for each in job.entries.values() if not (each.finished or each.parent)}
    agents = {f"agent {name}" for name in (job.request.agent, job.row.get("agent")) if name}
    return open_calls | agents | ({f"graph {job.request.graph}"} if job.request.graph else set())
