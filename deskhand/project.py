"""Loading a project: every tool in `tools/*.py` and `tools/mcp.yaml`, every agent in `agents/*.md`, and the graph."""

import json
import sys
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from dotenv import load_dotenv

from deskhand.agent import TRANSFER, Agent, read_agent
from deskhand.errors import ConfigError, DeskhandError
from deskhand.layout import MARKER
from deskhand.llm.routing import Router
from deskhand.mcp import config as mcp
from deskhand.toolcalls.ledger import EVERY_ROLE
from deskhand.toolcalls.tool import AnyTool, Tool

if TYPE_CHECKING:
    from deskhand.mcp.tools import Remote

_STANDARD_ROLES = {"customer", "staff", "analyst"}


@dataclass
class Project:
    root: Path
    tools: dict[str, AnyTool]
    agents: dict[str, Agent]
    remotes: list["Remote"] = field(default_factory=list)
    """The tools of MCP servers. One that has a `fault` is in `tools`, but in no agent's."""

    @cached_property
    def router(self) -> Router:
        return Router(
            {name: (agent.description, list(agent.tools.values())) for name, agent in self.agents.items()}
        )

    def agents_for(self, roles: Collection[str]) -> list[Agent]:
        """Those that the caller may use. The one open to customers comes first: it is the default."""
        allowed = (agent for agent in self.agents.values() if agent.allows(roles))
        return sorted(allowed, key=lambda agent: not agent.allows(["customer"]))

    def expand(self, roles: frozenset[str]) -> frozenset[str]:
        if EVERY_ROLE not in roles:
            return roles
        named = [each.roles for each in self.agents.values()] + [each.roles for each in self.tools.values()]
        return roles.union(_STANDARD_ROLES, *named) - {EVERY_ROLE}


@cache
def load_project(root: Path) -> Project:
    tools: dict[str, AnyTool] = {}
    agents: list[Agent] = []
    load_dotenv(".env")  # For the keys that a project's own tools read.
    for path in sorted(root.glob("tools/[!_.]*.py")):
        with _blaming(root, path):
            module = import_from(root, f"tools.{path.stem}")
            agents += [
                value for value in vars(module).values() if isinstance(value, Agent) and value not in agents
            ]
            for tool in _tools_in(module):
                _register(tools, tool)
    with _blaming(root, root / mcp.FILE):
        remotes = _remotes(root / mcp.FILE)
        for remote in remotes:
            _register(tools, remote.tool)
    for path in sorted(root.glob("agents/[!_.]*.[mM][dD]")):
        if path.stem.lower() != "readme":
            with _blaming(root, path):
                agents.append(read_agent(path, tools))

    project = Project(root, tools, {}, remotes)
    for agent in agents:
        if project.agents.setdefault(agent.name, agent) is not agent:
            raise ConfigError(f"There are two agents called {agent.name!r}; rename one.")
        if TRANSFER + agent.name in tools:
            raise ConfigError(f"The name {TRANSFER + agent.name!r} is kept for transfers; rename the tool.")
    if not agents:
        raise ConfigError(f"There is no agent in {root / 'agents'}; add a Markdown file for one.")
    if remotes:
        _connect(project)
    return project


def load_graph(root: Path) -> Any:
    """The graph that langgraph.json names `desk`."""
    try:
        file, name = json.loads((root / MARKER).read_bytes())["graphs"]["desk"].split(":")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise ConfigError(
            f'{root / MARKER} must be JSON with "graphs": {{"desk": "./graphs/desk.py:graph"}}; '
            "mend it, or start a project with `deskhand init`."
        ) from None
    with _blaming(root, root / file):
        return getattr(import_from(root, ".".join(Path(file).with_suffix("").parts)), name)


def import_from(root: Path, module: str) -> ModuleType:
    # First on the path, or another package called `tools` would win.
    if sys.path[0] != str(root):
        sys.path.insert(0, str(root))
    return import_module(module)


def _register(tools: dict[str, AnyTool], tool: AnyTool) -> None:
    if tools.setdefault(tool.name, tool).func != tool.func:
        raise ConfigError(f"There are two tools called {tool.name!r}; rename one, or give it `name=`.")


def _remotes(path: Path) -> list["Remote"]:
    if not (path.exists() and (configs := mcp.read_servers(path))):
        return []
    from deskhand.mcp.server import Server
    from deskhand.mcp.tools import Remote

    servers = [Server(name, config, path.parent) for name, config in configs.items()]
    return [Remote(server, name) for server in servers for name in server.config.tools]


def _connect(project: Project) -> None:
    """An agent gets a server's tool once its schema is known, which may be long after the start."""
    from deskhand.mcp.tools import start

    listed = {agent: list(agent.tools) for agent in project.agents.values()}

    def hand_out() -> None:
        project.tools.update({remote.tool.name: remote.tool for remote in project.remotes})
        withheld = {remote.tool.name for remote in project.remotes if remote.fault}
        for agent, names in listed.items():
            # A new dict, because a job on another thread may be going through the old one.
            agent.tools = {name: project.tools[name] for name in names if name not in withheld}

    hand_out()
    start(project.remotes, hand_out)


def _tools_in(module: ModuleType) -> Iterator[AnyTool]:
    """Its tools, the tool methods of its objects, and the tools of its agents."""
    for value in vars(module).values():
        if isinstance(value, Tool):
            yield value
        elif isinstance(value, Agent):
            yield from value.tools.values()
        else:
            members = {
                name: member for kind in reversed(type(value).__mro__) for name, member in vars(kind).items()
            }
            yield from (getattr(value, name) for name, member in members.items() if isinstance(member, Tool))


@contextmanager
def _blaming(root: Path, path: Path) -> Iterator[None]:
    """Turn whatever a project's file raises into one sentence that names the place."""
    try:
        yield
    except Exception as error:
        place = str(path.relative_to(root))
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        for file, line in [
            *frames,
            *([(error.filename, error.lineno)] if isinstance(error, SyntaxError) else []),
        ]:
            if file and Path(file).parent in (root / "tools", root / "graphs"):
                place = f"{Path(file).relative_to(root)}, line {line}"
        kind = "" if isinstance(error, DeskhandError) else f"{type(error).__name__}: "
        raise ConfigError(f"{place}: {kind}{error}") from error
