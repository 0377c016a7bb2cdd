"""Finding a project's tools in `tools/*.py` and `tools/mcp.yaml`, and its agents in `agents/*.md`."""

import re
import sys
from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from dotenv import load_dotenv

from deskhand.agent import Agent, read_agent
from deskhand.errors import ConfigError
from deskhand.llm.routing import TRANSFER, Router
from deskhand.mcp import config as mcp
from deskhand.project.imports import blaming, import_file, put_on_path
from deskhand.project.manifest import read_manifest
from deskhand.serde.allowed import is_own_file
from deskhand.toolcalls.from_langchain import is_langchain_tool
from deskhand.toolcalls.ledger import EVERY_ROLE
from deskhand.toolcalls.tool import AnyTool, Tool

if TYPE_CHECKING:
    from deskhand.mcp.tools import Remote

_STANDARD_ROLES = {"customer", "staff", "analyst"}
_MAY_HOLD_TOOLS = re.compile(rb"deskhand|langchain")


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
            {
                name: (agent.description, [each for each in agent.tools.values() if not each.needs_sheet])
                for name, agent in self.agents.items()
            }
        )

    def agents_for(self, roles: Collection[str]) -> list[Agent]:
        """Those that the caller may use. The one open to customers comes first: it is the default."""
        allowed = (agent for agent in self.agents.values() if agent.allows(roles))
        return sorted(allowed, key=lambda agent: not agent.allows(["customer"]))

    def expand(self, roles: frozenset[str]) -> frozenset[str]:
        if EVERY_ROLE not in roles:
            return roles
        named = [each.roles for each in self.agents.values()] + [
            each.roles for each in self.all_tools.values()
        ]
        # The star stays, or a row filter on one of these roles would limit the owner.
        return roles.union(_STANDARD_ROLES, *named)

    @property
    def all_tools(self) -> Mapping[str, AnyTool]:
        """Also those that stand in the modules of its graphs, which nodes call. Ask once the graphs are loaded."""
        return ChainMap(self.tools, self._other_tools)

    @cached_property
    def _other_tools(self) -> dict[str, AnyTool]:
        return {each.name: each for each in self._module_values() if isinstance(each, Tool)}

    def limiting_roles(self) -> list[str]:
        """Return the roles that have a row filter in a metrics file of the project's."""
        # A project that has not imported the metrics layer has no such file, and need not pay for the import.
        if not (layer := sys.modules.get("deskhand.metrics")):
            return []
        files = (each for each in self._module_values() if isinstance(each, layer.Metrics))
        return sorted({role for each in files for role in each.model.row_filters})

    def _module_values(self) -> list[object]:
        modules = (each for each in sys.modules.copy().values() if _is_own_module(each, self.root))
        return [each for module in modules for each in vars(module).values()]


@cache
def load_project(root: Path) -> Project:
    tools: dict[str, AnyTool] = {}
    agents: list[Agent] = []
    langchain_tools: list[Any] = []
    load_dotenv(".env")  # For the keys that a project's own tools read.
    manifest = read_manifest(root)
    put_on_path(manifest.folders)
    for path in sorted(root.glob("tools/[!_.]*.py")):
        if manifest.is_plain and not _MAY_HOLD_TOOLS.search(path.read_bytes()):
            continue  # A script, which importing would run.
        with blaming(root, path):
            module = import_file(path, [root])
            agents += [
                each for each in vars(module).values() if isinstance(each, Agent) and each not in agents
            ]
            langchain_tools += filter(is_langchain_tool, vars(module).values())
            for tool in _tools_in(module):
                _register(tools, tool)
    unusable = _register_langchain_tools(tools, langchain_tools)
    with blaming(root, root / mcp.FILE):
        remotes = _remotes(root / mcp.FILE)
        for remote in remotes:
            _register(tools, remote.tool)
    for path in sorted(root.glob("agents/[!_.]*.[mM][dD]")):
        if path.stem.lower() != "readme" and not manifest.is_plain:
            with blaming(root, path):
                agents.append(read_agent(path, tools, unusable))

    project = Project(root, tools, {}, remotes)
    for agent in agents:
        if project.agents.setdefault(agent.name, agent) is not agent:
            raise ConfigError(f"There are two agents called {agent.name!r}; rename one.")
        if TRANSFER + agent.name in tools:
            raise ConfigError(f"The name {TRANSFER + agent.name!r} is kept for transfers; rename the tool.")
    if not agents and not manifest.is_plain:
        raise ConfigError(f"There is no agent in {root / 'agents'}; add a Markdown file for one.")
    if remotes:
        _connect(project)
    return project


def _register(tools: dict[str, AnyTool], tool: AnyTool) -> None:
    known = tools.setdefault(tool.name, tool)
    if known.origin is not tool.origin and known.func != tool.func:
        raise ConfigError(f"There are two tools called {tool.name!r}; rename one, or give it `name=`.")


def _register_langchain_tools(tools: dict[str, AnyTool], found: list[Any]) -> dict[str, str]:
    """Add those that no `Tool(…)` has declared, as plain writes. Return why each of the others cannot be used.

    That is an error only for an agent that lists one: it may be there for a `ToolNode`.
    """
    unusable = {}
    for each in found:
        if not any(tool.origin is each for tool in tools.values()):
            try:
                _register(tools, Tool(each))
            except ConfigError as error:
                unusable[each.name] = str(error)
    return unusable


def _is_own_module(module: object, root: Path) -> bool:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return isinstance(file, str) and is_own_file(Path(file), root)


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
