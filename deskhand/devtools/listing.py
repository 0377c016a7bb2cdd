"""Describes a project's tools, as table rows or Markdown."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from deskhand.project import Project
from deskhand.toolcalls.tool import AnyTool

COLUMNS = ("tool", "agents", "roles", "runs")


def row(project: Project, tool: AnyTool) -> tuple[str, ...]:
    required = tool.parameters.get("required", ())
    names = (name if name in required else f"{name}?" for name in tool.parameters.get("properties", ()))
    return f"{tool.name}({', '.join(names)})", _agents(project, tool), _roles(tool), _traits(tool)


def markdown(project: Project, tool: AnyTool) -> Iterator[str]:
    """Yield the lines of the tool's section in a manual."""
    yield from (f"## `{tool.name}`", "", _escape(tool.description), "")
    yield f"Agents: {_escape(_agents(project, tool))}. Roles: {_escape(_roles(tool))}. Runs: {_traits(tool)}."
    if parameters := tool.parameters.get("properties"):
        yield from ("", "| Parameter | Type | Default | Description |", "|---|---|---|---|")
        for name, given in parameters.items():
            schema = given if isinstance(given, Mapping) else {}
            needed = name in tool.parameters.get("required", ())
            default = "required" if needed else _json(schema.get("default"))
            cells = (name, _type(schema, tool.parameters), default, schema.get("description", ""))
            yield f"| {' | '.join(map(_escape, cells))} |"
    yield ""


def _agents(project: Project, tool: AnyTool) -> str:
    return ", ".join(name for name, agent in project.agents.items() if tool.name in agent.tools) or "none"


def _roles(tool: AnyTool) -> str:
    return ", ".join(sorted(tool.roles)) or "anyone"


def _traits(tool: AnyTool) -> str:
    if tool.read_only:
        traits = ["read-only"]
    elif tool.idempotent:
        traits = ["idempotent write"]
    else:
        traits = ["write, never rerun"]
    if tool.slow:
        traits.append("slow")
    if tool.approval:
        traits.append("may need approval" if callable(tool.approval) else f"{tool.approval} approval")
    return ", ".join(traits)


def _type(schema: Any, root: Mapping[str, Any]) -> str:
    match schema:
        case {"enum": values}:
            return ", ".join(map(_json, values))
        case {"const": value}:
            return _json(value)
        case {"$ref": reference}:
            name = reference.rpartition("/")[2]
            named = root.get("$defs", {}).get(name, {})
            return _type(named, root) if "enum" in named else str(name)
        case {"anyOf": options} | {"oneOf": options}:
            return " or ".join(_type(each, root) for each in options if each != {"type": "null"})
        case {"type": "array", "items": item}:
            return f"list of {_type(item, root)}"
        case {"format": kind} | {"type": kind}:
            return kind if isinstance(kind, str) else " or ".join(kind)
    return "any"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _escape(text: object) -> str:
    """Put text on one line, and escape what Markdown would take for a cell's end, a link or a tag."""
    return re.sub(r"([\\|<\[*])", r"\\\1", " ".join(str(text).split()))
