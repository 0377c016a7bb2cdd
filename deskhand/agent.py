"""An agent: a prompt, the tools it may call, and who may use it."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from deskhand.codec import wire_name
from deskhand.errors import ConfigError, suggest
from deskhand.llm.model_options import SAMPLING
from deskhand.output import Output
from deskhand.toolcalls.from_langchain import is_langchain_tool
from deskhand.toolcalls.tool import AnyTool, Tool

_RESERVED = {"router", "tools", "approval", "hand_off"}
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,49}")
_FILE = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)


class AgentOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    description: str = Field(min_length=1)
    roles: frozenset[str] = frozenset()
    max_calls: int = Field(30, gt=0)
    model: Any = None
    """A model's name, or a LangChain chat model."""
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, gt=0)
    stop: str | list[str] | None = None
    extra_body: dict[str, Any] | None = None
    parallel_tool_calls: bool | None = None
    tool_format: Literal["native", "text"] = "native"
    check_figures: bool = False
    stream: bool = True
    output: Any = None


class Agent:
    """The keywords are the keys of an agent's file. One that stands in a module of `tools/` is found."""

    def __init__(self, name: str, prompt: str = "", tools: Iterable[AnyTool] = (), **options: Any) -> None:
        if not _NAME.fullmatch(name) or name in _RESERVED:
            raise ConfigError(
                f"An agent cannot be called {name!r}; use up to 50 letters, digits, `_` or `-`, "
                f"and none of {', '.join(sorted(_RESERVED))}."
            )
        if unknown := options.keys() - AgentOptions.model_fields.keys():
            key = min(unknown)
            raise ConfigError(
                f"Agent {name!r} has no key {key!r}. {suggest(key, [*AgentOptions.model_fields, 'tools'])}"
            )
        try:
            self.options = AgentOptions(**options)
        except ValidationError as error:
            first = error.errors()[0]
            raise ConfigError(f"Agent {name!r} has a bad `{first['loc'][0]}`: {first['msg']}.") from None
        _check_model(name, self.options)
        if "roles" in options and not self.options.roles:
            raise ConfigError(f"`roles` is empty; list who may use {name!r}, or leave it out to let anyone.")
        self.name, self.prompt = name, prompt.strip()
        self.description, self.roles = self.options.description, self.options.roles
        self.output = None if self.options.output is None else Output(name, self.options.output)
        self.tools: dict[str, AnyTool] = {}
        for each in tools:
            self.add_tool(each)

    def add_tool(self, tool: AnyTool) -> AnyTool:
        if is_langchain_tool(tool):
            tool = Tool(tool)
        if not isinstance(tool, Tool):
            raise ConfigError(f"Agent {self.name!r} was given {tool!r}, which is no tool. Put `@tool` on it.")
        if any(name != tool.name and wire_name(name) == wire_name(tool.name) for name in self.tools):
            raise ConfigError(f"A model would see two tools as {wire_name(tool.name)!r}; rename one.")
        self.tools[tool.name] = tool
        return tool

    def allows(self, roles: Collection[str]) -> bool:
        return not self.roles or not self.roles.isdisjoint(roles)

    def tools_for(self, roles: Collection[str]) -> list[AnyTool]:
        return [tool for tool in self.tools.values() if tool.allows(roles)]


def _check_model(agent: str, options: AgentOptions) -> None:
    if options.model is None or isinstance(options.model, str):
        return
    from langchain_core.language_models import BaseChatModel

    if not isinstance(options.model, BaseChatModel):
        raise ConfigError(
            f"Agent {agent!r} has a bad `model`; give a model's name, or a LangChain chat model with nothing bound."
        )
    for key in (*SAMPLING, "extra_body"):
        if getattr(options, key) is not None:
            raise ConfigError(f"Agent {agent!r} has a chat model of its own; set `{key}` on that model.")


def read_agent(path: Path, tools: Mapping[str, AnyTool], unusable: Mapping[str, str] | None = None) -> Agent:
    """Read a Markdown file: YAML between `---` lines, then the prompt. `unusable` says why a tool is missing."""
    try:
        parts = _FILE.fullmatch(path.read_text(encoding="utf-8-sig"))
        head = parts and yaml.safe_load(parts[1])
    except UnicodeDecodeError:
        raise ConfigError("The file is not UTF-8; save it as UTF-8.") from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "an odd character")
        where = f" on line {mark.line + 2}" if mark else ""
        raise ConfigError(
            f"Its YAML is broken{where} ({problem}); put text that holds `:` in quotes."
        ) from None
    if not parts or not isinstance(head, dict):
        raise ConfigError("An agent's file starts with `description:` and `tools:` between two `---` lines.")

    options = {str(key).strip().lower(): value for key, value in head.items()}
    if misplaced := options.keys() & {"name", "prompt"}:
        raise ConfigError(
            f"Remove `{min(misplaced)}:`; the file's name is the agent's, and its body is the prompt."
        )
    if "roles" in options:
        options["roles"] = _names("roles", options["roles"])
    names = _names("tools", options.pop("tools", None))
    for name in names:
        if unusable and name in unusable:
            raise ConfigError(unusable[name])
        if name not in tools:
            raise ConfigError(f"There is no tool {name!r} in tools/. {suggest(name, tools)}")
    return Agent(path.stem, parts[2], [tools[name] for name in names], **options)


def _names(key: str, value: object) -> list[str]:
    """A YAML list, or names with commas between them."""
    items = [value] if isinstance(value, str) else value or []
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ConfigError(f"`{key}` must be a list of names, as in `{key}: [one, two]`.")
    return [name for item in items for name in re.findall(r"[^\s,，、;]+", item)]
