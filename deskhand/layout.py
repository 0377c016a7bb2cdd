"""Where a project's folders are: in the current folder, or carried inside the package."""

import shutil
from pathlib import Path
from secrets import token_hex

from deskhand.errors import ConfigError

MARKER = "langgraph.json"
ID_FILE = "deskhand.id"
FOLDERS = ("graphs", "agents", "tools", "workers", "knowledge", "evals")
_STARTERS = {
    ".gitignore": ".env\n.deskhand/\n.langgraph_api/\n__pycache__/\n",
    ".env": (
        "# With no model set, the offline model answers.\n"
        "# DESKHAND_MODEL=\n# OPENAI_API_KEY=\n# OPENAI_BASE_URL=\n\n"
        "# With neither of these set, Deskhand runs its own Redis, and SQLite with a sample shop.\n"
        "# DESKHAND_REDIS_URL=\n# DESKHAND_DATABASE_URL=\n"
    ),
}


def carried() -> Path:
    """The project that comes with Deskhand. An editable install has it beside the package."""
    package = Path(__file__).resolve().parent
    return package / "_project" if (package / "_project").is_dir() else package.parent


def own() -> Path | None:
    """The user's project, if the current folder is one."""
    return Path.cwd().resolve() if Path(MARKER).is_file() else None


def root() -> Path:
    """The project that commands run on."""
    return own() or carried()


def project_id(folder: Path) -> str:
    """By which a desk knows its project, wherever that is deployed."""
    file = folder / ID_FILE
    if file.is_file():
        return file.read_text(encoding="utf-8-sig").strip()
    return "built-in" if folder == carried() else ""


def copy_out(target: Path) -> None:
    """Start a project from the carried one. No file of the user's is overwritten."""
    # `metrics init` may have come first.
    drafted = {path.name for path in (target / "tools").glob("*")} == {"metrics.yaml"}
    # Articles of the user's own are not mixed with the sample shop's.
    folders = [name for name in FOLDERS if not (name == "knowledge" and (target / name).is_dir())]
    for name in (MARKER, *folders):
        if (target / name).exists() and not (drafted and name == "tools"):
            raise ConfigError(f"{target / name} already exists; choose a new or empty folder.")
    try:
        for folder in folders:
            # Contents only: an installed package may be read-only, and the copy is there to be edited.
            for source in (carried() / folder).rglob("*"):
                copy = target / source.relative_to(carried())
                if source.suffix in (".py", ".md", ".yaml") and not copy.exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, copy)
        shutil.copyfile(carried() / MARKER, target / MARKER)
        for name, text in (_STARTERS | {ID_FILE: f"{token_hex(16)}\n"}).items():
            if not (target / name).exists():
                (target / name).touch(mode=0o600 if name == ".env" else 0o666)
                (target / name).write_text(text)
    except OSError as error:
        raise ConfigError(f"Cannot write to {target} ({error.strerror}); choose another folder.") from None
