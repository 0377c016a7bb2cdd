"""`deskhand tools check`: static checks for what makes a model choose or call a tool wrongly."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from deskhand.devtools.lint import schemas, wording
from deskhand.errors import ConfigError, InvalidInput, suggest
from deskhand.project import Project, load_project

_TOOL_RULES = {
    "invalid-schema": schemas.invalid_schema,
    "vague-name": wording.vague_name,
    "no-when": wording.no_when,
    "undescribed-parameter": schemas.undescribed_parameter,
    "many-parameters": schemas.many_parameters,
    "date-format": schemas.date_format,
    "secret-field": schemas.secret_field,
}
_PROJECT_RULES = {"overlap": wording.overlap, "many-tools": wording.many_tools}
ERRORS = ("load", "invalid-schema", "mcp-server")
WARNINGS = tuple(rule for rule in (*_TOOL_RULES, *_PROJECT_RULES) if rule not in ERRORS)


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning"]
    rule: str
    subject: str
    """The tool, the agent or the MCP server."""
    message: str
    """The problem, then its fix."""


def check(root: Path, ignore: Collection[str] = ()) -> list[Finding]:
    """Return a project's findings, errors first. `ignore` holds warnings, as `RULE` or `RULE:SUBJECT`."""
    for rule in (each.partition(":")[0] for each in ignore):
        if rule not in WARNINGS:
            raise InvalidInput(f"There is no warning {rule!r} to ignore. {suggest(rule, WARNINGS)}")
    try:
        project = load_project(root)
    except ConfigError as error:
        return [Finding("error", "load", "project", str(error))]
    findings = [
        Finding("error" if rule in ERRORS else "warning", rule, subject, message)
        for rule, subject, message in _problems(project)
        if rule not in ignore and f"{rule}:{subject}" not in ignore
    ]
    return sorted(findings, key=lambda each: (each.level, each.subject))


def _problems(project: Project) -> Iterator[tuple[str, str, str]]:
    left_out = [remote for remote in project.remotes if remote.fault]
    yield from dict.fromkeys(("mcp-server", remote.server.name, str(remote.fault)) for remote in left_out)
    # Their descriptions and schemas are not the author's, so a warning about them would mislead.
    stubs = {remote.tool.name for remote in left_out}
    project = replace(
        project, tools={name: project.tools[name] for name in project.tools if name not in stubs}
    )
    for tool in project.tools.values():
        for rule, check_tool in _TOOL_RULES.items():
            yield from ((rule, tool.name, message) for message in check_tool(tool))
    for rule, check_project in _PROJECT_RULES.items():
        yield from ((rule, subject, message) for subject, message in check_project(project))
