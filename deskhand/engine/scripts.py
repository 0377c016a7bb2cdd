"""The Lua scripts in `lua/`, one for each change of state."""

from functools import cache
from hashlib import sha1
from pathlib import Path

Command = tuple[str | bytes | int | float, ...]

_FOLDER = Path(__file__).with_name("lua")


@cache
def _sources() -> dict[str, bytes]:
    shared = (_FOLDER / "_shared.lua").read_bytes()
    return {path.stem: shared + path.read_bytes() for path in _FOLDER.glob("[a-z]*.lua")}


@cache
def _sha(name: str) -> str:
    return sha1(_sources()[name], usedforsecurity=False).hexdigest()


def script(name: str, *arguments: str | bytes | int | float) -> Command:
    return ("EVALSHA", _sha(name), 0, *arguments)


def source(name: str) -> bytes:
    return _sources()[name]


def load_all() -> list[Command]:
    return [("SCRIPT", "LOAD", source) for source in _sources().values()]
