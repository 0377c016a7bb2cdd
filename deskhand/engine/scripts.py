"""The Lua scripts in `lua/`, one for each change of state.

`_shared.lua` heads every script. A line such as `-- include _dropping.lua` stands for a part that few need.
"""

import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha1
from pathlib import Path

Command = tuple[str | bytes | int | float, ...]

_FOLDER = Path(__file__).with_name("lua")


class TellsRepeats(str):
    """An argument that gets a + after it when its command is sent again."""


@cache
def _sources() -> dict[str, bytes]:
    shared = (_FOLDER / "_shared.lua").read_bytes()
    return {path.stem: _with_parts(shared + path.read_bytes()) for path in _FOLDER.glob("[a-z]*.lua")}


def _with_parts(text: bytes) -> bytes:
    def part(line: re.Match[bytes]) -> bytes:
        return _with_parts((_FOLDER / line[1].decode()).read_bytes())

    return re.sub(rb"(?m)^-- include (\S+)$", part, text)


@cache
def _sha(name: str) -> str:
    return sha1(_sources()[name], usedforsecurity=False).hexdigest()


def script(name: str, *arguments: str | bytes | int | float) -> Command:
    return ("EVALSHA", _sha(name), 0, *arguments)


def as_words(commands: Iterable[Command]) -> list[str | bytes | int | float]:
    """For a script that runs commands: each as its length and its words."""
    words: list[str | bytes | int | float] = []
    for command in commands:
        words += (len(command), *command)
    return words


def as_repeated(command: Command) -> Command:
    """The command as it is sent after a try that Redis may have run."""
    return tuple(f"{word}+" if isinstance(word, TellsRepeats) else word for word in command)


def source(name: str) -> bytes:
    return _sources()[name]


def loads_for(batch: list[Command]) -> list[Command]:
    """Return the commands that give Redis the scripts of this batch."""
    used = {command[1] for command in batch if command[0] == "EVALSHA"}
    return [("SCRIPT", "LOAD", source) for name, source in _sources().items() if _sha(name) in used]
