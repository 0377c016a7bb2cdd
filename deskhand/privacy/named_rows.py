"""Carries the names of a named tuple's fields, which JSON drops, from a Python value to the mask."""

from collections import deque
from collections.abc import ItemsView, Iterable, KeysView, Mapping, ValuesView
from typing import Any

_SCALARS = frozenset({str, int, float, bool, type(None)})


class NamedRow(list[Any]):
    """A named tuple's JSON form. It equals a plain list, and is encoded as one."""

    def __init__(self, cells: Iterable[Any], names: tuple[str, ...]) -> None:
        super().__init__(cells)
        self._fields = names


def with_names(plain: Any, value: Any) -> Any:
    """Put a `NamedRow` in `plain`, the JSON form of `value`, wherever `value` has a named tuple."""
    if not isinstance(plain, list | dict):
        return plain
    if isinstance(plain, dict):
        if not _SCALARS.issuperset(map(type, plain.values())):
            members = _members(value, plain)
            for key in plain.keys() & members.keys():
                plain[key] = with_names(plain[key], members[key])
        return plain
    value = getattr(value, "root", value)
    is_collection = isinstance(value, list | tuple | set | frozenset | deque | KeysView | ValuesView)
    if not is_collection or len(value) != len(plain):
        return plain
    items = list(map(with_names, plain, value))
    return NamedRow(items, value._fields) if hasattr(value, "_fields") else items


def without_names(plain: Any) -> Any:
    """Return JSON with plain lists only, as it is stored."""
    if isinstance(plain, dict):
        return {key: without_names(each) for key, each in plain.items()}
    return [without_names(each) for each in plain] if isinstance(plain, list) else plain


def _members(value: Any, plain: dict[str, Any]) -> dict[str, Any]:
    """Return what a dict, dataclass or model holds, by the keys of its JSON form."""
    if isinstance(value, ItemsView):
        value = dict(value)
    if isinstance(value, Mapping):
        return dict(zip(plain, value.values(), strict=True)) if len(value) == len(plain) else dict(value)
    kind = type(value)
    if getattr(kind, "__pydantic_root_model__", False):
        return _members(value.root, plain)
    names = {key: key for key in plain}
    for declared in ("__pydantic_fields__", "__pydantic_computed_fields__"):
        for name, field in getattr(kind, declared, {}).items():
            names[getattr(field, "serialization_alias", None) or field.alias or name] = name
    return {key: getattr(value, names[key], None) for key in plain if isinstance(plain[key], list | dict)}
