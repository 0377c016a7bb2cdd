"""Tables in which a field's name stands in a row, as after pandas' `T`, `stack` and `melt`.

Masking reads only keys, so a cell beside "phone" is given as `{"phone": cell}`.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

from deskhand.privacy.fields import field_named
from deskhand.privacy.labels import KEEP

_HEADS_FIELD_NAMES = re.compile(r"(?:variable|index|level|field|column|attribute|key)(?:_name|_\d+)?", re.I)
_MAX_NAME_WORDS = 3


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[Any]
    is_numeric: bool
    is_nameless: bool
    """Its heading, such as `value` or 0, does not say what it holds."""


def is_sensitive(name: str) -> bool:
    field = field_named(name)
    return field.secret or field.secret_by_value or bool(field.label and field.label.kind not in ("", KEEP))


def under_field_names(index: list[Column], columns: list[Column]) -> list[Column]:
    """Return the columns, with each cell under the personal or secret field's name that stands to its left.

    A `channel` of "mobile" or a `topic` of "password" names no field. So under a heading that is not known to hold
    fields' names, they count only for text in a nameless column.
    """
    has_nameless_text = any(map(_is_nameless_text, columns))
    certain: dict[int, str] = {}
    possible: dict[int, str] = {}
    changed = []
    for at, column in enumerate([*index, *columns]):
        if at >= len(index):
            names = possible if _is_nameless_text(column) else {} if _is_figures(column) else certain
            cells = [{names[row]: cell} if row in names else cell for row, cell in enumerate(column.cells)]
            changed.append(replace(column, cells=cells))
        if _HEADS_FIELD_NAMES.fullmatch(column.name):
            certain |= _sensitive_names_in(column)
            possible |= certain
        elif has_nameless_text:
            possible = _sensitive_names_in(column) | possible
    return changed


def _sensitive_names_in(column: Column) -> dict[int, str]:
    return {
        row: cell
        for row, cell in enumerate(column.cells)
        if isinstance(cell, str) and cell.count(" ") < _MAX_NAME_WORDS and is_sensitive(cell)
    }


def _is_nameless_text(column: Column) -> bool:
    return column.is_nameless and not column.is_numeric


def _is_figures(column: Column) -> bool:
    """Whether its own heading says so, as `revenue` and `count` do."""
    label = field_named(column.name).label
    return column.is_numeric and not column.is_nameless and label is not None and label.kind == KEEP
