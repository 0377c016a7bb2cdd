"""Masks an agent's output so that it stays JSON, and reveals it again with its numbers as numbers."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from deskhand.privacy.lazy import pattern
from deskhand.privacy.vault import Vault

_NUMBER = pattern(r"\+?\(?[0-9](?:[ \t()./-]{0,3}[0-9]){6,}")
_MIN_DIGITS = 7


def hide_output(vault: Vault, value: Any) -> tuple[Any, list[int]]:
    """Return the masked value, and the positions among its leaves of the numbers that became placeholders."""
    leaves = list(leaves_of(value))
    written = _each_leaf(value, lambda _, leaf: json.dumps(leaf) if _is_number(leaf) else leaf)
    for text in leaves_of(written, keys=True):
        if isinstance(text, str):
            _learn_spellings(vault, text)
    numbers = []

    def restore(at: int, masked: Any) -> Any:
        if not _is_number(leaves[at]):
            return masked
        if masked == json.dumps(leaves[at]):
            return leaves[at]
        numbers.append(at)
        return masked

    return _each_leaf(vault.hide(written), restore), numbers


def reveal_output(vault: Vault, masked: Any, numbers: Collection[int]) -> Any:
    def restore(at: int, leaf: Any) -> Any:
        with suppress(ValueError):  # The vault could not open it.
            return json.loads(leaf) if at in numbers else leaf
        return leaf

    return _each_leaf(vault.reveal(masked), restore)


def leaves_of(value: Any, *, keys: bool = False) -> Iterator[Any]:
    if isinstance(value, dict):
        value = list(value.items() if keys else value.values())
    if isinstance(value, list | tuple | set | frozenset):
        for each in value:
            yield from leaves_of(each, keys=keys)
    else:
        yield value


def _learn_spellings(vault: Vault, text: str) -> None:
    """A validator may rewrite a known number, with or without its gaps and its country code."""
    for found in _NUMBER.findall(text):
        digits = _digits(found)
        for name, known in vault.known_values().items():
            shorter, longer = sorted([digits, _digits(known)], key=len)
            if "@" not in known and len(shorter) >= _MIN_DIGITS and longer.endswith(shorter):
                vault.placeholder(name[1:].partition("_")[0], found)
                break


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text).lstrip("0")


def _is_number(leaf: Any) -> bool:
    return type(leaf) in (int, float)


def _each_leaf(value: Any, change: Callable[[int, Any], Any]) -> Any:
    positions = count()

    def changed(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: changed(each) for key, each in part.items()}
        return list(map(changed, part)) if isinstance(part, list) else change(next(positions), part)

    return changed(value)
