"""Which metrics file is in force."""

from pathlib import Path

from deskhand import layout

FILE = Path("tools/metrics.yaml")


def in_force(own: Path | None = None) -> Path:
    """A project's `own` file. The built-in project takes the current folder's, which `metrics init` writes."""
    shipped = layout.carried() / FILE
    if own and own.resolve() != shipped:
        return own
    return FILE.absolute() if FILE.exists() or (layout.own() and not own) else shipped
