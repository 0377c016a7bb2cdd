"""Importing a project's modules, and naming the place when one fails."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from deskhand.codec import digest
from deskhand.errors import ConfigError, DeskhandError
from deskhand.serde.allowed import allow_project, is_own_file


def put_on_path(folders: Sequence[Path]) -> None:
    """First, or another package called `tools` would win."""
    names = list(map(str, folders))
    sys.path[:] = [*names, *(each for each in sys.path if each not in names)]
    for folder in folders:
        allow_project(folder)


def import_file(path: Path, folders: Sequence[Path]) -> ModuleType:
    """Import it under the name that the project's other modules know it by, from the nearest of these folders."""
    for folder in sorted(folders, key=lambda each: -len(each.parts)):
        if path.is_relative_to(folder) and not (folder / "__init__.py").exists():
            parts = path.relative_to(folder).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if all("." not in part for part in parts) and _is_free(parts[0], folder):
                return import_module(name)
    # The name is in the threads that hold one of its classes, so it must not depend on where the project is.
    name = f"deskhand_graph_{digest(path.parts[-2:])[:8]}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec
        assert spec.loader
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


@contextmanager
def blaming(root: Path, path: Path) -> Iterator[None]:
    """Turn whatever a project's file raises into one sentence that names the place."""
    try:
        yield
    except Exception as error:
        place = str(path.relative_to(root) if path.is_relative_to(root) else path)
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno))
        for file, line in frames:
            # In a clone, the library is in the project's folder too.
            if is_own_file(Path(file), root) and not Path(file).is_relative_to(root / "deskhand"):
                place = f"{Path(file).relative_to(root)}, line {line}"
        kind = "" if isinstance(error, DeskhandError) else f"{type(error).__name__}: "
        raise ConfigError(f"{place}: {kind}{error}") from error


def _is_free(top: str, folder: Path) -> bool:
    """Whether importing this name gives what is in the folder, and not another module of that name."""
    spec = sys.modules[top].__spec__ if top in sys.modules else PathFinder.find_spec(top)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(place and Path(place).is_relative_to(folder) for place in places)
