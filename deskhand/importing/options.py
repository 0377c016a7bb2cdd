"""What the user says about a file, and what an import says back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from deskhand.errors import InvalidInput
from deskhand.records.column_types import clip
from deskhand.settings import settings


@dataclass(frozen=True)
class Options:
    encoding: str = "utf-8"
    tabs: Sequence[str] = ()
    header_row: int | None = None
    skip_rows: Collection[str] = ()
    keep_totals: bool = False
    dates: str | None = None
    decimal: str | None = None
    timezone: ZoneInfo = field(default_factory=lambda: settings().timezone)
    types: Mapping[str, str] = field(default_factory=dict)
    empty: Collection[str] = ()
    progress: Callable[[str, float], None] = lambda step, share: None


@dataclass(frozen=True)
class Summary:
    rows: int
    headline: str
    headings: Sequence[str]
    columns: Sequence[Sequence[object]]
    notes: Sequence[str]


def refusal(cause: str, remedy: str) -> InvalidInput:
    return InvalidInput(f"{cause}. Nothing was imported; {remedy}.")


def quoted(text: str) -> str:
    """A file's text in a message: short, and unable to steer the terminal."""
    return repr(clip(text, 60))


def listed(items: Sequence[object], most: int = 8) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
