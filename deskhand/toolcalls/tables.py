"""Plain forms of tables, rows and numbers from pandas, NumPy, sqlite3 and SQLAlchemy.

Each cell ends up under its column's name, which masking reads. None of these libraries is imported: a value can come
only from one that is loaded.
"""

import copy
import math
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel

from deskhand.privacy.fields import field_named
from deskhand.privacy.labels import KEEP

_SCALARS = frozenset({str, int, bool, type(None)})


def plain_form(value: Any) -> Any:
    """Return what to serialise in the value's place, or `NotImplemented`."""
    if is_a(value, "pandas", "DataFrame"):
        names = [_column_name(each) for each in value.columns]
        columns = [_cells(value.iloc[:, at]) for at in range(len(names))]
        return _table(value.index, names, columns)
    if is_a(value, "pandas", "Series"):
        return _series(value)
    if is_a(value, "pandas", "MultiIndex"):
        return plain_form(value.to_frame(index=False))
    if is_a(value, "pandas", "Index") or is_a(value, "pandas.api.extensions", "ExtensionArray"):
        return _series(sys.modules["pandas"].Series(value))
    if is_a(value, "pandas", "Period") or is_a(value, "pandas", "Interval"):
        return str(value)
    if is_a(value, "numpy", "ndarray") or is_a(value, "numpy", "generic"):
        return _from_numpy(value)
    if is_a(value, "sqlite3", "Row"):
        return dict(zip(_distinct(value.keys()), value, strict=True))
    if is_a(value, "sqlalchemy.engine", "Row"):
        return dict(zip(_distinct(value._fields), value, strict=False))
    if is_a(value, "sqlalchemy.engine", "RowMapping"):
        return dict(zip(_distinct(value.keys()), value.values(), strict=False))
    if isinstance(value, Mapping):
        return dict(value)
    return None if _is_missing(value) else NotImplemented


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


def _table(index: Any, names: list[str], columns: list[list[Any]]) -> Any:
    """Return a list of rows, or a dict of them if they have labels such as `mean`, or `phone` after `.T`."""
    has_labels = _has_labels(index)
    if not has_labels and not _only_counts(index):
        names = [*(_column_name("index" if each is None else each) for each in index.names), *names]
        columns = [*(_cells(index.get_level_values(at)) for at in range(index.nlevels)), *columns]
    keys = _distinct(names)
    rows = [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
    return dict(zip(_distinct(index), rows, strict=False)) if has_labels else rows


def _series(series: Any) -> Any:
    """It may be a column, whose name matters, or a row, whose labels do."""
    name = "value" if series.name is None else _column_name(series.name)
    if _has_labels(series.index) and not _is_sensitive(name):
        return dict(zip(_distinct(series.index), _cells(series), strict=True))
    if _only_counts(series.index):
        return _cells(series) if series.name is None else {name: _cells(series)}
    return _table(series.index, [name], [_cells(series)])


def _has_labels(index: Any) -> bool:
    return index.name is None and len(index) > 0 and all(isinstance(each, str) for each in index)


def _only_counts(index: Any) -> bool:
    return index.name is None and all(type(each) is int and each == at for at, each in enumerate(index))


def _column_name(label: Any) -> str:
    """Join the levels of a name such as ("phone", "first"). Masking goes by its end, so the telling one goes last."""
    levels = [str(each) for each in label] if isinstance(label, tuple) else [str(label)]
    return " ".join(sorted(filter(None, levels), key=_is_sensitive))


def _is_sensitive(name: str) -> bool:
    field = field_named(name)
    return field.secret or field.secret_by_value or bool(field.label and field.label.kind not in ("", KEEP))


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
