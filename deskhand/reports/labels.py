"""Formats names, values and dates for display."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any
from unicodedata import east_asian_width

# XML cannot carry control characters, and direction marks would turn the neighbouring text around.
_UNPRINTABLE = re.compile("[\\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")


def label(value: Any) -> str:
    return _UNPRINTABLE.sub(" ", "" if value is None else str(value)).strip() or "(empty)"


def heading(name: str) -> str:
    words = label(name.replace("_", " "))
    return words[0].upper() + words[1:]


def title(metrics: Sequence[str], by: Sequence[str]) -> str:
    return heading(" by ".join(" and ".join(names) for names in (metrics, by) if names))


def dates(about: Mapping[str, Any]) -> str:
    return f"{about['start']} to {about['end']} ({about['timezone']})" if about["start"] else "All time"


def filters(about: Mapping[str, Any]) -> list[str]:
    lines = [f"{heading(name)}: {_listed(kept)}" for name, kept in about.get("where", {}).items()]
    if "limited_to" in about:
        lines.insert(0, f"Only {label(about['limited_to'])}")
    return [*lines, f"Top {about['top']}"] if "top" in about else lines


def totals(about: Mapping[str, Any]) -> list[str]:
    return [
        f"{heading(name)}: {f'{value:,f}' if isinstance(value, Decimal) else label(value)}"
        for name, value in about.get("totals", {}).items()
    ]


def caveats(about: Mapping[str, Any]) -> list[str]:
    """Return an answer's notes, except the one on its row cap: charts and comparisons add their own."""
    return [note for note in about.get("notes", ()) if not note.startswith("Only the first")]


def _listed(kept: Any) -> str:
    if isinstance(kept, Mapping):
        return ", ".join(f"{test} {_listed(value)}" for test, value in kept.items())
    return ", ".join(map(_listed, kept)) if isinstance(kept, list) else label(kept)


def width(text: str) -> float:
    """Estimate the width in ems, in any common sans-serif font, erring on the wide side."""
    return sum(map(_char_width, text))


def _char_width(char: str) -> float:
    if east_asian_width(char) in "WF" or char in "MWmw@%…":
        return 1
    return 0.72 if char.isupper() else 0.58


def shortened(text: str, ems: float) -> str:
    """Cut in the middle, since names that start alike often differ at the end."""
    if width(text) <= ems:
        return text
    kept = int(ems)
    while kept and width(cut := f"{text[:kept]}…{text[-kept:]}") > ems:
        kept -= 1
    return cut
