"""Plain forms of tables, rows and numbers from pandas, NumPy, SQLAlchemy and the standard library.

Each cell ends up under its column's name, which masking reads. None of these libraries is imported: a value can come
only from one that is loaded.
"""

import copy
import math
import sys
from collections import Counter
from collections.abc import ItemsView, Iterable, KeysView, Mapping, ValuesView
from dataclasses import fields, is_dataclass
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from deskhand.toolcalls.long_tables import Column, is_sensitive, under_field_names

_SCALARS = frozenset({str, int, bool, type(None)})
_SIZED = (
    ("pandas", "DataFrame"),
    ("pandas", "Series"),
    ("pandas", "Index"),
    ("pandas.api.extensions", "ExtensionArray"),
    ("numpy", "ndarray"),
)


def plain_form(value: Any) -> Any:
    """Return what to serialise in the value's place, or `NotImplemented`."""
    if is_a(value, "pandas", "DataFrame"):
        return _frame(value)
    if is_a(value, "pandas", "Series"):
        return _series(value)
    if is_a(value, "pandas", "MultiIndex"):
        return plain_form(value.to_frame(index=False))
    if is_a(value, "pandas", "Index") or is_a(value, "pandas.api.extensions", "ExtensionArray"):
        return _series(sys.modules["pandas"].Series(value))
    if is_a(value, "pandas", "Period") or is_a(value, "pandas", "Interval"):
        return str(value)
    if is_a(value, "numpy", "dtype") or is_a(value, "pandas.api.extensions", "ExtensionDtype"):
        return str(value)
    if is_a(value, "numpy", "matrix"):  # Each of its rows is a matrix again.
        return _from_numpy(value.A)
    if is_a(value, "numpy", "ndarray") or is_a(value, "numpy", "generic"):
        return _from_numpy(value)
    if is_a(value, "sqlite3", "Row"):
        return dict(zip(_distinct(value.keys()), value, strict=True))
    if is_a(value, "sqlalchemy.engine", "Row"):
        return dict(zip(_distinct(value._fields), value, strict=False))
    if is_a(value, "sqlalchemy.engine", "RowMapping"):
        return dict(zip(_distinct(value.keys()), value.values(), strict=False))
    if is_a(state := getattr(value, "_sa_instance_state", None), "sqlalchemy.orm", "InstanceState"):
        return _loaded_columns(state)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, ItemsView | SimpleNamespace):
        return without_nat(dict(value) if isinstance(value, ItemsView) else vars(value))
    if isinstance(value, KeysView | ValuesView | range):
        return without_nat(list(value))
    return None if _is_missing(value) else NotImplemented


def has_more_cells(value: Any, limit: int) -> bool:
    """Say so without converting the value."""
    if isinstance(value, range):
        return bool(value[limit:])
    is_table = any(is_a(value, *kind) for kind in _SIZED)
    return is_table and value.size > limit


