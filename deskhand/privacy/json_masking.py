"""Masks JSON, taking the names of its fields as evidence."""

import json
import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from deskhand.privacy.characters import pluses_as_gaps
from deskhand.privacy.contacts import public_contacts
from deskhand.privacy.decoding import decode
from deskhand.privacy.fields import field_named
from deskhand.privacy.labels import KEEP, NO_LABEL, Label
from deskhand.privacy.lazy import pattern
from deskhand.privacy.named_rows import without_names
from deskhand.privacy.text import Replace, mask_labelled, redact

_MIN_DIGITS = {"PHONE": 7, "CARD": 12, "ID": 5, "SSN": 5}
_MAX_PHONE_DIGITS = 15
_PROSE = pattern(r"\s[A-Za-z]|[A-Za-z]\s|[一-鿿]")
_JUST_A_NUMBER = pattern(r"(?![0-9]+\.[0-9]{1,2}\Z)[+(]{0,2}[0-9](?:[ \t()./-]{0,3}[0-9]){4,24}[Xx]?")
_BETWEEN_PHONES = (pattern(r"(\s*[/／]\s*)"), pattern(r"(\s+)"))
_OPENS_JSON = pattern(r'\s*(?:\{\s*"|\[\s*[-"{\[0-9tfn]|")')
_SCALAR = pattern(r'"(?:[^"\\]++|\\.)*+"|[^\s"\[\]{},:]++')


def mask_json(
    value: Any, replace: Replace = redact, *, unmasked: Collection[str] = (), drop_secrets: bool = True
) -> Any:
    """Return a masked copy of plain JSON. Fields named in `unmasked` are left alone, at any depth.

    A named tuple or a `NamedRow` becomes a plain list, masked by the names of its fields.

    Without `drop_secrets` only strings change, so that a reversible `replace` can be undone exactly.
    """
    return _Masker(replace, unmasked, drop_secrets).value(value, NO_LABEL)


def found_in_fields(value: Any, fields: Collection[str]) -> list[tuple[str, str]]:
    """Return the kind and the text of everything that `unmasked=fields` keeps `mask_json` from masking."""
    finder = _Finder(fields)
    finder.value(value, NO_LABEL)
    return finder.found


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
            if names := getattr(value, "_fields", None):
                return [self.cell(*cell, label) for cell in zip(names, value, strict=True)]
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
        if text.isalpha() or (text.isdigit() and label.kind == KEEP):
            return text
        if _OPENS_JSON.match(text) and (masked := self.json_text(text, label)) is not None:
            return masked
        if label.kind in _MIN_DIGITS and _JUST_A_NUMBER.fullmatch(pluses_as_gaps(decode(text))):
            return self.phones(text) if label.kind == "PHONE" else self.number(label.kind, text)
        if label.kind == KEEP and _PROSE.search(text):
            label = NO_LABEL
        return mask_labelled(text, self.replace, label)

    def number(self, kind: str, text: str) -> str:
        stays = _count_digits(text) < _MIN_DIGITS[kind] or text in public_contacts()
        return text if stays else self.replace(kind, text)

    def phones(self, text: str) -> str:
        """A field may hold two numbers, of which only one is public."""
        if _count_digits(text) <= _MAX_PHONE_DIGITS or text in public_contacts():
            return self.number("PHONE", text)
        for between in _BETWEEN_PHONES:
            parts = between.split(text)
            if all(_count_digits(part) >= _MIN_DIGITS["PHONE"] for part in parts[::2]) and len(parts) > 1:
                return "".join(self.number("PHONE", part) for part in parts)
        return self.number("PHONE", text)

    def spare(self, name: str, fields: dict[Any, Any], outer_label: Label) -> Any:
        """Return the value of a field that is named in `unmasked`."""
        return without_names(fields[name])

    def object(self, fields: dict[Any, Any], outer_label: Label) -> dict[Any, Any]:
        masked = {}
        repeats: Counter[str] | None = None
        table = self.table(fields) if "columns" in fields else {}
        for name, value in fields.items():
            if name in self.unmasked:
                masked[name] = self.spare(name, fields, outer_label)
                continue
            if isinstance(name, str):
                key = name if name.isalpha() else mask_labelled(name, self.replace, outer_label)
            else:
                key = self.value(name, outer_label)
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

    def cell(self, column: str, value: Any, outer_label: Label = NO_LABEL) -> Any:
        if column in self.unmasked:
            return self.spare(column, {column: value}, NO_LABEL)
        field = field_named(column)
        if self.drop_secrets and field.hides(value):
            return None
        return self.value(value, field.label if field.label and field.label.kind else outer_label)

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


class _Finder(_Masker):
    def __init__(self, fields: Collection[str]) -> None:
        super().__init__(redact, fields, drop_secrets=True)
        self.found: list[tuple[str, str]] = []
        self._inside = _Masker(self._note, (), drop_secrets=True)

    def spare(self, name: str, fields: dict[Any, Any], outer_label: Label) -> Any:
        if not (name == "rows" and "columns" in fields and self._inside.table(fields)):
            self._inside.value(fields[name], field_named(name).label or outer_label)
        return fields[name]

    def _note(self, kind: str, found: str) -> str:
        self.found.append((kind, found))
        return redact(kind, found)


def _count_digits(text: str) -> int:
    return sum(map(str.isdigit, decode(text)))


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
