"""Reads `tools/mcp.yaml`: the servers, and the options of each of their tools."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from deskhand.errors import ConfigError, suggest

FILE = "tools/mcp.yaml"
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class _Strict(BaseModel):
    """A misspelt or empty key is refused, because it may be the one that asks for approval."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict | None):
            raise ValueError("It needs `key: value` pairs.")
        for key, value in (given or {}).items():
            if key not in cls.model_fields:
                raise ValueError(f"There is no key {key!r}. {suggest(str(key), cls.model_fields)}")
            if value is None:
                raise ValueError(f"`{key}` is empty; give it a value, or leave it out.")
        return given or {}


class ToolConfig(_Strict):
    """All but the last two are options of `Tool`, which checks them and has their defaults."""

    name: str | None = None
    description: str | None = None
    read_only: bool | None = None
    idempotent: bool | None = None
    slow: bool | None = None
    approval: str | None = None
    roles: list[str] | None = None
    timeout: float | None = Field(None, allow_inf_nan=False)
    retries: int | None = None
    examples: list[str] | None = None
    counterexamples: list[str] | None = None
    unmasked: list[str] | None = None
    atomic: bool = Field(False, exclude=True)
    user_argument: str | None = Field(None, exclude=True)


class ServerConfig(_Strict):
    command: list[str] = Field([], repr=False)
    env: dict[str, str] = Field({}, repr=False)
    url: str = Field("", repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    tools: dict[str, ToolConfig] = Field(min_length=1)

    @field_validator("command", "env", "url", "headers")
    @classmethod
    def _from_environment(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: _expand_variables(each) for key, each in value.items()}
        return (
            [_expand_variables(each) for each in value]
            if isinstance(value, list)
            else _expand_variables(value)
        )

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        is_stdio = self.command and not (self.url or self.headers)
        is_http = self.url and not (self.command or self.env)
        if not (is_stdio or is_http):
            raise ValueError("Give either `command`, with any `env`, or `url`, with any `headers`.")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("`url` must start with http:// or https://.")
        return self


class _File(_Strict):
    servers: dict[str, ServerConfig] = {}


def read_servers(path: Path) -> dict[str, ServerConfig]:
    try:
        servers = _File.model_validate(yaml.safe_load(path.read_bytes())).servers
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + 1}" if mark else ""
        raise ConfigError(
            f"Its YAML is broken{where}; save it as UTF-8, and put text that holds `:` or `${{…}}` in quotes."
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        why = first["ctx"]["error"] if first["type"] == "value_error" else f"{first['msg']}."
        raise ConfigError(f"{'.'.join(map(str, first['loc'])) or 'top level'}: {why}") from None
    if servers and not find_spec("mcp"):
        raise ConfigError("MCP servers need the MCP SDK; install Deskhand with its extra, `deskhand[mcp]`.")
    return servers


def _expand_variables(text: str) -> str:
    for name in _VARIABLE.findall(text):
        if not os.environ.get(name):
            raise ValueError(f"{name} is not set; set it in the environment or .env.")
    return _VARIABLE.sub(lambda found: os.environ[found[1]], text)
