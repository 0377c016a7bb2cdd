"""An import's options, its summary, and helpers for its messages."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from deskhand.errors import InvalidInput
from deskhand.records.column_types import clip
from deskhand.settings import settings


@dataclass(frozen=True)
class Options:
    encoding: str = "utf-8"
    separator: str | None = None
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


def import_failed(cause: str, remedy: str) -> InvalidInput:
    return InvalidInput(f"{cause}. Nothing was imported; {remedy}.")


def quoted(text: str) -> str:
    """Quote a file's text for a message: shortened, and with terminal control characters escaped."""
    return repr(clip(text, 60))


def listed(items: Sequence[object], limit: int = 8) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