def is_a(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def without_nat(value: Any) -> Any:
    """Return a copy with None for pandas' NaT, which passes for a datetime and so breaks the serialiser."""
    if "pandas" not in sys.modules:
        return value
    if isinstance(value, Mapping) and not is_a(value, "sqlalchemy.engine", "RowMapping"):
        return {without_nat(key): without_nat(each) for key, each in value.items()}
    for kind in (list, tuple, set, frozenset):
        if isinstance(value, kind):
            return getattr(value, "_make", kind)(map(without_nat, value))
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: without_nat(each) for name, each in value})
    if is_dataclass(value) and not isinstance(value, type):
        value = copy.copy(value)
        for field in fields(value):
            object.__setattr__(value, field.name, without_nat(getattr(value, field.name)))
    return None if _is_missing(value) else value


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _cell(value: Any) -> Any:
    """In a table or an array, NaN stands for a missing value."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return without_nat(value._asdict())
    if is_a(value, "numpy", "generic"):
        value = _from_numpy(value)
    return None if _is_missing(value) or (isinstance(value, float) and math.isnan(value)) else value


def _cells(column: Any) -> list[Any]:
    # Its own iterator would widen a float32 of 0.1 to 0.10000000149.
    return list(map(_cell, column.array if column.dtype.kind == "f" else column))


def _frame(frame: Any) -> Any:
    columns = [
        _column(label, frame.iloc[:, at], is_data=any(frame.columns.names))
        for at, label in enumerate(frame.columns)
    ]
    if not any(is_sensitive(str(name)) for name in frame.columns.names):
        return _table(frame.index, columns)
    # After `pivot(columns="phone")` the headings are personal data. A row for each cell puts them under that name.
    height, width = frame.shape
    across = _levels(frame.index.repeat(width)) + _levels(frame.columns[list(range(width)) * height])
    cells = [cell for row in zip(*(each.cells for each in columns), strict=True) for cell in row]
    values = Column("value", cells, all(each.is_numeric for each in columns), is_nameless=True)
    return _rows(across + under_field_names(across, [values]))


def _column(label: Any, series: Any, *, is_data: bool = False) -> Column:
    """The label `is_data` if it was a cell before the table was turned."""
    is_nameless = is_data or label == "value" or not isinstance(label, str | tuple)
    return Column(_column_name(label), _cells(series), series.dtype.kind in "biuf", is_nameless)


def _levels(index: Any) -> list[Column]:
    return [
        _column("index" if name is None else name, index.get_level_values(at))
        for at, name in enumerate(index.names)
    ]


def _table(index: Any, columns: list[Column]) -> Any:
    """Return a list of rows, or a dict of them if they have labels such as `mean`, or `phone` after `.T`."""
    levels = [] if _is_row_numbers(index) else _levels(index)
    columns = under_field_names(levels, columns)
    if _has_labels(index):
        return dict(zip(_distinct(index), _rows(columns), strict=False))
    return _rows(levels + columns)


def _rows(columns: list[Column]) -> list[dict[str, Any]]:
    keys = _distinct(each.name for each in columns)
    return [dict(zip(keys, row, strict=True)) for row in zip(*(each.cells for each in columns), strict=True)]


def _series(series: Any) -> Any:
    """It may be a column, whose name matters, or a row, whose labels do."""
    name = "value" if series.name is None else _column_name(series.name)
    if _has_labels(series.index) and not is_sensitive(name):
        return dict(zip(_distinct(series.index), _cells(series), strict=True))
    if _is_row_numbers(series.index):
        return _cells(series) if series.name is None else {name: _cells(series)}
    return _table(series.index, [_column(name if series.name is None else series.name, series)])


def _has_labels(index: Any) -> bool:
    return index.name is None and len(index) > 0 and all(isinstance(each, str) for each in index)


def _is_row_numbers(index: Any) -> bool:
    return index.name is None and all(type(each) is int and each == at for at, each in enumerate(index))


def _column_name(label: Any) -> str:
    """Join the levels of a name such as ("phone", "first"). Masking goes by its end, so the telling one goes last."""
    levels = [str(each) for each in label] if isinstance(label, tuple) else [str(label)]
    return " ".join(sorted(filter(None, levels), key=is_sensitive))


def _distinct(names: Iterable[Any]) -> list[str]:
    """A join may give two columns one name. The second becomes `id (2)`."""
    counts: Counter[str] = Counter()
    keys: dict[str, None] = {}
    for name in map(str, names):
        key = name
        while key in keys:
            counts[name] += 1
            key = f"{name} ({counts[name] + 1})"
        keys[key] = None
    return list(keys)


def _loaded_columns(state: Any) -> dict[str, Any]:
    """Return an ORM instance's columns, with no query. After a commit it may know only its primary key."""
    mapper = state.mapper
    keys = (mapper.get_property_by_column(each).key for each in mapper.primary_key)
    loaded = dict(zip(keys, state.identity or (), strict=False)) | state.dict
    shown = {}
    for attribute in mapper.column_attrs:
        if attribute.key in loaded:
            stored_as = str(getattr(attribute.columns[0], "name", ""))
            is_renamed = is_sensitive(stored_as) and not is_sensitive(attribute.key)
            shown[stored_as if is_renamed else attribute.key] = loaded[attribute.key]
    return shown


def _from_numpy(value: Any) -> Any:
    kind = value.dtype.kind
    if value.ndim:
        return list(map(_cell, value.tolist() if kind in "biuU" else value))
    if is_a(value, "numpy", "ndarray"):
        return None if is_a(value, "numpy.ma.core", "MaskedConstant") else _cell(value[()])
    if value.dtype.names:
        return {name: _cell(value[name]) for name in value.dtype.names}
    if kind == "f":
        return float(str(value))
    if kind == "c":
        return str(value)
    if kind in "mM" and isinstance(value.item(), int):  # Finer than a microsecond, or in months.
        is_fine = sys.modules["numpy"].datetime_data(value.dtype)[0] in ("ns", "ps", "fs", "as")
        return value.astype(f"{kind}8[us]").item() if is_fine else str(value)
    return value.item()
