"""Loading a project of a test's own in this process, where `tools` is otherwise the shipped one."""

import sys
from contextlib import contextmanager

from deskhand import layout


@contextmanager
def other_project():
    """Inside, `tools` is imported anew, from whichever project is loaded first."""

    def take_out():
        return {
            name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "tools"
        }

    path, shipped = list(sys.path), take_out()
    try:
        yield
    finally:
        take_out()
        sys.modules.update(shipped)
        sys.path[:] = path


def write_project(folder, tools, listed="[]"):
    """The least that loads: one module of tools, and one agent."""
    files = {
        layout.MARKER: "{}",
        "tools/__init__.py": "",
        "tools/own.py": tools,
        "agents/clerk.md": f"---\ndescription: A clerk.\ntools: {listed}\n---\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
