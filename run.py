#!/usr/bin/env python3
"""Run Deskhand from a clone, on a machine that has only Python.

    python3 run.py ask "Where is my order ORD-1001?"    any `deskhand` command
    python3 run.py test                                 the tests; further arguments go to pytest

The first run installs the pinned dependencies into `.venv`.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / "bin" / "python")


def install(pins: Path) -> None:
    stamp = VENV / f"installed-{pins.name}"
    wanted = pins.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {VENV} (only this once)…", file=sys.stderr)
    if not (VENV / "bin" / "uv").exists():
        venv.create(VENV, with_pip=True, symlinks=True)
        constraints = str(ROOT / "requirements-dev.txt")
        subprocess.run([PYTHON, "-m", "pip", "install", "-qq", "-c", constraints, "uv"], check=True)
    uv = [
        PYTHON,
        "-m",
        "uv",
        "pip",
        "install",
        "-q",
        "--system-certs",
        "--compile-bytecode",
        "--python",
        PYTHON,
    ]
    subprocess.run([*uv, "-r", pins.name, "-e", "."], check=True, cwd=ROOT)
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Deskhand needs Python 3.11 or later; run this file with one.")
    testing = arguments[:1] == ["test"]
    try:
        install(ROOT / ("requirements-dev.txt" if testing else "requirements.txt"))
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; fix the cause shown above and run the command again.")
    if testing:
        os.chdir(ROOT)
        # The tests start hundreds of processes. With PYTHONDONTWRITEBYTECODE, each would compile the library.
        subprocess.run([PYTHON, "-m", "compileall", "-q", "deskhand"], check=True)
        os.execv(PYTHON, [PYTHON, "-m", "pytest", "-n", "4", *arguments[1:]])
    os.execv(PYTHON, [PYTHON, "-m", "deskhand", *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
