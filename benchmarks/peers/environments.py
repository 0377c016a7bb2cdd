"""A virtual environment for each peer, outside the repository, kept for as long as its pins stay the same."""

import hashlib
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path
from uv import find_uv_bin

from benchmarks.peers.processes import Failed


def python_for(peer, base):
    """The environment's interpreter. `base` is a path or a version, as uv takes it."""
    pins = Path(__file__).with_name("pins") / f"{peer}.txt"
    digest = hashlib.sha256(pins.read_bytes() + base.encode()).hexdigest()[:12]
    folder = user_cache_path("deskhand-benchmarks") / f"{peer}-{digest}"
    python, finished = folder / "bin" / "python", folder / "finished"
    if not finished.exists():
        print(f"Installing {peer} into {folder}", file=sys.stderr)
        _uv(f"Cannot find Python {base}; put it on PATH", "venv", "--clear", "--python", base, folder)
        _uv(f"Cannot install {pins}", "pip", "sync", "--compile-bytecode", "--python", python, pins)
        finished.touch()
    return python


def _uv(fault, *arguments):
    done = subprocess.run(
        [find_uv_bin(), "--quiet", "--no-python-downloads", *arguments], capture_output=True, text=True
    )
    if done.returncode:
        raise Failed(f"{fault}, or leave this peer out with `--systems`. uv said:\n{done.stderr[-1000:]}")
