"""A project's langgraph.json."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dotenv import load_dotenv
from pydantic import BaseModel, ValidationError

from deskhand.errors import ConfigError
from deskhand.layout import MARKER
from deskhand.toolcalls.ledger import DESK_GRAPH


class _Described(BaseModel):
    path: str
    description: str | None = None


class _File(BaseModel):
    graphs: dict[str, str | _Described] = {}
    dependencies: list[str] = []
    env: str | dict[str, str] | None = None
    store: dict[str, Any] | None = None
    auth: Any = None
    encryption: Any = None
    http: dict[str, Any] | None = None


@dataclass(frozen=True)
class Manifest:
    graphs: dict[str, str]
    """By name, as `FILE:VARIABLE` or `MODULE:VARIABLE`."""
    folders: list[Path]
    """Where the project's modules are imported from."""
    unsupported: list[str]
    """What it sets that Deskhand does not honour, each as a sentence with the next step."""
    descriptions: dict[str, str | None]

    def check_supported(self) -> None:
        if self.unsupported:
            raise ConfigError(f"{MARKER} sets {self.unsupported[0]}")

    @property
    def is_plain(self) -> bool:
        """Whether it is a LangGraph project with no desk, whose `agents/` and `tools/` may be anything."""
        return bool(self.graphs) and DESK_GRAPH not in self.graphs


def read_manifest(root: Path) -> Manifest:
    """Also add its `env` to the environment, where that has no value of its own."""
    path = root / MARKER
    try:
        file = _File.model_validate(json.loads(path.read_bytes()) if path.exists() else {})
    except ValidationError as error:
        key = next(iter(error.errors()[0]["loc"]), "graphs")
        raise ConfigError(
            f'{path} has a bad `{key}`; write it as in "graphs": {{"desk": "./graphs/desk.py:graph"}}.'
        ) from None
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path} is not valid JSON ({error}); fix it.") from None
    if isinstance(file.env, str):
        load_dotenv(root / file.env)
    else:
        os.environ.update((file.env or {}) | dict(os.environ))
    local = [(root / each).resolve() for each in file.dependencies if each.startswith(".")]
    # A folder that is itself a package is imported from the one above it.
    folders = [
        each.parent if (each / "__init__.py").exists() and each != root else each for each in (root, *local)
    ]
    folders += [each / "src" for each in folders if (each / "src").is_dir()]
    graphs = {name: each if isinstance(each, str) else each.path for name, each in file.graphs.items()}
    descriptions = {name: each.description for name, each in file.graphs.items() if not isinstance(each, str)}
    return Manifest(graphs, list(dict.fromkeys(folders)), _unsupported(file), descriptions)


def _unsupported(file: _File) -> list[str]:
    found = [
        f"`store.{key}`, which Deskhand's store does not have; remove it." for key in sorted(file.store or {})
    ]
    if file.auth:
        found.append("`auth`, whose handlers Deskhand would not run; remove it, and use `deskhand keys add`.")
    if file.encryption:
        found.append(
            "`encryption`, which Deskhand would not apply; remove it, and encrypt the stores' disks."
        )
    if (file.http or {}).get("app"):
        found.append(
            "`http.app`, whose routes Deskhand would not serve; remove it, and run that app by itself."
        )
    return found
