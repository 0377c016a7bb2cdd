"""Locates the active metrics file."""

from pathlib import Path

from deskhand import layout

FILE = Path("tools/metrics.yaml")


def in_force(own: Path | None = None) -> Path:
    """Return the metrics file to use: the project's `own`, if it has one.

    The built-in project uses the current folder's file, which `metrics init` writes.
    """
    shipped = layout.carried() / FILE
    if own and own.resolve() != shipped:
        return own
    return FILE.absolute() if FILE.exists() or (layout.own() and not own) else shipped
