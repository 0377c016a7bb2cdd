"""The Lua scripts in `lua/`, one for each change of state.

`_shared.lua` heads every script. A line such as `-- include _dropping.lua` stands for a part that few need.
"""

import re
from functools import cache
from hashlib import sha1
from pathlib import Path

Command = tuple[str | bytes | int | float, ...]

_FOLDER = Path(__file__).with_name("lua")


@cache
def _sources() -> dict[str, bytes]:
    shared = (_FOLDER / "_shared.lua").read_bytes()
    return {path.stem: _with_parts(shared + path.read_bytes()) for path in _FOLDER.glob("[a-z]*.lua")}


def _with_parts(text: bytes) -> bytes:
    return re.sub(rb"(?m)^-- include (\S+)$", lambda line: (_FOLDER / line[1].decode()).read_bytes(), text)


@cache
def _sha(name: str) -> str:
    return sha1(_sources()[name], usedforsecurity=False).hexdigest()


def script(name: str, *arguments: str | bytes | int | float) -> Command:
    return ("EVALSHA", _sha(name), 0, *arguments)


def source(name: str) -> bytes:
    return _sources()[name]


def load_all() -> list[Command]:
    return [("SCRIPT", "LOAD", source) for source in _sources().values()]
