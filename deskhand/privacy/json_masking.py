"""Masks JSON, taking the names of its fields as evidence."""

import json
import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from deskhand.privacy.fields import field_named
from deskhand.privacy.labels import KEEP, NO_LABEL, Label
from deskhand.privacy.lazy import pattern
from deskhand.privacy.text import Replace, fold, mask_labelled, redact

_MIN_DIGITS = {"PHONE": 7, "CARD": 12, "ID": 5, "SSN": 5}
_PROSE = pattern(r"\s[A-Za-z]|[A-Za-z]\s|[一-鿿]")
_JUST_A_NUMBER = pattern(r"(?![0-9]+\.[0-9]{1,2}\Z)[+(]{0,2}[0-9](?:[ ()./-]{0,3}[0-9]){4,24}[Xx]?")
_OPENS_JSON = pattern(r'\s*(?:\{\s*"|\[\s*[-"{\[0-9tfn]|")')
_SCALAR = pattern(r'"(?:[^"\\]++|\\.)*+"|[^\s"\[\]{},:]++')


def mask_json(
    value: Any, replace: Replace = redact, *, unmasked: Collection[str] = (), drop_secrets: bool = True
) -> Any:
    """Return a masked copy of plain JSON. Fields named in `unmasked` are left alone, at any depth.

    Without `drop_secrets` only strings change, so that a reversible `replace` can be undone exactly.
    """
    return _Masker(replace, unmasked, drop_secrets).value(value, NO_LABEL)


class _Masker:
    def __init__(self, replace: Replace, unmasked: Collection[str], drop_secrets: bool) -> None:
        self.replace, self.unmasked, self.drop_secrets = replace, unmasked, drop_secrets

    def value(self, value: Any, label: Label) -> Any:
        if isinstance(value, str):
            return self.string(value, label)
        if isinstance(value, dict):
            return self.object(value, label)
        if isinstance(value, list | tuple):
            if label.kind == KEEP and not _is_homogeneous(value):
                label = NO_LABEL  # `orders` may be their numbers, or rows that hold anything.
            return [self.value(item, label) for item in value]
        if (
            self.drop_secrets
            and isinstance(value, int | float)
            and 1e6 <= value < 1e20
            and value == int(value)
        ):
            digits = str(int(value))
            # With no label, 15000000000 is an amount, though it could also be a phone number.
            if label.kind or not digits.endswith("00000"):
                masked = self.string(digits, label)
                return value if masked == digits else masked
        return value

    def string(self, text: str, label: Label) -> str:
        if _OPENS_JSON.match(text) and (masked := self.json_text(text, label)) is not None:
            return masked
        if label.kind in _MIN_DIGITS and _JUST_A_NUMBER.fullmatch(fold(text)):
            enough = sum(map(str.isdigit, text)) >= _MIN_DIGITS[label.kind]
            return self.replace(label.kind, text) if enough else text
        if label.kind == KEEP and _PROSE.search(text):
            label = NO_LABEL
        return mask_labelled(text, self.replace, label)

    def object(self, fields: dict[Any, Any], outer_label: Label) -> dict[Any, Any]:
        masked = {}
        repeats: Counter[str] | None = None
        table = self.table(fields) if "columns" in fields else {}
        for name, value in fields.items():
            if name in self.unmasked:
                masked[name] = value
                continue
            key = (
                mask_labelled(name, self.replace, outer_label)
                if isinstance(name, str)
                else self.value(name, outer_label)
            )
            field = field_named(str(key))
            if self.drop_secrets and field.hides(value):
                continue
            if key != name:
                repeats, placeholder = repeats or Counter(), key
                while key in masked or key in fields:
                    repeats[placeholder] += 1
                    key = f"{placeholder} ({repeats[placeholder] + 1})"
            # In {"revenue": {"mobile": 1250000}} the name is a channel's.
            figure = outer_label.kind == KEEP and isinstance(value, int | float) and value < 1e9
            label = outer_label if figure else field.label or outer_label
            masked[key] = table[name] if name in table else self.value(value, label)
        return masked

    def table(self, fields: dict[Any, Any]) -> dict[str, Any]:
        """Mask the `rows` of a query result, using the names in `columns`. A secret cell becomes null."""
        columns, rows = fields["columns"], fields.get("rows")
        if (
            not (isinstance(columns, list | tuple) and isinstance(rows, list | tuple))
            or "rows" in self.unmasked
        ):
            return {}
        if not all(isinstance(row, list | tuple) and len(row) == len(columns) for row in rows):
            return {}
        names = [str(column) for column in columns]
        return {"rows": [[self.cell(*cell) for cell in zip(names, row, strict=True)] for row in rows]}

    def cell(self, column: str, value: Any) -> Any:
        if column in self.unmasked:
            return value
        field = field_named(column)
        return (
            None if self.drop_secrets and field.hides(value) else self.value(value, field.label or NO_LABEL)
        )

    def json_text(self, text: str, label: Label) -> str | None:
        """Mask a string that holds JSON. Return None if it is not JSON."""
        try:
            parsed = json.loads(text, object_pairs_hook=_reject_duplicate_keys)
        except (ValueError, RecursionError):
            return None
        try:
            masked = self.value(parsed, label)
        except RecursionError:
            return None
        return (
            text if masked == parsed else _with_original_format(text, json.dumps(masked, ensure_ascii=False))
        )


def _is_homogeneous(items: Collection[Any]) -> bool:
    if any(isinstance(item, list | tuple) for item in items):
        return False
    return len({isinstance(item, str) and any(map(str.isalpha, item)) for item in items}) <= 1


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a repeated name would hide its first value from masking")
    return fields


def _with_original_format(original: str, masked: str) -> str:
    """Return the masked JSON in the original's layout and escaping, unless fields were dropped."""
    scalars = _SCALAR.findall(masked)
    if len(scalars) != len(_SCALAR.findall(original)):
        return masked
    following = iter(scalars)

    def reformat(match: re.Match[str]) -> str:
        old, new = match[0], next(following)
        if old == new or json.loads(old) == json.loads(new):
            return old
        return json.dumps(json.loads(new), ensure_ascii=old.isascii())

    return _SCALAR.sub(reformat, original)
